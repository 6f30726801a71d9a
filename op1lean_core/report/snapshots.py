"""A study's folder of snapshots: what belongs in it, and the check of each through pytest-regressions."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from pytest_regressions.common import perform_regression_check, record_failed_check

from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError
from op1lean_core.files import write_whole
from op1lean_core.report import drift, summary, text
from op1lean_core.report.index import INDEX, identity, index, index_changes, is_outdated, owner
from op1lean_core.store.folder import Store

MOST_LINES = 30
"""Of changes per table, unless pytest is verbose."""


def regenerating(config: pytest.Config) -> bool:
    return bool(config.option.force_regen or config.option.regen_all)


@dataclass(frozen=True)
class Folder:
    """`others` are the studies that may keep their snapshots inside it, each in a folder of its own name."""

    path: Path
    study: Study
    others: Mapping[str, Study]

    def pages(self) -> list[Path]:
        """Its Markdown files, outside the folders of other studies."""
        nested = self.nested()
        found = (path for path in self.path.rglob("[!.]*.md") if not any(map(path.is_relative_to, nested)))
        return sorted(path for path in found if not any(p.startswith(".") for p in path.relative_to(self.path).parts))

    def nested(self) -> list[Path]:
        """The folders in it that hold another study's snapshots."""
        folders = sorted(path for path in self.path.glob("*") if path.is_dir() and any(path.glob("*.md")))
        return [
            folder for folder in folders if folder.name in self.others or owner(drift.read_snapshot(folder / INDEX))
        ]

    def strays(self) -> list[Path]:
        """The Markdown files that belong to no table and are no index."""
        found = [path for path in self.pages() if path not in self._written()]
        for folder in self.nested():
            if folder.name in self.others:
                found += Folder(folder, self.others[folder.name], {}).strays()
        return found

    def _written(self) -> set[Path]:
        return {self.path / INDEX, *(self.path / f"{table.name}.md" for table in self.study.tables())}

    def check_ours(self) -> None:
        """Refuse to replace anyone else's page, or to put these snapshots among such pages."""
        advice = "Name a folder for these snapshots alone with --snapshots."
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is not a folder. {advice}")
        contents = drift.read_snapshot(self.path / INDEX)
        if (recorded := owner(contents)) and not self._is(*recorded):
            theirs, renamed = " in ".join(filter(None, recorded)), f"If that was this study, remove {INDEX} from there."
            raise InputError(f"{self.path}: holds the snapshots of another study, {theirs}. {advice} {renamed}")
        # Our index vouches for itself and for what it links to, however they were spoiled since.
        linked = {self.path / name for name in re.findall(r"^- \[[\w-]+\]\(([\w-]+\.md)\): ", contents, re.MULTILINE)}
        indexed = bool(recorded or (linked and contents.startswith(f"# {text.escaped(self.study.title)}\n")))
        written = self._written()
        for path in sorted({*self.pages(), *written}):
            page = drift.read_snapshot(path)
            if not page.strip() or (indexed and (path in linked or path.name == INDEX or path not in written)):
                continue
            if not page.startswith(f"# {path.stem}: "):
                raise InputError(f"{self.path}: holds pages that are no snapshots, such as {path.name}. {advice}")
            if path not in written:
                raise InputError(f"{self.path}: holds the snapshots of another study, such as {path.name}. {advice}")

    def _is(self, name: str, file: str) -> bool:
        """Another file with the same study's name is another study, for as long as it exists."""
        own_name, own_file = identity(self.study)
        beside = Path(self.study.declared.rpartition(":")[0]).parent / file
        return name == own_name and (file == own_file or not beside.is_file())


@dataclass(frozen=True)
class Snapshots:
    """`accept` is the command that records them again."""

    folder: Path
    study: Study
    store: Store
    accept: str
    request: pytest.FixtureRequest

    def check_table(self, table: Table) -> None:
        with _without_traceback():
            grid = table.grid(self.store)
            self._share(summary.of_table(self.study, table, self.store))
            self._check(f"{table.name}.md", text.markdown(table, grid), lambda old: drift.changes(table, grid, old))

    def check_index(self) -> None:
        with _without_traceback():
            new = index(self.study, self.store)
            self._share(summary.of_study(self.study, self.store))
            self._check(INDEX, new, lambda old: index_changes(self.study, self.store, old))

    def _share(self, pieces: list[summary.Piece]) -> None:
        self.request.node.user_properties += [(summary.PROPERTY, piece) for piece in pieces]

    def _check(self, name: str, new: str, compare: Callable[[str], list[str]]) -> None:
        path, scratch = self.folder / name, self.request.getfixturevalue("tmp_path")

        def dump(target: Path) -> None:
            content = new.encode(errors="backslashreplace")
            write_whole({path: content}) if target == path else target.write_bytes(content)

        def check(obtained: Path, expected: Path) -> None:
            if changes := compare(drift.read_snapshot(expected)):
                raise AssertionError(self._failure(path, changes))

        if not (path.is_file() or regenerating(self.request.config)):
            # pytest-regressions would write the missing file, and the next run would pass.
            dump(scratch / name)
            record_failed_check(self.request, path, None, scratch / name)
            raise AssertionError(self._failure(path, ["the snapshot is missing"]))
        try:
            perform_regression_check(scratch, self.folder, self.request, check, dump, ".md", fullpath=path)
        except pytest.fail.Exception:
            raise AssertionError(f"Recorded {path}. The next run will pass.") from None

    def _failure(self, path: Path, changes: list[str]) -> str:
        recorded = drift.read_snapshot(self.folder / f"{self.study.files.name}.md")
        changed = self._first(drift.changed_runs(self.study.files.grid(self.store), recorded))
        lines = [f"Runs that changed: {', '.join(changed) or 'none that the snapshots show'}", f"{path}:"]
        lines += [f"  {line}" for line in self._first(changes)]
        if is_outdated(drift.read_snapshot(self.folder / INDEX)):
            lines.append(
                "These snapshots are from an earlier op1lean, whose text differs. To upgrade, accept them once."
            )
        return "\n".join([*lines, f"To accept: {self.accept}"])

    def _first(self, lines: list[str]) -> list[str]:
        if len(lines) <= MOST_LINES or self.request.config.option.verbose > 0:
            return lines
        return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more (-v lists all)"]


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except (AssertionError, InputError, OSError) as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
