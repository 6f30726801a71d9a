"""Statistics over seeds, and the tables that hold a value measured on every run."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from op1lean_core.analysis.grids import TEXT, Row
from op1lean_core.analysis.prose import listing
from op1lean_core.analysis.regions import Region
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import Evidence
from op1lean_core.errors import InputError
from op1lean_core.sharing import once
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run
from op1lean_core.user_code import blaming, caller

MODEL_SEED = "model_seed"
Cells = Mapping[tuple[Any, ...], float]
"""One run's values, by their labels."""
Measure = Callable[[Run], Mapping[Any, Any] | float]
"""From a run to its cells, or to one number. A run that has no cells is left out of the table."""


def cells(values: np.ndarray | Sequence[Any] | float, *axes: Iterable[object]) -> dict[tuple[Any, ...], float]:
    """Label an array, given the labels along each of its axes."""
    labels, array = [list(axis) for axis in axes], np.asarray(values, float)
    if array.shape != (shape := tuple(len(set(map(str, axis))) for axis in labels)):
        raise InputError(f"The values have shape {array.shape}, but their distinct labels have {shape}.")
    return dict(zip(itertools.product(*labels), array.ravel().tolist(), strict=True))


def run_labels(run: Run) -> dict[str, object]:
    """How a row names its run. Runs of two conditions pair by model seed, and not by seed."""
    known = {} if run.model_seed is None else {MODEL_SEED: run.model_seed}
    return {"condition": run.condition.name, "seed": run.seed, **known}


def t95(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds. With too few of them it has no standard `error`.

    For Welch's difference, `error` is that of one side, and `against` is the baseline's own estimate.
    """

    mean: float
    seeds: int
    error: float | None
    against: "Estimate | None" = None

    @classmethod
    def of(cls, values: Iterable[float]) -> "Estimate":
        sample = np.array(list(values))
        n = len(sample)
        return cls(float(sample.mean()), n, float(sample.std(ddof=1)) / math.sqrt(n) if n > 1 else None)

    def fewest(self, seeds: int | None = None) -> int:
        """The seeds of the smaller side."""
        seeds = seeds or self.seeds
        return min(seeds, self.against.seeds) if self.against else seeds

    def interval(self, seeds: int | None = None) -> tuple[float, float] | None:
        """The 95% t interval, or the one that so many seeds would give with the same mean, SD and baseline."""
        if self.error is None or self.fewest() < 2:
            return None
        seeds = seeds or self.seeds
        variance, freedom = self.error**2 * self.seeds / seeds, seeds - 1.0
        if self.against and self.against.error:
            theirs = self.against.error**2
            freedom = (variance + theirs) ** 2 / (variance**2 / freedom + theirs**2 / (self.against.seeds - 1))
            variance += theirs
        half = t95(freedom) * math.sqrt(variance)
        return self.mean - half, self.mean + half

    def row(self) -> dict[str, Any]:
        ends = dict(zip(("95% low", "95% high"), self.interval() or (), strict=False))
        return {"seeds": self.seeds, "mean": self.mean, **ends}


def spread(values: np.ndarray) -> dict[str, float]:
    return {"min": values.min(), "max": values.max()} | ({"sd": values.std(ddof=1)} if len(values) > 1 else {})


def summary_columns(digits: int) -> dict[str, int]:
    return {"seeds": 0} | dict.fromkeys(("mean", "95% low", "95% high", "min", "max", "sd"), digits)


@dataclass(frozen=True, eq=False)
class SeedTable(Table):
    """Each condition's summary over seeds of what `measure` gives for a run. `quantity` names that value."""

    measure: Callable[[Run], Cells] = field(repr=False)
    quantity: str

    @classmethod
    def of(
        cls,
        name: str,
        title: str,
        caption: str,
        quantity: str,
        axes: tuple[str, ...],
        digits: int,
        only: tuple[str, ...] | None,
        function: Measure,
    ) -> "SeedTable":
        declared = caller()

        @once
        def measure(run: Run) -> Cells:
            if only is not None and run.condition.name not in only:
                return {}
            with blaming(declared), np.errstate(all="ignore"):
                return _as_cells(function(run), name, axes)

        def rows(store: Store) -> Iterator[Row]:
            store.known(only or ())
            for condition, runs in store.conditions.items():
                for at, by_run in gathered(measure, runs).items():
                    values = np.array(list(by_run.values()))
                    labels = {"condition": condition, **dict(zip(axes, at, strict=True))}
                    yield labels | Estimate.of(values).row() | spread(values)

        table = cls(name, title, caption, ("condition", *axes), summary_columns(digits), rows, measure, quantity)
        table.per_run()  # Its labels must be valid too.
        return table

    def by_run(self, store: Store, condition: str, *at: object) -> dict[Run, float]:
        """One cell's value on each of a condition's runs that has it, in order of seed."""
        row = self.row(store, condition, *at)
        key = tuple(row[axis] for axis in self.labels[1:])
        return {run: self.measure(run)[key] for run in store.conditions[condition] if key in self.measure(run)}

    def values(self, store: Store, condition: str, *at: object) -> np.ndarray:
        return np.array(list(self.by_run(store, condition, *at).values()))

    def evidence(self, store: Store, region: Region, conditions: Iterable[str], *axes: Iterable[str]) -> list[Evidence]:
        """For a statement: the seed mean of each combination of these conditions and labels must be in the region."""
        found = []
        for name, *at in itertools.product(conditions, *axes):
            where = ", ".join([name, *(f"{axis} {label}" for axis, label in zip(self.labels[1:], at, strict=True))])
            found.append(
                Evidence(", ".join(map(str, [name, *at])), self.value(store, name, *at), (name,), region, where)
            )
        return found

    def say_each(self, store: Store, *at: object, interval: bool = False) -> str:
        """For a sentence: one cell on each condition, highest first, or the two ends if there are many."""
        names = [name for name in store.conditions if self.has(store, name, *at)] or list(store.conditions)
        names.sort(key=lambda name: -self.value(store, name, *at))
        said = [f"{self.say(store, name, *at, interval=interval)} on {name}" for name in names]
        return listing(said) if len(said) <= 4 else f"from {said[-1]} to {said[0]}"

    def per_run(self) -> Table:
        return self._per_run

    @cached_property
    def _per_run(self) -> Table:
        axes = self.labels[1:]
        column = (
            self.quantity
            if self.quantity not in ("seed", MODEL_SEED, "table", "statistic", "value", *self.labels)
            else f"{self.quantity} of the run"
        )

        def rows(store: Store) -> Iterator[Row]:
            for run in store.runs:
                for at, value in self.measure(run).items():
                    yield run_labels(run) | dict(zip(axes, at, strict=True)) | {column: value}

        labels, columns = ("condition", "seed", *axes), {MODEL_SEED: TEXT, column: self.columns["mean"]}
        name, title = f"{self.name}-per-run", f"{self.title}, per run"
        return Table(name, title, self.caption, labels, columns, rows, declared=self.declared)


def gathered(measure: Callable[[Run], Cells], runs: Iterable[Run]) -> dict[tuple[Any, ...], dict[Run, float]]:
    """Each cell's values, by run."""
    found: dict[tuple[Any, ...], dict[Run, float]] = {}
    for run in runs:
        for at, value in measure(run).items():
            found.setdefault(at, {})[run] = value
    return found


def _as_cells(measured: Mapping[Any, Any] | float, name: str, axes: tuple[str, ...]) -> Cells:
    found = {}
    for key, value in measured.items() if isinstance(measured, Mapping) else [((), measured)]:
        at = key if isinstance(key, tuple) else (key,)
        if len(at) != len(axes):
            raise InputError(f"{name}: has the axes {axes}, but a value is labelled {at}. Label them with cells().")
        if not isinstance(value, float) and (value is None or isinstance(value, str) or np.ndim(value)):
            raise InputError(f"{name}: each value must be one number, but {at} is a {type(value).__name__}.")
        found[tuple(label.item() if isinstance(label, np.generic) else label for label in at)] = float(value)
    return found
