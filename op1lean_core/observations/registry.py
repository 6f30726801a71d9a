"""Every observation, found by importing this package's modules, and tables by name."""

import re
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from op1lean_core import observations as package
from op1lean_core.errors import InputError, unknown
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.seeds import SeedTable
from op1lean_core.observations.tables import Table

_OPENING = ("runs", "scope")


def check_names(names: list[str]) -> None:
    """Refuse a list of table names unless each is a file name of its own on every platform."""
    if not names:
        raise InputError("No table is registered, so there is nothing to check. Reinstall op1lean.")
    taken = {"readme"}
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*", name) or name.lower() in taken:
            raise InputError(f"Rename table {name!r}: names are letters, digits and hyphens, and unique in any case.")
        taken.add(name.lower())


@cache
def _discover() -> list[Observation]:
    modules = [import_module(found.name) for found in walk_packages(package.__path__, f"{package.__name__}.")]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Observation)}
    check_names([table.name for observation in found for table in observation.all_tables])
    return sorted(found, key=lambda o: (o.followup, o.name not in _OPENING, o.name))


def observations(followups: bool) -> list[Observation]:
    return [observation for observation in _discover() if followups or not observation.followup]


def tables(followups: bool) -> list[Table]:
    return [table for observation in observations(followups) for table in observation.all_tables]


def find_tables(name: str, followups: bool, per_run: bool = False) -> list[Table]:
    """An observation's tables, or the one table of that name, in any letter case."""
    named = {table.name: [table] for table in tables(True)} | {o.name: o.all_tables for o in observations(True)}
    found = next((matches for key, matches in named.items() if key.lower() == name.lower()), None)
    if not found:
        raise unknown("table or observation", name, named)
    if found[0].followup and not followups:
        raise InputError(f"{name} is a follow-up. Add --followups.")
    return [table.per_run() if per_run and isinstance(table, SeedTable) else table for table in found]
