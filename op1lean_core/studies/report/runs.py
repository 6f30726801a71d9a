"""Which runs a store holds, and whether they learned the task."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from op1lean_core import (
    OPS,
    Cells,
    Evidence,
    Observation,
    Plot,
    Row,
    Run,
    Statement,
    Store,
    answers,
    cells,
    counted,
    held_out_lines,
    number,
    within,
)
from op1lean_core.studies.report.common import COLUMNS, CONTROL, REPORTED, estimate

RUNS = Observation("runs", "The runs", "How well did the runs learn the task?")
RUNS.list_runs(files="")


def _per_op(per_line: np.ndarray) -> np.ndarray:
    return per_line.reshape(len(OPS), -1).mean(1)


@RUNS.seed_table(
    "accuracy",
    "Held-out accuracy",
    "Expected exact match on 256 held-out pairs per op: the chance that a sample from the model at = equals "
    "a stochastically rounded answer.",
    "expected exact match",
    ("op",),
)
def accuracy(run: Run) -> Cells:
    return cells(_per_op(run.exact_match(held_out_lines())), OPS)


def mean_accuracy(run: Run) -> float:
    return float(np.mean(list(accuracy.measure(run).values())))


@RUNS.table(
    "ceiling",
    "Held-out accuracy against its ceiling",
    "The ceiling is the expected exact match of a model that knows the rounding's distribution exactly. "
    "The shortfall is the ceiling less the seed mean.",
    ("condition", "op"),
    {"ceiling": 3, "accuracy": 3, "shortfall": 3},
)
def ceiling(store: Store) -> Iterator[Row]:
    _, q = answers(held_out_lines())
    for name in store.conditions:
        for op, best in zip(OPS, _per_op((q**2).sum(1)), strict=True):
            mean = accuracy.value(store, name, op)
            yield {"condition": name, "op": op, "ceiling": best, "accuracy": mean, "shortfall": best - mean}


@RUNS.statement(
    "control learned the task", "within 0.05 of the ceiling", [CONTROL], ceiling, "control learned the task"
)
def _control_learned(store: Store) -> Iterator[Evidence]:
    for op in OPS[:8]:
        yield Evidence(op, ceiling.value(store, CONTROL, op, "shortfall"), (CONTROL,), within(0.05))


def _keeps_up(name: str, store: Store) -> Iterator[Evidence]:
    for op in OPS:
        ahead = accuracy.value(store, name, op) - accuracy.value(store, CONTROL, op)
        yield Evidence(op, ahead, (CONTROL, name), within(0.02))


@RUNS.statements
def _each_learned(store: Store) -> Iterator[Statement]:
    for name in dict.fromkeys([*REPORTED, *store.conditions]):
        if name != CONTROL:
            test = partial(_keeps_up, name)
            yield Statement(f"{name} learned the task", "within 0.02 of control", (CONTROL, name), test, accuracy)


@RUNS.figure(accuracy, f"Held-out expected exact match by op, under its ceiling. {COLUMNS}")
def _accuracy(plot: Plot) -> None:
    ax, x = plot.seed_columns(accuracy), np.arange(len(OPS))
    ceilings = [row["ceiling"] for row in ceiling.grid(plot.store).rows[: len(OPS)]]
    ax.hlines(ceilings, x - 0.45, x + 0.45, color="black", linewidth=1, label="ceiling", gid="ceiling")


@RUNS.finding
def _finding(store: Store) -> str:
    worst = max(ceiling.grid(store).rows, key=lambda row: row["shortfall"])
    name, op = worst["condition"], worst["op"]
    return (
        f"Their held-out accuracy is at most {number(worst['shortfall'], 2)} short of the best that is possible: on "
        f"{op} under {name} it is {estimate(accuracy, store, name, op)}, against {number(worst['ceiling'], 2)}. There "
        f"are {counted(len(store.runs), 'run')} of {counted(len(store.conditions), 'condition')}."
    )
