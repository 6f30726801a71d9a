"""A table: what it is called, what it means, and how to compute it from a store."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast
from weakref import WeakKeyDictionary

from op1lean_core.errors import InputError
from op1lean_core.store.folder import Store

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
"""Cells by column. A cell that the store can't support is left out."""
TEXT = None
Columns = Mapping[str, int | None]
"""Each column's printed decimals, or TEXT."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


class NotFiniteError(InputError):
    """A statistic came out NaN or infinite, which is always a fault."""


def once(function: _Function) -> _Function:
    """Remember a function's results for as long as its first argument, a run or a store, is alive."""
    results: WeakKeyDictionary[object, dict[tuple[object, ...], object]] = WeakKeyDictionary()

    @wraps(function)
    def remembered(owner: object, *args: object) -> object:
        known = results.setdefault(owner, {})
        if args not in known:
            known[args] = function(owner, *args)
        return known[args]

    return cast(_Function, remembered)


@dataclass(frozen=True)
class Grid:
    """Computed rows. The `labels` columns tell the rows apart."""

    labels: tuple[str, ...]
    columns: Columns
    rows: list[Row]

    @property
    def header(self) -> list[str]:
        return [*self.labels, *self.columns]

    def key(self, row: Row) -> tuple[str, ...]:
        return tuple(str(row[label]) for label in self.labels)

    def find(self, *labels: object) -> Row:
        """The row with these labels, or an empty one."""
        return next((row for row in self.rows if self.key(row) == tuple(map(str, labels))), {})

    def numbers(self, row: Row) -> dict[str, float]:
        return {name: row[name] for name, digits in self.columns.items() if digits is not TEXT and name in row}

    def tidy(self) -> "pd.DataFrame":
        """One row per number, unrounded: the labels and text columns, then `statistic` and `value`."""
        import pandas as pd  # The checks never need it, and it is slow to import.

        text = [name for name in self.header if self.columns.get(name) is TEXT]
        records = [
            (*(row.get(name, "") for name in text), statistic, float(value))
            for row in self.rows
            for statistic, value in self.numbers(row).items()
        ]
        return pd.DataFrame(records, columns=[*text, "statistic", "value"])


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    caption: str
    labels: tuple[str, ...]
    columns: Columns
    compute: Callable[[Store], Iterable[Row]]
    followup: bool

    def grid(self, store: Store) -> Grid:
        return _grid(self.reads(store), self)

    def reads(self, store: Store) -> Store:
        return store.with_followups if self.followup else store


@once
def _grid(store: Store, table: Table) -> Grid:
    grid = Grid(table.labels, table.columns, list(table.compute(store)))
    for row in grid.rows:
        for column, value in grid.numbers(row).items():
            if not math.isfinite(value):
                raise NotFiniteError(
                    f"{table.name}: {', '.join(grid.key(row))}, {column} = {value}, but should be finite"
                )
    return grid
