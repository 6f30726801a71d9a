"""A table's rows, once they are computed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from op1lean_core.sharing import FrozenDict

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]
"""Cells by column. A cell that the store can't support is left out."""
TEXT = None
Columns = Mapping[str, int | None]
"""Each column's printed decimals, or TEXT. An int is a count, and prints whole in any column."""
NOISE = 5e-6
"""How far float32 sums in another order can move a value. It is relative for values above 1."""
BESIDE = ("seeds", "95% low", "95% high")
_SUMMARY = {"mean", "95% low", "95% high", "min", "max", "sd"}


@dataclass(frozen=True)
class Grid:
    """The `labels` columns tell the rows apart, and are matched as text.

    `drawn_from` has, by condition, the fewest seeds behind the rows of other tables that went into these.
    """

    labels: tuple[str, ...]
    columns: Columns
    rows: Sequence[Row]
    drawn_from: Mapping[str, int] = field(default_factory=dict)

    @property
    def header(self) -> list[str]:
        return [*self.labels, *self.columns]

    def key(self, row: Row) -> tuple[str, ...]:
        return tuple(str(row[label]) for label in self.labels)

    @cached_property
    def by_key(self) -> Mapping[tuple[str, ...], Row]:
        return FrozenDict({self.key(row): row for row in self.rows})

    def seeds(self, row: Row) -> dict[str, int]:
        """By condition, how many seeds a row rests on, as far as that is known."""
        if "condition" not in row:
            return dict(self.drawn_from)
        name = row["condition"]
        counts = [row[column] for column in ("seeds", "baseline seeds") if isinstance(row.get(column), int)]
        counts = counts or [seeds for each, seeds in self.drawn_from.items() if each == name]
        return {name: min(counts)} if counts else {}

    @cached_property
    def largest(self) -> Mapping[str, float]:
        """The size of each column's numbers. A mean and the columns that describe it count as one."""
        sizes = {name: max((abs(row.get(name, 0)) for row in self.rows), default=0) for name in self._numeric}
        summary = max((sizes[name] for name in _SUMMARY & sizes.keys()), default=0)
        return {name: summary if name in _SUMMARY else size for name, size in sizes.items()}

    @cached_property
    def digits(self) -> Columns:
        """Each column's decimals as it is printed: more than it asked for, if those would make it all zeros."""
        return {**self.columns, **{name: self.decimals(name, size) for name, size in self.largest.items()}}

    def decimals(self, column: str, size: float) -> int:
        asked = self.columns[column] or 0
        return asked if not size or round(size, asked) else 1 - math.floor(math.log10(size))

    @cached_property
    def _numeric(self) -> list[str]:
        return [name for name, digits in self.columns.items() if digits is not TEXT]

    def numbers(self, row: Row) -> dict[str, float]:
        return {name: row[name] for name in self._numeric if name in row}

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
