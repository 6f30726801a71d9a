"""What a call is about: which study, which runs and which snapshots. Every command and option is read here."""

import sys
import tomllib
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError, blaming, unknown
from op1lean_core.paths import AnyPath, user_path
from op1lean_core.store.folder import Store, no_runs, read_folder
from op1lean_core.store.run import Run

REPORT, FOLLOWUPS = "report", "followups"
BUNDLED = (REPORT, FOLLOWUPS, "mechanism", "adoption")


def load_study(study: AnyPath | Study) -> Study:
    """A bundled study by name, or the variable `study` of a Python file."""
    if isinstance(study, Study):
        return study
    if study in BUNDLED:
        return import_module(f"op1lean_core.studies.{study}").study
    path = user_path(study)
    if path.suffix != ".py":
        raise InputError(f"{unknown('study', str(study), BUNDLED)} For your own, name its .py file.")
    if not path.is_file():
        raise InputError(f"{path}: no such study file. `op1lean new DIR` writes one.")
    return _run_file(path.resolve())


def _run_file(path: Path) -> Study:
    """It can import the files beside it. None is compiled to a cache, where an edit within a second could hide."""
    module = ModuleType(f"op1lean_study_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    with (
        patch.object(sys, "path", [str(path.parent), *sys.path]),
        patch.object(sys, "dont_write_bytecode", True),
        blaming(str(path)),
    ):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    if not isinstance(found := vars(module).get("study"), Study):
        raise InputError(f"{path}: defines no study. End it with `study = Study(...)`.")
    return found


def default_study() -> AnyPath:
    """The one that the nearest pyproject.toml names under [tool.op1lean], or else the report."""
    folders = Path.cwd(), *Path.cwd().parents
    file = next((folder / "pyproject.toml" for folder in folders if (folder / "pyproject.toml").is_file()), None)
    if file is None or "op1lean" not in file.read_text(encoding="utf-8", errors="replace"):
        return REPORT
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {}).get("op1lean", {})
    except ValueError as error:
        raise InputError(f"{file}: can't be read as UTF-8 TOML: {error}") from error
    if not isinstance(settings, dict) or settings.keys() - {"study"} or not isinstance(settings.get("study", ""), str):
        raise InputError(f'{file}: [tool.op1lean] takes one key, as in study = "study.py", but has {settings}.')
    study = settings.get("study", REPORT)
    return study if study in BUNDLED else file.parent / user_path(study)


class StudyStore(Store):
    """A study's own runs, beside those of the study that it extends. A condition that it has is read from it alone."""

    def __init__(self, study: Study, folder: Path, own: list[Run], beside: Store | None) -> None:
        names = {run.condition.name for run in own}
        others = [run for run in beside or () if run.condition.name not in names]
        super().__init__(folder, [*own, *others], study.listed, study.steps)
        self.study = study


@dataclass(frozen=True)
class Target:
    """A study with the folders of its runs and snapshots. An `optional` folder may have no runs."""

    study: Study
    folder: Path
    snapshots: Path
    base: "Target | None"
    optional: bool

    @classmethod
    def of(cls, study: Study, store: AnyPath | None = None, snapshots: AnyPath | None = None) -> "Target":
        folder = study.runs if store is None else user_path(store)
        if snapshots is not None:
            kept = user_path(snapshots)
        elif _same(folder, study.runs):
            kept = study.snapshots
        else:
            kept = folder / "snapshots" / ("" if study.name == REPORT and not study.declared else study.name)
        base = cls.of(study.extends) if study.extends else None
        return cls(study, folder, kept, base, optional=bool(base) and store is None and not study.conditions)

    @cached_property
    def store(self) -> StudyStore:
        if not (own := read_folder(self.folder)) and not self.optional:
            raise no_runs(self.folder)
        return StudyStore(self.study, self.folder, own, self.base.store if self.base else None)


def arms_folder(store: Path) -> Path:
    """Where the follow-up arms that go with a store of the report's runs are."""
    return load_study(FOLLOWUPS).runs if _same(store, load_study(REPORT).runs) else store / FOLLOWUPS


def select(
    study: AnyPath | None, store: AnyPath | None = None, snapshots: AnyPath | None = None, followups: bool = False
) -> list[Target]:
    """One study, or with `followups` the report and then the follow-ups. The last one's store has all the runs."""
    if not followups:
        target = Target.of(load_study(default_study() if study is None else study), store, snapshots)
        if study == FOLLOWUPS and store is not None and (target.folder / FOLLOWUPS).is_dir():
            raise InputError(f"{store} keeps its arms in a folder of their own. Use --followups --store={store}.")
        return [target]
    if study not in (None, REPORT, FOLLOWUPS):
        raise InputError(f"--followups is the report with its follow-ups, so it can't go with --study={study}.")
    report = Target.of(load_study(REPORT), store, snapshots)
    arms = Target(load_study(FOLLOWUPS), arms_folder(report.folder), report.snapshots / FOLLOWUPS, report, True)
    return [report, arms]


def named_tables(study: Study) -> dict[str, list[Table]]:
    """By name: each table, and each observation's tables, of a study and those that it extends. Its own prevail."""
    named: dict[str, list[Table]] = {}
    for each in reversed(study.lineage):
        named |= {table.name: [table] for table in each.tables()}
        named |= {observation.name: each.tables(observation) for observation in each.observations}
    return named


def find_tables(name: str, study: Study) -> list[Table]:
    """An observation's tables, or the one table of that name, in any letter case."""
    if found := lookup(name, named_tables(study)):
        return found
    if lookup(name, named_tables(load_study(FOLLOWUPS))) and study is load_study(REPORT):
        raise InputError(f"{name} is a follow-up. Add --followups.")
    for bundled in BUNDLED:
        if lookup(name, named_tables(load_study(bundled))):
            raise InputError(f"{name} belongs to another study than {study.name}. Add --study={bundled}.")
    raise unknown("table or observation", name, named_tables(study))


def lookup(name: str, named: dict[str, list[Table]]) -> list[Table]:
    return {key.lower(): tables for key, tables in named.items()}.get(name.lower(), [])


def _same(a: Path, b: Path) -> bool:
    return a.resolve() == b.resolve()
