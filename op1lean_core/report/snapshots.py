"""A folder of snapshots: which file holds what, and the check of each against pytest-regressions' record."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from pytest_regressions.common import record_failed_check
from pytest_regressions.file_regression import FileRegressionFixture

from op1lean_core.observations import runs
from op1lean_core.observations.followups import f1_arms
from op1lean_core.observations.registry import observations, tables
from op1lean_core.observations.tables import NotFiniteError, Table
from op1lean_core.report import drift, summary, text
from op1lean_core.store.folder import Store

INDEX = "README"
MOST_LINES = 30
"""Of changes per table, unless pytest is verbose."""


def snapshot_path(folder: Path, name: str, followup: bool) -> Path:
    return (folder / "followups" if followup else folder) / f"{name}.md"


def strays(folder: Path) -> list[Path]:
    """The Markdown files in a folder that belong to no table and are no index."""
    known = [(table.name, table.followup) for table in tables(True)] + [(INDEX, False), (INDEX, True)]
    return sorted(set(folder.rglob("[!.]*.md")) - {snapshot_path(folder, *entry) for entry in known})


@dataclass(frozen=True)
class Snapshots:
    """`accept` is the command that records them again."""

    folder: Path
    store: Store
    accept: str
    regression: FileRegressionFixture

    def check_table(self, table: Table) -> None:
        try:
            grid = table.grid(self.store)
        except NotFiniteError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.regression.request.node.user_properties.append(("op1lean", summary.findings(table, grid)))
        self._check(table.name, table.followup, text.markdown(table, grid), lambda old: drift.changes(table, grid, old))

    def check_index(self, followup: bool) -> None:
        new = text.index([observation for observation in observations(True) if observation.followup == followup])
        self._check(INDEX, followup, new, lambda old: [] if old.split() == new.split() else ["the index differs"])

    def _check(self, name: str, followup: bool, new: str, compare: Callable[[str], list[str]]) -> None:
        path, request = snapshot_path(self.folder, name, followup), self.regression.request

        def check_fn(obtained: Path, expected: Path) -> None:
            if changes := compare(drift.read_snapshot(expected)):
                raise AssertionError(self._failure(path, followup, changes))

        if not (path.is_file() or request.config.option.force_regen or request.config.option.regen_all):
            # pytest-regressions would write the missing file, and the next run would pass.
            obtained = request.getfixturevalue("tmp_path") / path.name
            obtained.write_text(new, encoding="utf-8", newline="\n")
            record_failed_check(request, path, None, obtained)
            pytest.fail(self._failure(path, followup, ["the snapshot is missing"]), pytrace=False)
        try:
            self.regression.check(new, "utf-8", ".md", newline="\n", fullpath=path, check_fn=check_fn)
        except AssertionError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        except pytest.fail.Exception:
            raise pytest.fail.Exception(f"Recorded {path}. The next run will pass.", pytrace=False) from None

    def _failure(self, path: Path, followup: bool, changes: list[str]) -> str:
        files = f1_arms.files if followup else runs.files
        recorded = drift.read_snapshot(snapshot_path(self.folder, files.name, followup))
        changed = self._first(drift.changed_runs(files.grid(self.store), recorded)) or ["none that the snapshots show"]
        lines = [
            f"Runs that changed: {', '.join(changed)}",
            f"{path}:",
            *(f"  {line}" for line in self._first(changes)),
        ]
        return "\n".join([*lines, f"To accept: {self.accept}"])

    def _first(self, lines: list[str]) -> list[str]:
        if len(lines) <= MOST_LINES or self.regression.request.config.option.verbose > 0:
            return lines
        return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more (-v lists all)"]
