"""Numbers that someone published, the CSV file that lists them, and how near ours must come."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

from scipy.special import ndtri

from op1lean_core.analysis.grids import Row
from op1lean_core.analysis.seeds import t95
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import Judgement, Kind, Verdict, Weighed, fewest_seeds, joined, standing
from op1lean_core.errors import InputError, MissingError, unknown
from op1lean_core.store.folder import Store
from op1lean_core.user_code import blaming, caller

COLUMNS = ("table", "condition", "at", "column", "claim", "published", "margin", "runs", "experiment", "note")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class Published:
    """A number as it was printed, and the cell of ours that it is compared with. docs/claims.md has the fields."""

    table: str
    condition: str
    published: str
    at: tuple[object, ...] = ()
    column: str = ""
    claim: str = ""
    margin: float = math.inf
    runs: int | None = None
    experiment: str = ""
    note: str = ""
    declared: str = field(default_factory=caller)

    def __post_init__(self) -> None:
        if not isinstance(self.published, str) or not _NUMBER.fullmatch(self.published):
            raise InputError(f'published: must be a number in quotes, as printed: "0.50", not {self.published!r}.')

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, (self.condition, *self.at) if self.condition else self.at))


@dataclass(frozen=True, eq=False)
class PublishedCell:
    """A published number, with the table that it was found to name."""

    number: Published
    table: Table
    kind = Kind.NUMBER

    def __post_init__(self) -> None:
        self.table.number_column(self.number.column or None)
        if len(self.number.labels) != len(self.table.labels):
            named = " and ".join(self.table.labels)
            raise InputError(f"A row of {self.table.name} is named by {named}, and not by {self.number.labels}.")

    @property
    def declared(self) -> str:
        return self.number.declared

    def judge(self, store: Store) -> Iterator[Judgement]:
        number, column = self.number, self.table.number_column(self.number.column or None)
        conditions = (number.condition,) if number.condition else ()
        readings: tuple[Weighed, ...]
        seeds = 0 if conditions else None
        try:
            ours = self.table.value(store, *number.labels, column=column)
        except MissingError:
            readings, verdict, wide = (), Verdict.INCONCLUSIVE, ""
        else:
            reading, verdict, wide = self._weigh(store, column, ours)
            readings, seeds = (reading,), reading.seeds
        verdict, note = standing(store, conditions, seeds, verdict, joined(wide, number.note))
        claim, rule = number.claim or f"{self.table.title}: {', '.join(number.labels)}", "within the tolerance"
        judgement = Judgement(self.kind, claim, claim, rule, conditions, self.table.name, verdict, readings, note)
        yield replace(judgement, published=number.published, unit=getattr(self.table, "quantity", column))

    def _weigh(self, store: Store, column: str, ours: float) -> tuple[Weighed, Verdict, str]:
        printed, row = Decimal(self.number.published), self.table.row(store, *self.number.labels)
        difference = ours - (int(printed) if isinstance(ours, int) and printed % 1 == 0 else float(printed))
        conditions = [self.number.condition] if self.number.condition else []
        seeds = fewest_seeds(store, conditions, self.table.grid(store).seeds(row))
        reach = self._reach(store, row, column, seeds) if seeds else 0
        if reach is None:
            return Weighed(column, ours, seeds, None, None, {"difference": difference}), Verdict.INCONCLUSIVE, ""

        half_a_unit = 10.0 ** int(printed.as_tuple().exponent) / 2
        tolerance = reach + half_a_unit
        miss = max(abs(difference) - tolerance, 0)
        reading = Weighed(column, ours, seeds, not miss, miss, {"difference": difference, "tolerance": tolerance})
        if miss:
            return reading, Verdict.DIFFERS, ""
        if reach and tolerance > self.number.margin:
            return reading, Verdict.INCONCLUSIVE, f"the tolerance is wider than {self.number.margin}"
        return reading, Verdict.REPRODUCED, ""

    def _reach(self, store: Store, row: Row, column: str, n: int) -> float | None:
        """How far a second sample falls from the published value, 95% of the time. None where that is not known."""
        name = self.number.condition
        theirs = self.number.runs or (store.listed[name].runs if name in store.listed else n)
        originals = store.recipe(name).origin == f"imported from {self.number.experiment}" and n == theirs
        if originals:
            return 0
        if column == "r" and min(n, theirs) > 3:
            r, on_fishers_z = float(self.number.published), ndtri(0.975) * math.sqrt(1 / (n - 3) + 1 / (theirs - 3))
            return abs(math.tanh(math.atanh(r) + math.copysign(on_fishers_z, row["r"] - r)) - r)
        if column == "mean" and "sd" in row:
            return t95(n - 1) * row["sd"] * math.sqrt(1 / n + 1 / theirs)
        return None


def read_published(path: Path) -> list[Published]:
    """The numbers in a CSV file, as a person or a spreadsheet saves it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: can't be read as UTF-8: {error}. Save it as CSV UTF-8.") from error
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader)
        # Lines above the header are a title.
        if header := next((row for row in rows if {"table", "published"} <= {cell.lower() for cell in row}), None):
            break
    else:
        raise InputError(f"{path}: has no header with the columns table and published. Save it as CSV UTF-8.")

    numbers = []
    with blaming(f"{path}:{reader.line_num}"):
        names = [name.lower() for name in header]
        absent = [column for column in COLUMNS if column not in names]
        for name in filter(None, names):
            # A column of the user's own is ignored, unless it looks like one of ours that is misspelt.
            if name not in COLUMNS and get_close_matches(name, absent, cutoff=0.75):
                raise unknown("column", name, absent)
            if names.count(name) > 1:
                raise InputError(f"The column {name} is there twice.")
    for row in filter(any, rows):
        first_line = reader.line_num - sum(cell.count("\n") for cell in row)
        with blaming(where := f"{path}:{first_line}"):
            if any(_holds_a_row(cell, delimiter, names.index("published")) for cell in row):
                raise InputError("A quote opens here and is not closed, so it takes in the rows below. Close it.")
            if any(cell for place, cell in enumerate(row) if place >= len(names) or not names[place]):
                raise InputError(f"A cell is under no column. Put quotes round text that holds a {delimiter!r}.")
            numbers.append(_from_cells(dict.fromkeys(COLUMNS, "") | dict(zip(names, row, strict=False)), where))
    if not numbers:
        raise InputError(f"{path}: lists no number under its header.")
    return numbers


def _holds_a_row(cell: str, delimiter: str, published: int) -> bool:
    """Whether a later line of a cell has a number just where a row has its published one."""
    later = csv.reader(cell.splitlines()[1:], delimiter=delimiter, skipinitialspace=True)
    return any(len(row) > max(published, 1) and re.fullmatch(r"\W*\d[\d.,eE+-]*\W*", row[published]) for row in later)


def _from_cells(cells: dict[str, str], where: str) -> Published:
    margin, runs = (float(_plain(name, cells[name])) if cells[name] else None for name in ("margin", "runs"))
    if runs is not None and (runs < 1 or runs % 1):
        raise InputError(f"runs: must be a whole number above 0, not {cells['runs']!r}.")
    return Published(
        cells["table"],
        cells["condition"],
        _plain("published", cells["published"]),
        tuple(label.strip() for label in cells["at"].split("/") if label),
        cells["column"],
        " ".join(cells["claim"].split()),
        math.inf if margin is None else margin,
        int(runs) if runs else None,
        cells["experiment"],
        " ".join(cells["note"].split()),
        where,
    )


def _plain(column: str, text: str) -> str:
    """A number with a plain minus and a decimal point, and with the digits that it was written with."""
    plain = text.removeprefix("'").replace("−", "-").replace("–", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
        raise InputError(f"{column}: {text!r} could be thousands or decimals. Write it with a point, or no separator.")
    if not _NUMBER.fullmatch(plain := plain.replace(",", ".")):
        raise InputError(f"{column}: {text!r} is not a number. Write it as in -0.25.")
    return plain
