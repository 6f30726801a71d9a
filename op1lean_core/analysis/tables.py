"""A table: what it is called, what it means, and how to compute it from a store."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np

from op1lean_core.analysis.grids import BESIDE, NOISE, TEXT, Columns, Grid, Row
from op1lean_core.analysis.prose import quote
from op1lean_core.analysis.regions import Region
from op1lean_core.analysis.verdicts import MIN_SEEDS
from op1lean_core.errors import InputError, MissingError, NoRunsError, unknown
from op1lean_core.sharing import FrozenDict, once
from op1lean_core.store.folder import Store
from op1lean_core.user_code import blaming, caller

LAST = -1
"""As the label of a slice, it is each condition's own last one."""


@dataclass
class Reads:
    """The tables that some code read, and by condition the fewest seeds behind any row that it asked for."""

    tables: list["Table"] = field(default_factory=list)
    seeds: dict[str, int] = field(default_factory=dict)


_READS: ContextVar[Reads | None] = ContextVar("reads", default=None)


@contextmanager
def watching() -> Iterator[Reads]:
    token = _READS.set(reads := Reads())
    try:
        yield reads
    finally:
        _READS.reset(token)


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
        for name, digits in self.columns.items():
            if digits is not TEXT and not (isinstance(digits, int) and digits >= 0):
                raise InputError(f"{self.name}: {name} must have a count of decimals, or TEXT, and not {digits!r}.")
        object.__setattr__(self, "columns", FrozenDict(self.columns))

    def grid(self, store: Store) -> Grid:
        if (reads := _READS.get()) and self not in reads.tables:
            reads.tables.append(self)
        return _grid(store, self)

    def per_run(self) -> "Table | None":
        """The table of each run's own values, if this one has runs behind it."""
        return self if {"seed", "file"} & set(self.labels) else None

    def has(self, store: Store, *labels: object) -> bool:
        return self._key(store, labels) in self.grid(store).by_key

    def row(self, store: Store, *labels: object) -> Row:
        """The row with these labels. A label that no row has is a mistake; a row that is left out is missing."""
        grid = self.grid(store)
        if len(labels) != len(self.labels):
            raise InputError(f"A row of {self.name} is named by {', '.join(self.labels)}, and not by {labels}.")
        if (row := grid.by_key.get(self._key(store, labels))) is None:
            raise self._lacking(store, dict(zip(self.labels, labels, strict=True)))
        if reads := _READS.get():
            for name, seeds in grid.seeds(row).items():
                reads.seeds[name] = min(seeds, reads.seeds.get(name, seeds))
        return row

    def _key(self, store: Store, labels: tuple[object, ...]) -> tuple[str, ...]:
        named = dict(zip(self.labels, labels, strict=False))
        key = tuple(map(str, labels))
        last = named.get("slice") == LAST and named.get("condition") in store.conditions
        if last and key not in self.grid(store).by_key and "baseline seeds" not in self.columns:
            named["slice"] = store.recipe(str(named["condition"])).condition.blocks
            return tuple(map(str, named.values()))
        return key

    def _lacking(self, store: Store, labels: Mapping[str, object]) -> InputError:
        rows, name = self.grid(store).rows, str(labels.get("condition"))
        # Other runs could have these, whatever the rows here are.
        slices = range(store.listed[name].blocks + 1 if name in store.listed else 0)
        possible: dict[str, list] = {"condition": [*store.listed, *store.conditions], "slice": [*slices, LAST]}
        for axis, label in labels.items():
            known = dict.fromkeys(map(str, [*(row[axis] for row in rows), *possible.get(axis, ())]))
            if (rows or axis == "condition") and str(label) not in known:
                return InputError(f"{self.name}: {unknown(axis, label, known)}")
        if "condition" in labels and name not in store.conditions:
            return NoRunsError(name)
        return MissingError(f"{self.name} has no row for {', '.join(map(str, labels.values()))} on these runs")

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
        main = ["mean"] if "mean" in numeric else [name for name in numeric if name not in BESIDE]
        if column is None and len(main) != 1:
            raise InputError(f"{self.name}: name one of its columns too: {', '.join(numeric)}.")
        if column is not None and column not in numeric:
            raise InputError(f"{self.name}: {unknown('column of numbers', column, numeric)}")
        return column or main[0]

    def say(self, store: Store, *labels: object, column: str | None = None, interval: bool = False) -> str:
        """That number for a sentence, at the precision that its interval supports."""
        row, column = self.row(store, *labels), self.number_column(column)
        ends = (row["95% low"], row["95% high"]) if "95% low" in row and column in ("mean", "r") else None
        return quote(self.value(store, *labels, column=column), ends, self.grid(store).digits[column] or 0, interval)

    def sign(self, store: Store, *labels: object) -> int:
        """1 or −1 if a row's interval lies wholly above or below 0. It is 0 if it doesn't, or there is none."""
        row = self.row(store, *labels)
        return (row.get("95% low", 0) > 0) - (row.get("95% high", 0) < 0)

    def lies(self, store: Store, region: Region, *labels: object) -> bool | None:
        """Whether a row's interval lies inside a region or outside it. None if neither, or its seeds are too few."""
        row = self.row(store, *labels)
        if "95% low" not in row or min(self.grid(store).seeds(row).values(), default=0) < MIN_SEEDS:
            return None
        ends = row["95% low"], row["95% high"]
        return True if region.supports(*ends) else False if region.contradicts(*ends) else None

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
    with blaming(table.declared), np.errstate(all="ignore"), watching() as reads:
        try:
            rows = tuple(_checked(table, row, store) for row in table.compute(store))
        except NoRunsError:  # A study can be recorded before its runs are trained.
            rows = ()
        grid = Grid(table.labels, table.columns, rows, FrozenDict(reads.seeds))
        if len(grid.by_key) < len(rows):
            repeated = next(row for row in rows if grid.by_key[grid.key(row)] is not row)
            raise InputError(f"{table.name}: has two rows for {', '.join(grid.key(repeated))}. Add a label.")
    return grid


def _checked(table: Table, row: Row, store: Store) -> Row:
    """A read-only row of plain Python values."""
    cells = {name: value.item() if getattr(value, "shape", None) == () else value for name, value in row.items()}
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
    return FrozenDict(cells)
