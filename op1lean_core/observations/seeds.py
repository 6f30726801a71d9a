"""Statistics over seeds, and the tables that hold a value measured on every run."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from op1lean_core.observations.tables import Row, Table
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

Cells = dict[tuple[object, ...], float]
"""One run's values, by their labels."""
SUMMARY = ("mean", "95% low", "95% high", "min", "max", "sd")
Z95 = float(ndtri(0.975))


def cells(values: np.ndarray | float, *axes: Iterable[object]) -> Cells:
    """Label an array, given the labels along each of its axes."""
    return dict(zip(itertools.product(*axes), np.ravel(values).tolist(), strict=True))


def t95(n: int) -> float:
    return float(stdtrit(n - 1, 0.975))


def interval(mean: float, sd: float, n: int) -> tuple[float, float]:
    half = t95(n) * sd / n**0.5
    return mean - half, mean + half


def summarise(values: Sequence[float] | np.ndarray) -> Row:
    """The mean with its range; and, given two seeds or more, their SD and the mean's 95% t interval."""
    sample = np.asarray(values)
    row = {"seeds": len(sample), "mean": sample.mean(), "min": sample.min(), "max": sample.max()}
    if len(sample) > 1:
        row["sd"] = sample.std(ddof=1)
        row["95% low"], row["95% high"] = interval(row["mean"], row["sd"], len(sample))
    return row


def summary_columns(digits: int) -> dict[str, int]:
    return {"seeds": 0} | dict.fromkeys(SUMMARY, digits)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """The width that two samples' ranges share. Negative if they lie apart."""
    return min(a.max(), b.max()) - max(a.min(), b.min())


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pearson's r along the last axis."""
    x, y = x - x.mean(-1, keepdims=True), y - y.mean(-1, keepdims=True)
    return (x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1))


def summary_rows(store: Store, axes: Sequence[str], measure: Callable[[Run], Cells]) -> Iterator[Row]:
    for condition, runs in store.conditions.items():
        measured = [measure(run) for run in runs]
        for at in dict.fromkeys(itertools.chain(*measured)):
            values = [run[at] for run in measured if at in run]
            yield {"condition": condition, **dict(zip(axes, at, strict=True)), **summarise(values)}


@dataclass(frozen=True, eq=False)
class SeedTable(Table):
    """Each condition's summary over seeds of what `measure` gives for a run. `quantity` names that value."""

    measure: Callable[[Run], Cells]
    quantity: str

    def values(self, store: Store, condition: str, *at: object) -> np.ndarray:
        """One cell's value on each of a condition's runs that has it, in order of seed."""
        measured = map(self.measure, self.reads(store).conditions.get(condition, ()))
        return np.array([run[at] for run in measured if at in run])

    def mean(self, store: Store, condition: str, *at: object) -> float:
        return float(self.values(store, condition, *at).mean())

    def means(self, store: Store, *axes: Iterable[str]) -> dict[str, float]:
        """Named seed means, for each combination of the conditions and labels given."""
        return {", ".join(at): self.mean(store, *at) for at in itertools.product(*axes)}

    def per_run(self) -> Table:
        """The values behind the means."""
        axes = self.labels[1:]

        def rows(store: Store) -> Iterator[Row]:
            for run in store.runs:
                for at, value in self.measure(run).items():
                    labels = {"condition": run.condition.name, "seed": run.record.seed}
                    yield labels | dict(zip(axes, at, strict=True)) | {self.quantity: value}

        labels, columns = ("condition", "seed", *axes), {self.quantity: self.columns["mean"]}
        return Table(
            f"{self.name}-per-run", f"{self.title}, per run", self.caption, labels, columns, rows, self.followup
        )
