"""The command line. Each command imports what it needs, so that --help answers at once."""

import io
import os
import sys
import traceback
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from op1lean_core import paths
from op1lean_core.errors import InputError
from op1lean_core.files import check_replaceable, write_whole

if TYPE_CHECKING:
    from op1lean_core.analysis.tables import Table
    from op1lean_core.store.folder import Store

app = typer.Typer(
    help="Reproduce the op1 lean report from stored runs, and run studies of your own.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _path(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, parser=paths.user_path)


class Format(StrEnum):
    markdown = "markdown"
    csv = "csv"
    json = "json"
    latex = "latex"


Study = Annotated[
    str | None,
    Option(metavar="NAME|FILE.py", help=f"{', '.join(paths.BUNDLED)}, or your own. Default: the project's."),
]
ReadStore = Annotated[Path | None, _path("DIR", "A folder of runs. Default: the study's own.")]
Conditions = Annotated[Path | None, _path("FILE", "A TOML file of your own conditions.")]
Followups = Annotated[bool, Option("--followups", help="The report with its follow-ups and their arms.")]
Form = Annotated[Format, Option("--format", help="CSV and JSON are tidy and unrounded.")]
PerRun = Annotated[bool, Option("--per-run", help="Each run's values, in place of seed means.")]
_FLAGS = ("--followups", "--per-run", "--replace", "--help")


@app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def check(context: typer.Context) -> None:
    """Run a study's checks from any folder. Takes pytest's options, and --study, --store and --snapshots."""
    import pytest

    # Until it has loaded our plugin, pytest takes the value in `--store DIR` for a folder of tests, with a conftest.py.
    words, given = [], iter(context.args)
    for word in given:
        words.append(f"{word}={next(given, '')}" if word in ("--study", "--store", "--snapshots") else word)
    # pytest-regressions keeps artifacts only of snapshots under the root, so the root is the caller's folder.
    config = [
        "-c",
        str(paths.ROOT / "pyproject.toml"),
        "--rootdir=.",
        f"--confcutdir={paths.ROOT}",
        "-o",
        "pythonpath=",
    ]
    raise typer.Exit(pytest.main([*config, str(paths.CHECKS), *words]))


@app.command()
def show(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Tables or observations.")] = None,
    study: Study = None,
    store: ReadStore = None,
    form: Form = Format.markdown,
    per_run: PerRun = False,
    followups: Followups = False,
) -> None:
    """Print tables, or list them."""
    from op1lean_core.options import find_tables, select

    targets = select(study, store, alias=followups)
    if names:
        _print([find_tables(name, targets[-1].study) for name in names], targets[-1].store, form, per_run)
    elif per_run or form is not Format.markdown:
        raise InputError("Name the tables to print. `op1lean show` alone lists them.")
    else:
        typer.echo("\n".join(f"{table.name:21} {table.title}" for each in targets for table in each.study.tables()))


@app.command()
def compare(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Tables of seed means, or observations.")],
    baseline: Annotated[str | None, Option(metavar="CONDITION", help="Take differences from this condition.")] = None,
    baseline_store: Annotated[Path | None, _path("DIR", "Or from the same conditions in this store.")] = None,
    study: Study = None,
    store: ReadStore = None,
    form: Form = Format.markdown,
    per_run: PerRun = False,
    followups: Followups = False,
) -> None:
    """Print tables of seed means as differences, with their intervals."""
    if (baseline is None) == (baseline_store is None):
        raise InputError("Give one baseline: either --baseline CONDITION or --baseline-store DIR.")
    from op1lean_core.api import differences
    from op1lean_core.options import find_tables, select

    target = select(study, store, alias=followups)[-1]
    other = baseline if baseline is not None else select(paths.DEFAULT, baseline_store, alias=followups)[-1].store
    found = [differences(find_tables(name, target.study), target.store, other) for name in names]
    _print(found, target.store, form, per_run)


def _print(named: "list[list[Table]]", store: "Store", form: Format, per_run: bool) -> None:
    from op1lean_core.api import runs_behind
    from op1lean_core.report import latex, text

    tables = [table for found in named for table in (runs_behind(found) if per_run else found)]
    if form in (Format.markdown, Format.latex):
        write = text.markdown if form is Format.markdown else latex.latex
        typer.echo("\n".join(write(table, table.grid(store)) for table in tables), nl=False)
    else:
        tidy = text.tidy_csv if form is Format.csv else text.tidy_json
        typer.echo(tidy({table.name: table.grid(store) for table in tables}), nl=False)


@app.command()
def report(
    study: Study = None,
    store: ReadStore = None,
    out: Annotated[Path, _path("FILE", "Where to write it.")] = Path("report.html"),
    followups: Followups = False,
) -> None:
    """Write a study as one self-contained HTML page."""
    from op1lean_core.options import select
    from op1lean_core.report.page import is_ours, page

    check_replaceable(out, "page", is_ours)
    parts = [(target.study, target.store) for target in select(study, store, alias=followups)]
    write_whole({out: page(parts).encode(errors="backslashreplace")})
    typer.echo(f"Wrote {out}")


@app.command()
def figure(
    name: Annotated[str, Argument(help="A figure of the page, such as E1-depth.")],
    out: Annotated[Path, _path("FILE", "Its suffix sets the format: svg, png or pdf.")],
    study: Study = None,
    store: ReadStore = None,
    followups: Followups = False,
) -> None:
    """Draw one figure."""
    from op1lean_core.api import find_figure
    from op1lean_core.options import select
    from op1lean_core.report.figures import CREATOR, can_draw, render

    check_replaceable(out, "figure", lambda old: CREATOR.encode() in old)
    found, owner, runs = find_figure(name, select(study, store, alias=followups)[-1].store)
    if owner.conditions.keys() & runs.conditions.keys() and not can_draw(found, runs):
        raise InputError(f"The store has no runs that {name} could show.")
    write_whole({out: render(found, owner, runs, out.suffix.removeprefix(".").lower())})
    typer.echo(f"Wrote {out}")


@app.command()
def export(
    out: Annotated[Path, _path("DIR", "The folder to write to.")],
    store: Annotated[Path | None, _path("DIR", "A folder of runs. Default: the report's bundled ones.")] = None,
) -> None:
    """Write metrics.json and arrays.npz, in the report's own layout."""
    from op1lean_core.api import open_store
    from op1lean_core.sca2.export import export

    export(open_store(store), out)
    typer.echo(f"Wrote {out / 'metrics.json'} and {out / 'arrays.npz'}")


@app.command()
def new(folder: Annotated[Path, Argument(metavar="DIR", parser=paths.user_path)]) -> None:
    """Start a study of your own, ready to train and check."""
    from op1lean_core.scaffold import UNKNOWN, requirement, scaffold

    scaffold(folder)
    typer.echo(f"Wrote a study to {folder}. Its README says what comes next: record the plan, and then train.")
    if requirement() == UNKNOWN:
        typer.echo(f"This op1lean came from no public URL, so put one in place of {UNKNOWN} in the study's workflow.")


@app.command()
def train(
    names: Annotated[
        list[str] | None, Argument(metavar="[CONDITION]...", help="Default: the study's own, or those in FILE.")
    ] = None,
    study: Study = None,
    store: Annotated[Path | None, _path("DIR", "The folder of runs to add to. Default: your study's own.")] = None,
    seeds: Annotated[int | None, Option(metavar="N", min=1, help="Runs per condition. Default: its own count.")] = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Scales every schedule. Default: 4950.")] = None,
    conditions: Conditions = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Runs at once. Default: one for each core.")] = None,
    device: Annotated[str | None, Option(metavar="D", help="Default: cuda if there is one, else cpu.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
) -> None:
    """Train the runs that a store lacks."""
    from op1lean_core.selection import default_study
    from op1lean_core.sweeping import train

    train(
        default_study() if study is None else study,
        *names or (),
        store=store,
        seeds=seeds,
        steps=steps,
        conditions=conditions,
        jobs=jobs,
        device=device,
        scheduler=scheduler,
    )


@app.command("import")
def import_(
    source: Annotated[Path, Argument(help="The source project's store, usually .mini/store.", parser=paths.user_path)],
    store: Annotated[Path, _path("DIR", "The folder of runs to add to.")],
    names: Annotated[list[str] | None, Argument(metavar="[CONDITION]...", help="Default: all of them.")] = None,
    experiment: Annotated[str, Option(metavar="NAME")] = "ex-2.2.11",
    probes: Annotated[
        str | None, Option(metavar="NAME", help="The experiment with the probes. Default: this, or else ex-2.2.11.")
    ] = None,
    conditions: Conditions = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite runs whose artifacts were republished.")] = False,
) -> None:
    """Convert and verify the source project's runs."""
    from op1lean_core.conditions import bundled_conditions, read_conditions
    from op1lean_core.sca2.importer import Import
    from op1lean_core.sca2.source import Source

    known = {**bundled_conditions(), **(read_conditions(conditions) if conditions else {})}
    if not Import(Source(source, experiment, probes), known, names or [], replace, typer.echo).into(store):
        raise typer.Exit(1)


def _refuse_repeats(args: list[str]) -> None:
    """The parser would keep an option's last value, and say nothing of the others."""
    options = [word.partition("=")[0] for word in args if word.startswith("--") and word not in _FLAGS]
    if args[:1] != ["check"] and (repeated := next((name for name in options if options.count(name) > 1), None)):
        raise InputError(f"{repeated} is given more than once. Make one call for each.")


def main(args: list[str] | None = None) -> None:
    """Every call ends here: with 2 and one message for bad input, and with 3 and a traceback for a fault of ours."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = sys.argv[1:] if args is None else args
    # We draw to files, and matplotlib won't load if this names a backend that it lacks, as a notebook's shell does.
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        _refuse_repeats(args)
        app(args, prog_name="op1lean")
    except (InputError, OSError) as error:
        typer.echo(f"op1lean: {error}", err=True)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(3)
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
