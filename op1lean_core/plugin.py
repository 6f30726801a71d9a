"""The options, fixtures and closing summary of `pytest checks`. The top-level conftest.py registers it."""

import dataclasses
import gc
import io
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn
from unittest.mock import patch

import pytest

from op1lean_core import __version__, paths
from op1lean_core.errors import InputError
from op1lean_core.options import option_for, select
from op1lean_core.paths import BUNDLED, DEFAULT
from op1lean_core.report import summary
from op1lean_core.report.artifacts import match_line_endings, with_nested
from op1lean_core.report.snapshots import Folder, Snapshots, regenerating
from op1lean_core.selection import Target, load_study
from op1lean_core.store.folder import Store

_NAMED = ("study", "store", "snapshots")
_TARGETS = pytest.StashKey[list[Target]]()
_MOST_PER_FAILURE = 20_000
"""Characters in the job summary, so that one failure leaves room for the others."""


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("op1lean").addoption
    add("--study", action="append", metavar="NAME|FILE.py", help=f"One of {', '.join(BUNDLED)}, or your own.")
    add("--store", action="append", metavar="DIR", help="The runs to check. Default: the study's own.")
    add(
        "--snapshots", action="append", metavar="DIR", help="Default: the study's own, or in DIR/snapshots for a store."
    )
    add("--followups", action="store_true", help="Check the report and its follow-ups.")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    # A wrapper, because pytest-regressions applies --regen-from in this same hook.
    if isinstance(sys.__stdout__, io.TextIOWrapper):
        sys.__stdout__.reconfigure(errors="backslashreplace")
    option = config.option
    with _as_usage_error():
        in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false", "no", "off")
        if in_ci and (regenerating(config) or option.regen_from):
            raise InputError("CI is set, so snapshots are not rewritten. Regenerate them locally and commit them.")
        _refuse_stray_arguments(config)
        option.regression_artifacts = option.regression_artifacts and paths.user_path(option.regression_artifacts)
        if option.regen_from:
            config.add_cleanup((scratch := tempfile.TemporaryDirectory()).cleanup)
            option.regen_from = with_nested(map(paths.user_path, option.regen_from), Path(scratch.name))
            match_line_endings(config.rootpath, option.regen_from)
        if not option.help:
            study, store, snapshots = (_given(config, name) for name in _NAMED)
            config.stash[_TARGETS] = select(study, store, snapshots, option.followups)
    return (yield)


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        summary.add_to_job_summary([("The checks did not run", summary.verbatim(str(error)))])
        raise pytest.UsageError(str(error)) from None


def _given(config: pytest.Config, name: str) -> str | None:
    values = list(dict.fromkeys(config.getoption(name) or [None]))
    if len(values) > 1:
        raise InputError(f"--{name} is given more than once: {', '.join(values)}. Make one call for each.")
    return values[0]


def _places(config: pytest.Config) -> dict[str, Path]:
    return {word: Path(word.partition("::")[0]).resolve() for word in config.args}


def _refuse_stray_arguments(config: pytest.Config) -> None:
    """pytest would look for tests in a store that is named bare, and the checks would pass on other runs."""
    places = _places(config)
    if any(place.is_relative_to(paths.CHECKS) for place in places.values()):
        for word, place in places.items():
            ours = place.is_relative_to(paths.CHECKS) or place.is_relative_to(paths.ROOT / "op1lean_core")
            if not ours or place.is_relative_to(paths.SNAPSHOTS) or place.is_relative_to(paths.FIXTURES):
                meant = f"-k {word}" if not paths.user_path(word).exists() else f"--store={word}"
                meant = f"--study={word}" if word in BUNDLED or word.endswith(".py") else meant
                raise InputError(f"{word} is no check, so it would be ignored. Did you mean `{_command()} {meant}`?")


def _command() -> str:
    return "pytest checks" if Path.cwd() == paths.ROOT else "op1lean check"


def _accept_command(config: pytest.Config) -> str:
    words = [f"--{name}={value}" for name in _NAMED if (value := _given(config, name))]
    words += ["--followups"] * config.option.followups + ["--force-regen"]
    return f"{_command()} {subprocess.list2cmdline(words) if os.name == 'nt' else shlex.join(words)}"


def _folders(config: pytest.Config) -> list[Folder]:
    def others(target: Target) -> list[str]:
        return [name for name in BUNDLED if (target.snapshots / name).is_dir()]

    targets = config.stash[_TARGETS]
    return [Folder(t.snapshots.resolve(), t.study, {name: load_study(name) for name in others(t)}) for t in targets]


def pytest_report_header(config: pytest.Config) -> list[str]:
    lines = [f"op1lean {__version__}"]
    for target in config.stash[_TARGETS]:
        lines += [f"study: {target.study.name}", f"store: {target.folder.resolve()}"]
        lines.append(f"snapshots: {target.snapshots.resolve()}")
    return lines


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    """pytest takes a [ in a path for a test's parameters, so name the checks from inside a folder that has one."""
    config = session.config
    if "[" not in str(paths.CHECKS) or str(paths.CHECKS) not in config.args:
        return (yield)
    inside = dataclasses.replace(config.invocation_params, dir=paths.CHECKS)
    with patch.object(config, "invocation_params", inside), patch.object(config, "args", ["."]):
        return (yield)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """The properties belong to the report, whose shortcuts they justify."""
    other_study = config.stash[_TARGETS][0].study is not load_study(DEFAULT)
    return True if other_study and collection_path == paths.CHECKS / "properties" else None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    targets = metafunc.config.stash[_TARGETS]
    if "table" in metafunc.fixturenames:
        pairs = [(target, table) for target in targets for table in target.study.tables()]
        metafunc.parametrize(("target", "table"), pairs, ids=[table.name for _, table in pairs])
    elif "target" in metafunc.fixturenames:
        metafunc.parametrize("target", targets, ids=[target.study.name for target in targets])


def pytest_collectstart() -> None:
    """What is imported by now stays to the end, so spare the garbage collector from walking through it."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    """Stop once, before any check, on a store that can't be used, or snapshots that are not ours or not there."""
    config = session.config
    if config.option.collectonly or hasattr(config, "workerinput"):
        return
    compares = not session.items or any("snapshots" in getattr(item, "fixturenames", ()) for item in session.items)
    try:
        for target, folder in zip(config.stash[_TARGETS], _folders(config), strict=True):
            _ = target.store
            if compares:
                folder.check_ours()
    except (InputError, OSError) as error:
        _stop(str(error), pytest.ExitCode.USAGE_ERROR)
    if compares and not regenerating(config) and not (first := _folders(config)[0]).pages():
        advice = f"Record them with `{_accept_command(config)}`, read them, and keep them with the runs."
        _stop(f"{first.path} holds no snapshots yet. {advice}", pytest.ExitCode.TESTS_FAILED)


def _stop(message: str, status: pytest.ExitCode) -> NoReturn:
    summary.add_to_job_summary([("The checks did not run", summary.verbatim(message))])
    pytest.exit(message, status)


@pytest.fixture(scope="session")
def store(pytestconfig: pytest.Config) -> Store:
    return pytestconfig.stash[_TARGETS][0].store


@pytest.fixture
def snapshots(request: pytest.FixtureRequest, target: Target) -> Snapshots:
    return Snapshots(target.snapshots.resolve(), target.study, target.store, _accept_command(request.config), request)


@pytest.fixture
def snapshot_folders(pytestconfig: pytest.Config) -> list[Folder]:
    return _folders(pytestconfig)


def _not_checked(config: pytest.Config) -> Iterator[str]:
    folders = _folders(config)
    for nested in (path for folder in folders for path in folder.nested()):
        if nested not in [folder.path for folder in folders]:
            how = f"Add {option_for(nested.name)}." if nested.name in BUNDLED else "Name its file with --study."
            yield f"The snapshots of the study {nested.name} were not checked. {how}"


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    """Summarise the checks that ran, and no others, so that a narrowed run stays quick."""
    if hasattr(config, "workerinput"):
        return
    passed, failed = terminalreporter.getreports("passed"), terminalreporter.getreports("failed")
    properties = [pair for report in passed + failed for pair in getattr(report, "user_properties", ())]
    pieces = [piece for name, piece in properties if name == summary.PROPERTY]
    sections = summary.sections(pieces, [target.study.name for target in config.stash[_TARGETS]])
    if pieces and (unchecked := list(_not_checked(config))):
        sections["not checked"] = unchecked
    for title, sentences in sections.items():
        terminalreporter.write_line(f"\n{f' {title} ':-^{min(summary.WIDTH, 80)}}")
        for line in summary.for_terminal(sentences):
            terminalreporter.write_line(line)

    parts = [(title, summary.as_list(sentences)) for title, sentences in sections.items()]
    failures = [(str(report.head_line), summary.verbatim(report.longreprtext[:_MOST_PER_FAILURE])) for report in failed]
    opening = [(f"{len(failed)} failed", "Each failure follows the findings.")] * bool(failed)
    summary.add_to_job_summary([*opening, *parts, *failures])
