"""Which runs a store holds, and whether they learned the task."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from op1lean_core import measure
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import held_out_pairs, nearest_lines
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.tables import TEXT, Row
from op1lean_core.observations.verdicts import CONTROL, REPORTED, Finding, Statement, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

RUNS = Observation("runs", "The runs", "Which runs do these tables read, and did they learn the task?")
RUN_COLUMNS = {"label": TEXT, "condition": TEXT, "seed": 0, "digest": TEXT, "provenance": TEXT}
SWITCHES = ("clean_readout", "skip_cut", "newline_mask")


def run_row(run: Run) -> Row:
    record = run.record
    names = {"file": run.file, "label": record.label, "condition": record.condition.name, "seed": record.seed}
    return names | {"digest": run.digest[:16], "provenance": str(record.provenance)}


@RUNS.table(
    "",
    "Runs and their digests",
    "Every run file, with the first 16 hex digits of the SHA-256 of its record, weights and trace. "
    "Runs trained by op1lean are a retraining, and not the report's originals.",
    ("file",),
    RUN_COLUMNS,
)
def files(store: Store) -> Iterator[Row]:
    return map(run_row, store.runs)


@RUNS.table(
    "conditions",
    "Conditions",
    "What each condition's runs were trained under. A comparison of two conditions with different origins "
    "also compares two trainers.",
    ("condition",),
    {"runs": 0, "steps": 0} | dict.fromkeys(["λ", "τ", "readout", "keyed", "span", "switches", "origin"], TEXT),
)
def conditions(store: Store) -> Iterator[Row]:
    for name, runs in store.conditions.items():
        recipe, condition = store.recipe(name), runs[0].condition
        yield {
            "condition": name,
            "runs": len(runs),
            "steps": recipe.steps,
            "λ": str(condition.anchor_weight),
            "τ": str(condition.tau),
            "readout": condition.readout,
            "keyed": " ".join(condition.keyed),
            "span": " ".join(condition.span),
            "switches": " ".join(switch for switch in SWITCHES if getattr(condition, switch)),
            "origin": recipe.origin,
        }


@cache
def _held_out_lines() -> np.ndarray:
    return nearest_lines(*held_out_pairs())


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
    return cells(_per_op(measure.exact_match(run.model(), _held_out_lines())), OPS)


@RUNS.table(
    "ceiling",
    "Held-out accuracy against its ceiling",
    "The ceiling is the expected exact match of a model that knows the rounding's distribution exactly. "
    "The shortfall is the ceiling less the seed mean.",
    ("condition", "op"),
    {"ceiling": 3, "accuracy": 3, "shortfall": 3},
)
def ceiling(store: Store) -> Iterator[Row]:
    _, q = measure.answers(_held_out_lines())
    for name in store.conditions:
        for op, best in zip(OPS, _per_op((q**2).sum(1)), strict=True):
            mean = accuracy.mean(store, name, op)
            yield {"condition": name, "op": op, "ceiling": best, "accuracy": mean, "shortfall": best - mean}


@RUNS.statement("control learned the task", "within 0.05 of the ceiling", (CONTROL,))
def _control_learned(store: Store) -> Finding:
    return within({op: ceiling.grid(store).find(CONTROL, op)["shortfall"] for op in OPS[:8]}, -0.05, 0.05)


def _keeps_up(name: str, store: Store) -> Finding:
    return within({op: accuracy.mean(store, name, op) - accuracy.mean(store, CONTROL, op) for op in OPS}, -0.02, 0.02)


RUNS.statements.append(
    lambda store: [
        Statement(f"{name} learned the task", "within 0.02 of control", (CONTROL, name), partial(_keeps_up, name))
        for name in dict.fromkeys([*REPORTED, *store.conditions])
        if name != CONTROL
    ]
)
