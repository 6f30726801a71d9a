"""Differences between conditions: paired by model seed where they share any, and otherwise Welch's."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from op1lean_core.analysis.seeds import Estimate, SeedTable, gathered, spread, summary_columns
from op1lean_core.analysis.tables import TEXT, Row, Table
from op1lean_core.analysis.verdicts import joined, origins_note, unlike
from op1lean_core.conditions import written
from op1lean_core.errors import MissingError
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

METHOD = (
    "Where two conditions share model seeds, and so starting weights, the difference is paired over those seeds. "
    "Otherwise the interval is Welch's. Runs that differ in step count are not compared. The 95% intervals are not "
    "corrected for their number."
)


@dataclass(frozen=True)
class Difference:
    """One cell's values less a baseline's. `pairs` has each run's own difference, if they are paired."""

    estimate: Estimate
    baseline_seeds: int
    pairs: Mapping[Run, float]

    @property
    def method(self) -> str:
        return "paired" if self.pairs else "Welch"


def difference(ours: Mapping[Run, float], theirs: Mapping[Run, float]) -> Difference:
    if reason := unlike([next(iter(ours)), next(iter(theirs))]):
        raise MissingError(reason)
    base = {run.model_seed: value for run, value in theirs.items() if run.model_seed is not None}
    if pairs := {run: value - base[run.model_seed] for run, value in ours.items() if run.model_seed in base}:
        return Difference(Estimate.of(np.array(list(pairs.values()))), len(pairs), pairs)

    a, b = (Estimate.of(np.array(list(values.values()))) for values in (ours, theirs))
    if a.error is None or b.error is None:
        return Difference(Estimate(a.mean - b.mean, a.seeds, None, 0), b.seeds, {})
    error = math.hypot(a.error, b.error)
    freedom = error**4 / (a.error**4 / a.freedom + b.error**4 / b.freedom) if error else a.freedom
    return Difference(Estimate(a.mean - b.mean, a.seeds, error, freedom), b.seeds, {})


@dataclass(frozen=True, eq=False)
class DifferenceTable(Table):
    """A seed table's cells less those of a `baseline` condition, or of the same conditions in another store."""

    source: SeedTable = field(repr=False)
    baseline: str | Store

    @classmethod
    def of(cls, source: SeedTable, baseline: str | Store, name: str, title: str, caption: str) -> "DifferenceTable":
        columns = summary_columns(source.columns["mean"] or 0) | {"baseline seeds": 0, "method": TEXT, "note": TEXT}

        def rows(store: Store) -> Iterator[Row]:
            for labels, ours, theirs in table._sides(store):
                yield labels | _summary(ours, theirs, across_stores=isinstance(baseline, Store))

        table = cls(name, title, f"{caption} {METHOD}".strip(), source.labels, columns, rows, source, baseline)
        return table

    def values(self, store: Store, condition: str, *at: object) -> np.ndarray:
        """One cell's paired differences. There are none for Welch's."""
        other = (self.baseline, condition) if isinstance(self.baseline, Store) else (store, self.baseline)
        found = difference(self.source.by_run(store, condition, *at), self.source.by_run(*other, *at))
        return np.array(list(found.pairs.values()))

    def per_run(self) -> Table:
        def rows(store: Store) -> Iterator[Row]:
            for labels, ours, theirs in self._sides(store):
                if not unlike([*ours, *theirs]):
                    pairs = difference(ours, theirs).pairs.items()
                    yield from (labels | {"seed": run.seed, "difference": value} for run, value in pairs)

        labels, columns = ("condition", "seed", *self.labels[1:]), {"difference": self.columns["mean"]}
        return Table(f"{self.name}-per-run", f"{self.title}, per pair of runs", self.caption, labels, columns, rows)

    def _sides(self, store: Store) -> Iterator[tuple[dict[str, Any], dict[Run, float], dict[Run, float]]]:
        """The labels of each cell that a condition and its baseline both have, and their values by run."""
        for name, runs in store.conditions.items():
            if isinstance(self.baseline, Store):
                others = self.baseline.conditions.get(name, ())
            else:
                others = store.conditions.get(self.baseline, ()) if name != self.baseline else ()
            theirs = gathered(self.source.measure, others)
            for at, ours in gathered(self.source.measure, runs).items() if theirs else ():
                if at in theirs:
                    yield dict(zip(self.labels, (name, *at), strict=True)), ours, theirs[at]


def _summary(ours: Mapping[Run, float], theirs: Mapping[Run, float], across_stores: bool) -> dict[str, Any]:
    runs = one, other = next(iter(ours)), next(iter(theirs))
    if reason := unlike(runs):
        return {"seeds": 0, "note": reason}
    changes = one.condition.changes(other.condition) if across_stores else {}
    changes.pop("first_seed", None)
    found = difference(ours, theirs)
    note = joined(origins_note(runs), f"another recipe than the baseline's: {written(changes)}" * bool(changes))
    row = found.estimate.row() | {"baseline seeds": found.baseline_seeds, "method": found.method, "note": note}
    return row | (spread(np.array(list(found.pairs.values()))) if found.pairs else {})
