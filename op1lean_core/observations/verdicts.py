"""Whether a store's runs agree with what the report printed. docs/claims.md gives the rules."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from op1lean_core.conditions import RECIPE_STEPS, bundled_conditions
from op1lean_core.observations.seeds import Z95, t95
from op1lean_core.observations.tables import TEXT, Row, Table
from op1lean_core.paths import FIXTURES
from op1lean_core.store.folder import Store

REPRODUCED, DIFFERS, INCONCLUSIVE, CANNOT_CHECK = "reproduced", "differs", "inconclusive", "cannot check"
SUPPORTED, CONTRADICTED, UNRESOLVED = "supported", "contradicted", "unresolved"

REPORTED = CONTROL, TIED, SLOT, HANDOVER = ("control", "handover-tied", "handover-slot", "handover")
ANCHORED, UNTIED = (TIED, SLOT, HANDOVER), (SLOT, HANDOVER)
EXPERIMENT = "ex-2.2.11"
MIN_SEEDS = 5

LABELS = ("claim", "reading")
COLUMNS = {"published": TEXT, "ours": 3, "difference": 3, "tolerance": 3, "seeds": 0, "verdict": TEXT, "note": TEXT}

OUTSIDE = "outside the rule"


class Finding(NamedTuple):
    """Whether a statement holds, the values that this was read from, and any of them that break its rule."""

    holds: bool
    readings: dict[str, float]
    outside: tuple[str, ...] = ()


def within(readings: dict[str, float], low: float = -math.inf, high: float = math.inf) -> Finding:
    outside = tuple(name for name, value in readings.items() if not low < value < high)
    return Finding(not outside, readings, outside)


def joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def too_few(seeds: int) -> str:
    return f"fewer than {MIN_SEEDS} seeds" if seeds < MIN_SEEDS else ""


def origins_note(store: Store, conditions: Iterable[str]) -> str:
    origins = sorted({store.recipe(name).origin for name in conditions if name in store.conditions})
    return f"compares runs across origins: {' and '.join(origins)}" if len(origins) > 1 else ""


def obstacle(store: Store, conditions: Iterable[str]) -> str:
    """Why a claim that reads these conditions can't be checked on this store, if it can't."""
    for name in conditions:
        if name not in store.conditions:
            return f"the store has no {name} runs"
        recipe, entry = store.recipe(name), bundled_conditions().get(name)
        if recipe.steps != RECIPE_STEPS:
            return f"{name} ran {recipe.steps} steps, not {RECIPE_STEPS}"
        if entry and recipe.condition != entry.condition:
            return f"{name} has another recipe here"
    return ""


def _standing(store: Store, conditions: tuple[str, ...], verdict: str, note: str) -> Row:
    """A claim's verdict and note, once the runs behind it are taken into account."""
    row = {"seeds": min(len(store.conditions.get(name, ())) for name in conditions)} if conditions else {}
    if reason := obstacle(store, conditions):
        verdict = CANNOT_CHECK
    elif reason := too_few(row.get("seeds", MIN_SEEDS)):
        verdict = INCONCLUSIVE
    return row | {"verdict": verdict, "note": joined(reason, origins_note(store, conditions), note)}


@dataclass(frozen=True)
class Statement:
    """Something that the report says in words. With no `test`, nothing in a store bears on it."""

    claim: str
    rule: str
    conditions: tuple[str, ...]
    test: Callable[[Store], Finding] | None
    note: str = ""

    def judge(self, store: Store) -> Iterator[Row]:
        row = {"claim": self.claim, "published": self.rule}
        if self.test and all(name in store.conditions for name in self.conditions):
            holds, readings, outside = self.test(store)
            row |= _standing(store, self.conditions, REPRODUCED if holds else DIFFERS, "")
            for reading, value in readings.items():
                note = joined(row["note"], OUTSIDE * (reading in outside), self.note)
                yield row | {"reading": reading, "ours": value, "note": note}
        else:
            yield row | {"reading": "none", "seeds": 0} | _standing(store, self.conditions, CANNOT_CHECK, self.note)


@dataclass(frozen=True)
class Published:
    """A number that the report prints, and the cell of ours that it is compared with."""

    table: str
    condition: str
    at: tuple[str, ...]
    column: str
    claim: str
    text: str
    margin: float
    note: str

    def judge(self, store: Store, table: Table) -> Row:
        conditions = (self.condition,) if self.condition else ()
        found = table.grid(store).find(*conditions, *self.at)
        row: Row = {"claim": self.claim, "reading": self.column, "published": self.text}
        verdict = INCONCLUSIVE
        if self.column in found:
            row |= {"ours": found[self.column], "difference": found[self.column] - float(self.text)}
            if (spread := self._spread(store, found)) is not None:
                row["tolerance"] = spread + 10 ** -len(self.text.partition(".")[2]) / 2
                vague = spread > 0 and row["tolerance"] > self.margin
                verdict = (
                    DIFFERS if abs(row["difference"]) > row["tolerance"] else INCONCLUSIVE if vague else REPRODUCED
                )
        wide = f"the tolerance is wider than {self.margin}" if verdict == INCONCLUSIVE and "tolerance" in row else ""
        return row | _standing(store, conditions, verdict, joined(wide, self.note))

    def _spread(self, store: Store, found: Row) -> float | None:
        """How far a second sample falls from the published value, 95% of the time. None with too few seeds to say."""
        if not self.condition:
            return 0
        n, n_published = found["seeds"], bundled_conditions()[self.condition].runs
        # The scope numbers came from other seeds, so even the originals are a second sample of them.
        originals = store.recipe(self.condition).origin == f"imported from {EXPERIMENT}" and n == n_published
        if originals and not self.table.startswith("scope"):
            return 0
        if self.column == "r" and n > 3:
            r, reach = float(self.text), Z95 * math.sqrt(1 / (n - 3) + 1 / (n_published - 3))
            return abs(math.tanh(math.atanh(r) + math.copysign(reach, found["r"] - r)) - r)
        return t95(n) * found["sd"] * math.sqrt(1 / n + 1 / n_published) if "sd" in found else None


@cache
def published(table: str) -> list[Published]:
    """The report's numbers for a table's cells."""
    with (FIXTURES / "published.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["table"] == table]
    return [
        Published(
            table,
            row["condition"],
            tuple(filter(None, row["at"].split("/"))),
            row["column"],
            row["claim"],
            row["published"],
            float(row["margin"] or 0),
            row["note"],
        )
        for row in rows
    ]
