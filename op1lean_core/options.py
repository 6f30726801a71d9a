"""What the options that the command line and pytest share select."""

from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError, unknown
from op1lean_core.paths import BUNDLED, AnyPath
from op1lean_core.selection import Target, default_study, load_study, lookup, named_tables

ALIAS = "followups"
"""--followups is this study together with the one that it extends."""


def select(
    study: AnyPath | None, store: AnyPath | None = None, snapshots: AnyPath | None = None, alias: bool = False
) -> list[Target]:
    """One study, or the alias's two. The last one's store has all the runs."""
    if not alias:
        return [Target.of(load_study(default_study() if study is None else study), store, snapshots)]
    inner, outer = load_study(ALIAS).lineage
    if study not in (None, inner.name, outer.name):
        raise InputError(f"--{ALIAS} is the report with its follow-ups, so it can't go with --study={study}.")
    base = Target.of(outer, store, snapshots)
    return [base, base.holding(inner)]


def option_for(bundled: str) -> str:
    return f"--{ALIAS}" if bundled == ALIAS else f"--study={bundled}"


def find_tables(name: str, study: Study) -> list[Table]:
    """An observation's tables, or the one table of that name, in any letter case."""
    if found := lookup(name, named_tables(study)):
        return found
    for other in sorted(map(load_study, BUNDLED), key=lambda other: len(other.lineage)):
        if lookup(name, named_tables(other)):
            raise InputError(f"{name} belongs to another study than {study.name}. Add {option_for(other.name)}.")
    raise unknown("table or observation", name, named_tables(study))
