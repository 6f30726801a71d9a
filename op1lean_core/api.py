"""The calls for a notebook or a paper: open runs, and get tables and numbers by name."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from op1lean_core.analysis.comparing import DifferenceTable
from op1lean_core.analysis.observation import Figure
from op1lean_core.analysis.seeds import SeedTable
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError, unknown
from op1lean_core.paths import BUNDLED, DEFAULT, AnyPath
from op1lean_core.selection import (
    StudyStore,
    Target,
    default_study,
    load_study,
    lookup,
    named_tables,
    same,
)
from op1lean_core.sharing import once
from op1lean_core.store.folder import Store, read_folder

if TYPE_CHECKING:
    import pandas as pd


def open_store(path: AnyPath | None = None, study: AnyPath | Study = DEFAULT) -> Store:
    """Read and verify a folder of runs, by default the study's own, beside those of any study that it extends."""
    return Target.of(load_study(study), path).store


def table(name: str | Table, store: Store, *, per_run: bool = False) -> "pd.DataFrame":
    """A table as a tidy, unrounded frame. An observation's name gives its first table.

    With `per_run`, a table of seed means gives the values that they are the means of.
    """
    found, store = _resolve(name, store)
    return (runs_behind(found[:1]) if per_run else found)[0].grid(store).tidy()


def value(table: str | Table, store: Store, *labels: object, column: str | None = None) -> float:
    """One number: by default a row's mean. A label that is unknown, or a cell that the runs lack, raises."""
    found, store = _resolve(table, store)
    return found[0].value(store, *labels, column=column)


def compare(name: str | Table, store: Store, baseline: str | Store, *, per_run: bool = False) -> "pd.DataFrame":
    """A table of seed means as differences: from one condition, or from the same conditions in another store.

    With `per_run`, it gives each pair's own difference.
    """
    found, store = _resolve(name, store)
    return table(differences(found, store, baseline)[0], store, per_run=per_run)


def runs_behind(tables: list[Table]) -> list[Table]:
    """Each run's own values, for those of the tables that have runs behind them."""
    if not (found := [each for table in tables if (each := table.per_run())]):
        raise InputError(f"{tables[0].name} is not a table of runs or of their means, so it has no values per run.")
    return list({table.name: table for table in found}.values())


def differences(tables: list[Table], store: Store, baseline: str | Store) -> list[Table]:
    """The differences from a baseline, for those of the tables that hold seed means."""
    if not (sources := [table for table in tables if isinstance(table, SeedTable)]):
        raise InputError(f"{tables[0].name} is not a table of seed means, so it can't be compared.")
    if isinstance(baseline, str) and baseline not in store.conditions:
        cause = (
            f"{baseline} has no runs yet." if baseline in store.listed else unknown("condition", baseline, store.listed)
        )
        raise InputError(f"baseline: {cause}")
    other = baseline if isinstance(baseline, str) else f"the same condition in {baseline.path}"
    made: list[Table] = [
        DifferenceTable.of(source, baseline, source.name, f"{source.title}, less {other}", source.caption)
        for source in sources
    ]
    if not (found := [table for table in made if table.grid(store).rows]):
        raise InputError(f"{sources[0].name}: no condition of {store.path} shares a cell with {other}.")
    return found


def find_figure(name: str, store: Store) -> tuple[Figure, Study, Store]:
    """The figure of that name, the study that has it, and the runs that it is drawn from."""
    known: list[str] = []
    for study in _studies_in_reach(store):
        for owner in study.lineage:
            known += [figure.name for figure in owner.figures()]
            for figure in owner.figures():
                if figure.name.lower() == name.lower():
                    return figure, owner, _read_by(store, study)
    raise unknown("figure", name, known)


def _studies_in_reach(store: Store) -> Iterator[Study]:
    """Where a name is looked up: in the store's study, then the project's, then the bundled ones."""
    if isinstance(store, StudyStore):
        yield store.study
    yield _project_study(store)
    yield load_study(DEFAULT)
    yield from sorted(map(load_study, BUNDLED), key=lambda study: len(study.lineage))


@once
def _project_study(store: Store) -> Study:
    return load_study(default_study())


def _resolve(name: str | Table, store: Store) -> tuple[list[Table], Store]:
    if not isinstance(store, Store):
        raise InputError(f"The store must be what open_store returns, and not {store!r}.")
    if isinstance(name, Table):
        return [name], store
    known: dict[str, list[Table]] = {}
    for study in _studies_in_reach(store):
        known |= (named := named_tables(study))
        if found := lookup(name, named):
            return found, _read_by(store, study)
    raise unknown("table or observation", name, known)


@once
def _extended(store: Store, study: Study) -> Store:
    default = load_study(DEFAULT)
    if study.inside and getattr(store, "study", default) is study.extends:
        assert study.extends
        folder = Target.of(study.extends, store.path).holding(study).folder
        return StudyStore(study, store.path, read_folder(folder), store)
    own = Target.of(study)
    if any(same(store.path, each.runs) for each in (default, *study.lineage)):
        return own.store
    return StudyStore(study, store.path, list(store), own.base.store if own.base else None)


def _read_by(store: Store, study: Study) -> Store:
    """The runs that a study's tables read, given this store: with the arms or the baselines that they need."""
    if study is getattr(store, "study", None) or study is load_study(DEFAULT):
        return store
    return _extended(store, study)
