"""The options, fixtures and closing summary of `pytest checks`. The top-level conftest.py registers it."""

import io
import os
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Generator
from pathlib import Path
from typing import NoReturn

import pytest
from pytest_regressions.file_regression import FileRegressionFixture

from op1lean_core import __version__, paths
from op1lean_core.allocator import keep_freed_memory
from op1lean_core.errors import InputError
from op1lean_core.observations.registry import tables
from op1lean_core.report.snapshots import Snapshots
from op1lean_core.report.summary import summary
from op1lean_core.report.text import markdown_grid
from op1lean_core.store.folder import Store


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("op1lean")
    group.addoption("--store", metavar="DIR", help="The runs to check, as --store=DIR. Default: the bundled runs.")
    group.addoption("--snapshots", metavar="DIR", help="Default: the bundled ones, or another store's DIR/snapshots.")
    group.addoption("--followups", action="store_true", help="Also check the follow-up observations.")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    # A wrapper, because pytest-regressions applies --regen-from in this same hook.
    if os.environ.get("CI") and (_regenerating(config) or config.option.regen_from):
        raise pytest.UsageError("CI is set, so snapshots are not rewritten. Regenerate them locally and commit them.")
    if isinstance(sys.__stdout__, io.TextIOWrapper):
        sys.__stdout__.reconfigure(errors="backslashreplace")
    keep_freed_memory()
    return (yield)


def _regenerating(config: pytest.Config) -> bool:
    return bool(config.option.force_regen or config.option.regen_all)


def _folders(config: pytest.Config) -> tuple[Path, Path]:
    """The store and its snapshots."""
    store, snapshots = (
        None if given is None else (config.invocation_params.dir / Path(given).expanduser()).resolve()
        for given in (config.option.store, config.option.snapshots)
    )
    store = store or paths.RUNS
    return store, snapshots or paths.companion(store, "snapshots")


def _accept_command(config: pytest.Config) -> str:
    words = ["pytest", "checks"] if config.invocation_params.dir == paths.ROOT else ["op1lean", "check"]
    words += [f"--{name}={value}" for name in ("store", "snapshots") if (value := config.getoption(name))]
    words += ["--followups"] * config.option.followups + ["--force-regen"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def pytest_report_header(config: pytest.Config) -> list[str]:
    store, snapshots = _folders(config)
    return [f"op1lean {__version__}", f"store: {store}", f"snapshots: {snapshots}"]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    followups = metafunc.config.option.followups
    if "table" in metafunc.fixturenames:
        metafunc.parametrize("table", tables(followups), ids=lambda table: table.name)
    if "followup" in metafunc.fixturenames:
        metafunc.parametrize("followup", [False, True][: 1 + followups], ids=["report", "followups"][: 1 + followups])


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    """Stop once, before any check, on a store that can't be used or has no snapshots yet."""
    config = session.config
    if config.option.collectonly or hasattr(config, "workerinput"):
        return
    try:
        _open(config)
    except InputError as error:
        _stop(str(error), pytest.ExitCode.USAGE_ERROR)
    folder = _folders(config)[1]
    compares = not session.items or any("snapshots" in getattr(item, "fixturenames", ()) for item in session.items)
    if compares and not _regenerating(config) and not any(folder.glob("*.md")):
        advice = f"Record them with `{_accept_command(config)}`, read them, and keep them with the runs."
        _stop(f"{folder} holds no snapshots yet. {advice}", pytest.ExitCode.TESTS_FAILED)


def _stop(message: str, status: pytest.ExitCode) -> NoReturn:
    _add_to_job_summary("The checks did not run", textwrap.indent(message, "    "))
    pytest.exit(message, status)


def _add_to_job_summary(title: str, body: str) -> None:
    if page := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(page).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"### {title}\n\n{body.rstrip()}\n\n")


_STORE = pytest.StashKey[Store]()


def _open(config: pytest.Config) -> Store:
    if _STORE not in config.stash:
        config.stash[_STORE] = Store.open(_folders(config)[0])
        if config.option.followups:
            _ = config.stash[_STORE].with_followups  # Read now, so that a bad file is reported once.
    return config.stash[_STORE]


@pytest.fixture(scope="session")
def store(pytestconfig: pytest.Config) -> Store:
    return _open(pytestconfig)


@pytest.fixture
def snapshots(pytestconfig: pytest.Config, store: Store, file_regression: FileRegressionFixture) -> Snapshots:
    return Snapshots(_folders(pytestconfig)[1], store, _accept_command(pytestconfig), file_regression)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Summarise the checks that ran, and no others, so that a narrowed run stays quick."""
    if hasattr(terminalreporter.config, "workerinput"):
        return
    passed, failed = terminalreporter.getreports("passed"), terminalreporter.getreports("failed")
    for report in failed:
        _add_to_job_summary(str(report.head_line), textwrap.indent(report.longreprtext, "    "))
    properties = [pair for report in passed + failed for pair in getattr(report, "user_properties", ())]
    for title, grid in summary([row for name, rows in properties if name == "op1lean" for row in rows]).items():
        terminalreporter.section(title)
        terminalreporter.write(markdown_grid(grid))
        _add_to_job_summary(title, markdown_grid(grid))
