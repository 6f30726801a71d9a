"""A table: what it is called, what it means, and how to compute it from a store."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from op1lean_core.analysis.prose import quote
from op1lean_core.errors import InputError, MissingError, blaming, caller, unknown
from op1lean_core.sharing import once
from op1lean_core.store.folder import Store

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]
"""Cells by column. A cell that the store can't support is left out."""
TEXT = None
Columns = Mapping[str, int | None]
"""Each column's printed decimals, or TEXT. An int is a count, and prints whole in any column."""
NOISE = 5e-6
"""How far float32 sums in another order can move a value. It is relative for values above 1."""
_BESIDE = ("seeds", "95% low", "95% high")


@dataclass(frozen=True)
class Grid:
    """Computed rows. The `labels` columns tell the rows apart, and are matched as text."""

    labels: tuple[str, ...]
    columns: Columns
    rows: Sequence[Row]

    @property
    def header(self) -> list[str]:
        return [*self.labels, *self.columns]

    def key(self, row: Row) -> tuple[str, ...]:
        return tuple(str(row[label]) for label in self.labels)

    @cached_property
    def by_key(self) -> dict[tuple[str, ...], Row]:
        return {self.key(row): row for row in self.rows}

    def numbers(self, row: Row) -> dict[str, float]:
        return {name: row[name] for name, digits in self.columns.items() if digits is not TEXT and name in row}

    def measured(self) -> list[Row]:
        """The rows that hold a number, and not only a count of seeds and the reason why there is none."""
        return [row for row in self.rows if self.numbers(row).keys() - {"seeds"}]

    def records(self) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The tidy header and rows: the labels and text columns, then `statistic` and `value`, unrounded."""
        text = [name for name in self.header if self.columns.get(name) is TEXT]
        records = []
        for row in self.rows:
            words = [row.get(name, "") for name in text]
            records += [(*words, *number) for number in self.numbers(row).items()]
        return [*text, "statistic", "value"], records

    def tidy(self) -> "pd.DataFrame":
        import pandas as pd  # The checks never need it, and it is slow to import.

        header, records = self.records()
        return pd.DataFrame(records, columns=header).astype({"value": float})


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    caption: str
    labels: tuple[str, ...]
    columns: Columns
    compute: Callable[[Store], Iterable[Row]] = field(repr=False)
    declared: str = field(default_factory=caller, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        names = [*self.labels, *self.columns, "table", "statistic", "value"]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"{self.name}: can't have another label or column named {repeated!r}. Rename it.")

    def grid(self, store: Store) -> Grid:
        return _grid(store, self)

    def per_run(self) -> "Table | None":
        """The table of each run's own values, if this one has runs behind it."""
        return self if {"seed", "file"} & set(self.labels) else None

    def has(self, store: Store, *labels: object) -> bool:
        return tuple(map(str, labels)) in self.grid(store).by_key

    def row(self, store: Store, *labels: object) -> Row:
        """The row with these labels. A label that no row has is a mistake; a row that is left out is missing."""
        grid = self.grid(store)
        if len(labels) != len(self.labels):
            raise InputError(f"A row of {self.name} is named by {', '.join(self.labels)}, and not by {labels}.")
        if self.has(store, *labels):
            return grid.by_key[tuple(map(str, labels))]
        for axis, label in zip(self.labels, labels, strict=True):
            known = dict.fromkeys(str(row[axis]) for row in grid.rows)
            if axis == "condition":
                known |= dict.fromkeys([*store.listed, *store.conditions])
            if grid.rows and str(label) not in known:
                raise InputError(f"{self.name}: {unknown(axis, label, known)}")
        if self.labels[0] == "condition" and labels[0] not in store.conditions:
            raise MissingError(f"the store has no {labels[0]} runs")
        raise MissingError(f"{self.name} has no row for {', '.join(map(str, labels))} on these runs")

    def value(self, store: Store, *labels: object, column: str | None = None) -> float:
        """One number: by default the mean, or the only one that the row has beside its seeds and interval."""
        if column is None and len(labels) == len(self.labels) + 1:
            return self.value(store, *labels[:-1], column=str(labels[-1]))
        row, column = self.row(store, *labels), self.number_column(column)
        if column not in row:
            reason = f": {row['note']}" if row.get("note") else " on these runs"
            raise MissingError(f"{self.name} has no {column} for {', '.join(map(str, labels))}{reason}")
        return row[column]

    def number_column(self, column: str | None) -> str:
        numeric = [name for name, digits in self.columns.items() if digits is not TEXT]
        main = ["mean"] if "mean" in numeric else [name for name in numeric if name not in _BESIDE]
        if column is None and len(main) != 1:
            raise InputError(f"{self.name}: name one of its columns too: {', '.join(numeric)}.")
        if column is not None and column not in numeric:
            raise InputError(f"{self.name}: {unknown('column of numbers', column, numeric)}")
        return column or main[0]

    def say(self, store: Store, *labels: object, column: str | None = None, interval: bool = False) -> str:
        """That number for a sentence, at the precision that its interval supports."""
        row, column = self.row(store, *labels), self.number_column(column)
        ends = (row["95% low"], row["95% high"]) if "95% low" in row and column in ("mean", "r") else None
        return quote(self.value(store, *labels, column=column), ends, self.columns[column] or 0, interval)

    def sign(self, store: Store, *labels: object) -> int:
        """1 or −1 if a row's interval lies wholly above or below 0. It is 0 if it doesn't, or there is none."""
        row = self.row(store, *labels)
        return (row.get("95% low", 0) > 0) - (row.get("95% high", 0) < 0)

    def conditions(self, store: Store) -> list[str]:
        """The conditions for which it has numbers."""
        return list(dict.fromkeys(row["condition"] for row in self.grid(store).measured()))


def nudged(store: Store, side: int) -> Store:
    """The same runs, with every table's values moved up or down by the noise. It shows what rounding could print."""
    twin = copy.copy(store)
    vars(twin)["nudge"] = side * NOISE
    return twin


def with_nudge(store: Store, value: float) -> float:
    return value + vars(store).get("nudge", 0) * max(1, abs(value))


@once
def _grid(store: Store, table: Table) -> Grid:
    with blaming(table.declared), np.errstate(all="ignore"):
        rows = tuple(_checked(table, row, store) for row in table.compute(store))
        grid = Grid(table.labels, table.columns, rows)
        if len(grid.by_key) < len(rows):
            repeated = next(row for row in rows if grid.by_key[grid.key(row)] is not row)
            raise InputError(f"{table.name}: has two rows for {', '.join(grid.key(repeated))}. Add a label.")
    return grid


def _checked(table: Table, row: Row, store: Store) -> Row:
    """A read-only row of plain Python values."""
    cells = {name: value.item() if isinstance(value, np.generic) else value for name, value in row.items()}
    if lacking := [label for label in table.labels if label not in cells]:
        raise InputError(f"{table.name}: a row lacks its label {lacking[0]!r}.")
    for name, value in cells.items():
        if name not in table.labels and name not in table.columns:
            raise InputError(f"{table.name}: {unknown('column', name, table.columns)}")
        if table.columns.get(name) is TEXT:
            continue
        if not isinstance(value, float | int) or not math.isfinite(value):
            at = ", ".join(str(cells[label]) for label in table.labels)
            raise InputError(f"{table.name}: {at}, {name} = {value}, but should be finite")
        if isinstance(value, float):
            cells[name] = with_nudge(store, value)
    return MappingProxyType(cells)
