"""Differences between conditions: paired by model seed where enough are shared, and otherwise Welch's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from op1lean_core.analysis.grids import TEXT, Row
from op1lean_core.analysis.prose import counted
from op1lean_core.analysis.seeds import MODEL_SEED, Estimate, SeedTable, gathered, run_labels, spread, summary_columns
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import MIN_SEEDS, hidden_note, joined, origins_note, unlike
from op1lean_core.conditions import written
from op1lean_core.errors import MissingError
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

METHOD = (
    f"Runs with one model seed start from the same weights. A difference is paired over those if {MIN_SEEDS} seeds are "
    "shared, or every run of the smaller side has a partner. Otherwise it is Welch's, over all the runs. Runs that "
    "differ in step count are not compared. The 95% intervals are not corrected for their number."
)


@dataclass(frozen=True)
class Difference:
    """One cell's values less a baseline's. `pairs` has each run's own difference, if they are paired."""

    estimate: Estimate
    pairs: Mapping[Run, float]
    left_out: int = 0

    @property
    def method(self) -> str:
        return "paired" if self.pairs else "Welch"

    @property
    def note(self) -> str:
        return f"leaves out {counted(self.left_out, 'run')} with no partner" if self.left_out else ""


def difference(ours: Mapping[Run, float], theirs: Mapping[Run, float]) -> Difference:
    if reason := unlike([next(iter(ours)), next(iter(theirs))]):
        raise MissingError(reason)
    base = {run.model_seed: value for run, value in theirs.items() if run.model_seed is not None}
    pairs = {run: value - base[run.model_seed] for run, value in ours.items() if run.model_seed in base}
    if len(pairs) >= min(MIN_SEEDS, len(ours), len(theirs)):
        return Difference(Estimate.of(pairs.values()), pairs, len(ours) + len(theirs) - 2 * len(pairs))
    own, baseline = Estimate.of(ours.values()), Estimate.of(theirs.values())
    return Difference(replace(own, mean=own.mean - baseline.mean, against=baseline), {})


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
                yield labels | table._summary(store, ours, theirs)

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
                    yield from (labels | run_labels(run) | {"difference": value} for run, value in pairs)

        labels, columns = (
            ("condition", "seed", *self.labels[1:]),
            {MODEL_SEED: TEXT, "difference": self.columns["mean"]},
        )
        return Table(f"{self.name}-per-run", f"{self.title}, per pair of runs", self.caption, labels, columns, rows)

    def _sides(self, store: Store) -> Iterator[tuple[dict[str, Any], dict[Run, float], dict[Run, float]]]:
        """The labels of each cell that a condition and its baseline both have, and their values by run."""
        if isinstance(self.baseline, str):
            store.known(self.baseline)
        for name, runs in store.conditions.items():
            if isinstance(self.baseline, Store):
                others = self.baseline.conditions.get(name, ())
            else:
                others = store.conditions.get(self.baseline, ()) if name != self.baseline else ()
            theirs = gathered(self.source.measure, others)
            for at, ours in gathered(self.source.measure, runs).items() if theirs else ():
                if at in theirs:
                    yield dict(zip(self.labels, (name, *at), strict=True)), ours, theirs[at]

    def _summary(self, store: Store, ours: Mapping[Run, float], theirs: Mapping[Run, float]) -> dict[str, Any]:
        runs = one, other = next(iter(ours)), next(iter(theirs))
        if reason := unlike(runs):
            return {"seeds": 0, "note": reason}
        found = difference(ours, theirs)
        notes = [found.note, origins_note(runs), hidden_note(store, [run.condition.name for run in runs])]
        changes = one.condition.changes(other.condition)
        changes.pop("first_seed", None)
        if changes and isinstance(self.baseline, Store):
            notes.append(f"another recipe than the baseline's: {written(changes)}")
        if "blocks" in changes and {"slice", "block"} & set(self.labels):
            depths = " against ".join(str(run.condition.blocks) for run in runs)
            notes.append(f"{depths} blocks, so this is not equally far through both models")
        baseline_seeds = len(found.pairs or theirs)
        row = found.estimate.row() | {"baseline seeds": baseline_seeds, "method": found.method, "note": joined(*notes)}
        return row | (spread(np.array(list(found.pairs.values()))) if found.pairs else {})
