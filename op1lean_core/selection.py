"""What a call is about: which study, which runs and which snapshots."""

import linecache
import sys
import tomllib
from contextlib import chdir
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from op1lean_core.analysis.observation import collecting
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError, StudyError, unknown
from op1lean_core.paths import BUNDLED, DEFAULT, FIXTURES, AnyPath, user_path
from op1lean_core.store.folder import Store, no_runs, read_folder
from op1lean_core.store.run import Run
from op1lean_core.user_code import Home, blaming


def load_study(study: AnyPath | Study) -> Study:
    """A bundled study by name, or the variable `study` of a Python file, as its files are now."""
    if isinstance(study, Study):
        study.check_whole()
        return study
    if study in BUNDLED:
        return import_module(f"op1lean_core.studies.{study}").study
    path = user_path(study)
    if Home.current and (Home.current.folder / path).is_file():  # One study is loading another.
        path = Home.current.folder / path
    if path.suffix != ".py":
        raise InputError(f"{unknown('study', str(study), BUNDLED)} For your own, name its .py file.")
    if not path.is_file():
        raise InputError(f"{path}: no such study file. `op1lean new DIR` writes one.")
    return _run_file(path.resolve())


def _run_file(path: Path) -> Study:
    module = ModuleType(f"op1lean_study_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    linecache.checkcache()
    with chdir("."), Home(path.parent).entered(), blaming(str(path)), collecting() as made:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    if not isinstance(study := vars(module).get("study"), Study):
        raise InputError(f"{path}: defines no study. End it with `study = Study(...)`.")
    study.check_whole()
    listed = [observation for each in study.lineage for observation in each.observations]
    for observation in made:
        if observation.declared.startswith(f"{path}:") and observation not in listed:
            raise StudyError(f"{observation.declared}: {observation.name} is not in the study's list, so add it there.")
    return study


def default_study() -> AnyPath:
    """The one that the nearest pyproject.toml with a [tool.op1lean] names, or else the bundled default."""
    for file in (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents)):
        if not file.is_file() or "op1lean" not in file.read_text(encoding="utf-8", errors="replace"):
            continue
        try:
            settings = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {}).get("op1lean")
        except ValueError as error:
            raise InputError(f"{file}: can't be read as UTF-8 TOML: {error}") from error
        match settings:
            case {"study": str(study), **others} if not others:
                return study if study in BUNDLED else file.parent / user_path(study)
            case None:
                continue
        raise InputError(f'{file}: [tool.op1lean] takes one key, as in study = "study.py", but has {settings}.')
    return DEFAULT


class StudyStore(Store):
    """A study's own runs, beside those of the study that it extends. A condition that it has is read from it alone."""

    def __init__(self, study: Study, folder: Path, own: list[Run], beside: Store | None) -> None:
        names, theirs = {run.condition.name for run in own}, beside.conditions if beside is not None else {}
        others = [run for name, runs in theirs.items() if name not in names for run in runs]
        hidden = {name: len(runs) for name, runs in theirs.items() if name in names}
        hidden = {**(beside.hidden if beside is not None else {}), **hidden}
        super().__init__(folder, [*own, *others], study.listed, study.steps, hidden, study.vetted)
        self.study = study


@dataclass(frozen=True)
class Target:
    """A study with the folders of its runs and snapshots. An `optional` folder may have no runs yet."""

    study: Study
    folder: Path
    snapshots: Path
    base: "Target | None"
    optional: bool

    @classmethod
    def of(cls, study: Study, store: AnyPath | None = None, snapshots: AnyPath | None = None) -> "Target":
        folder = study.runs if store is None else user_path(store)
        if study.inside and store is not None and (folder / study.name).is_dir():
            raise InputError(
                f"{store} keeps {study.name}'s runs in a folder inside. Use --{study.name} --store={store}."
            )
        if snapshots is not None:
            kept = user_path(snapshots)
        elif same(folder, study.runs):
            kept = study.snapshots
        else:
            kept = folder / "snapshots" / ("" if study.name == DEFAULT and not study.declared else study.name)
        base = cls.of(study.extends) if study.extends else None
        planned = store is None and bool(base or study.conditions) and not folder.is_relative_to(FIXTURES)
        return cls(study, folder, kept, base, optional=planned)

    def holding(self, study: Study) -> "Target":
        """For a study that extends this one, and keeps its runs and snapshots inside this one's."""
        folder = study.runs if same(self.folder, self.study.runs) else self.folder / study.name
        return Target(study, folder, self.snapshots / study.name, self, optional=True)

    @cached_property
    def store(self) -> StudyStore:
        if not (own := read_folder(self.folder)) and not self.optional:
            raise no_runs(self.folder)
        return StudyStore(self.study, self.folder, own, self.base.store if self.base else None)


def named_tables(study: Study) -> dict[str, list[Table]]:
    """By name: each table, and each observation's tables, of a study and those that it extends. Its own prevail."""
    named: dict[str, list[Table]] = {}
    for each in reversed(study.lineage):
        named |= {table.name: [table] for table in each.tables()}
        named |= {observation.name: each.tables(observation) for observation in each.observations}
    return named


def lookup(name: str, named: dict[str, list[Table]]) -> list[Table]:
    return {key.lower(): tables for key, tables in named.items()}.get(name.lower(), [])


def same(a: Path, b: Path) -> bool:
    return a.resolve() == b.resolve()
