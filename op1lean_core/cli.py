"""The command line. Each command imports what it needs, so that --help answers at once."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from op1lean_core import open_store, paths
from op1lean_core.allocator import keep_freed_memory
from op1lean_core.errors import InputError, unknown

if TYPE_CHECKING:
    from op1lean_core.conditions import Entry

app = typer.Typer(
    help="Reproduce the op1 lean report from stored runs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ReadStore = Annotated[Path | None, Option(metavar="DIR", help="A folder of runs. Default: the bundled runs.")]
WriteStore = Annotated[Path, Option(metavar="DIR", file_okay=False, help="The folder of runs to add to.")]
Conditions = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of your own conditions.")]
Followups = Annotated[bool, Option("--followups", help="Add the follow-up observations.")]


class Format(StrEnum):
    markdown = "markdown"
    csv = "csv"
    json = "json"


@app.command(add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def check(context: typer.Context) -> None:
    """Run the checks from any folder. Takes pytest's options."""
    import pytest

    # pytest-regressions keeps artifacts only of snapshots under the root, so the root is the caller's folder.
    config = ["-c", str(paths.ROOT / "pyproject.toml"), "--rootdir=.", f"--confcutdir={paths.ROOT}"]
    raise typer.Exit(pytest.main([*config, str(paths.CHECKS), *context.args]))


@app.command()
def show(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Tables or observations.")] = None,
    store: ReadStore = None,
    form: Annotated[Format, Option("--format", help="CSV and JSON are tidy and unrounded.")] = Format.markdown,
    per_run: Annotated[bool, Option("--per-run", help="Each run's values, in place of seed means.")] = False,
    followups: Followups = False,
) -> None:
    """Print tables, or list them."""
    from op1lean_core.observations.registry import find_tables, tables
    from op1lean_core.report import text

    if not names:
        typer.echo("\n".join(f"{table.name:22}{table.title}" for table in tables(followups)))
        return
    found, runs = [table for name in names for table in find_tables(name, followups, per_run)], open_store(store)
    if form is Format.markdown:
        typer.echo("\n".join(text.markdown(table, table.grid(runs)) for table in found), nl=False)
    else:
        write = text.tidy_csv if form is Format.csv else text.tidy_json
        typer.echo(write({table.name: table.grid(runs) for table in found}), nl=False)


@app.command()
def report(
    store: ReadStore = None,
    out: Annotated[Path, Option(metavar="FILE", dir_okay=False)] = Path("report.html"),
    followups: Followups = False,
) -> None:
    """Write the report as one self-contained HTML page."""
    from op1lean_core.report.page import page

    runs = open_store(store)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page(runs, followups), encoding="utf-8", errors="backslashreplace")
    typer.echo(f"Wrote {out}")


@app.command()
def figure(
    name: Annotated[str, Argument(help="A figure of the page, such as E1-depth.")],
    out: Annotated[Path, Option(metavar="FILE", dir_okay=False, help="Its suffix sets the format: svg, png, pdf.")],
    store: ReadStore = None,
) -> None:
    """Draw one figure."""
    from op1lean_core.report.drawing import save
    from op1lean_core.report.figures import FIGURES, draw

    if name not in FIGURES:
        raise unknown("figure", name, FIGURES)
    if (drawn := draw(name, open_store(store))) is None:
        raise InputError(f"The store has no runs that {name} could show.")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(save(drawn, out.suffix.removeprefix(".").lower()))
    typer.echo(f"Wrote {out}")


@app.command()
def export(out: Annotated[Path, Option(metavar="DIR", file_okay=False)], store: ReadStore = None) -> None:
    """Write metrics.json and arrays.npz, in the report's own layout."""
    from op1lean_core.sca2.export import export

    export(open_store(store), out)
    typer.echo(f"Wrote {out / 'metrics.json'} and {out / 'arrays.npz'}")


def _conditions(file: Path | None) -> "tuple[dict[str, Entry], list[str]]":
    """Every known condition, and the names to train when none is given."""
    from op1lean_core.conditions import bundled_conditions, read_conditions

    given = read_conditions(file) if file else bundled_conditions()
    return bundled_conditions() | given, [name for name, entry in given.items() if not entry.followup]


@app.command()
def train(
    store: WriteStore,
    names: Annotated[
        list[str] | None, Argument(metavar="[CONDITION]...", help="Default: the report's four, or those in FILE.")
    ] = None,
    seeds: Annotated[int | None, Option(metavar="N", min=1, help="Runs per condition. Default: its own count.")] = None,
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Scales every schedule. Default: 4950.")] = None,
    conditions: Conditions = None,
    device: Annotated[str | None, Option(metavar="D", help="Default: cuda if there is one, else cpu.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
) -> None:
    """Train the runs that a store lacks."""
    from op1lean_core.conditions import RECIPE_STEPS
    from op1lean_core.training.sweep import missing_jobs, sweep

    known, default = _conditions(conditions)
    if not (chosen := list(dict.fromkeys(names or default))):
        raise InputError(f"{conditions}: lists only follow-ups. Name the conditions to train.")
    for name in chosen:
        if name not in known:
            raise unknown("condition", name, known)
    if jobs := missing_jobs(store, [known[name] for name in chosen], seeds, steps or RECIPE_STEPS, device):
        sweep(store, jobs, scheduler)
    else:
        typer.echo(f"{store} already has these runs.")


@app.command("import")
def import_(
    source: Annotated[Path, Argument(help="The source project's store, usually .mini/store.")],
    store: WriteStore,
    experiment: Annotated[str, Option(metavar="NAME")] = "ex-2.2.11",
    conditions: Conditions = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite runs whose artifacts were republished.")] = False,
) -> None:
    """Convert and verify the source project's runs."""
    from op1lean_core.sca2.importer import import_runs
    from op1lean_core.sca2.source import Source

    if not import_runs(Source(source, experiment), store, _conditions(conditions)[0], replace, typer.echo):
        raise typer.Exit(1)


def main(args: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    keep_freed_memory()
    try:
        app(args, prog_name="op1lean")
    except (InputError, OSError) as error:
        typer.echo(f"op1lean: {error}", err=True)
        sys.exit(2)
