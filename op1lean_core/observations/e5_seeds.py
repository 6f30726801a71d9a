"""E5: whether the seeds with a wider readout gap lean more."""

from collections.abc import Iterator

import numpy as np

from op1lean_core.observations.e3_readout import gap
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import lean
from op1lean_core.observations.seeds import Z95, overlap, pearson
from op1lean_core.observations.tables import Row
from op1lean_core.observations.verdicts import UNTIED, Finding, within
from op1lean_core.store.folder import Store

E5 = Observation("E5", "Between seeds", "Within a condition, do the seeds with a wider readout gap lean more?")


@E5.table(
    "correlation",
    "Readout gap against lean",
    "Pearson's r across one condition's seeds, given three or more, with a 95% interval by Fisher's z, "
    "given four or more.",
    ("condition",),
    {"seeds": 0, "r": 2, "95% low": 2, "95% high": 2},
)
def correlation(store: Store) -> Iterator[Row]:
    for name, runs in store.conditions.items():
        row: Row = {"condition": name, "seeds": len(runs)}
        if len(runs) > 2:
            row["r"] = pearson(gap.values(store, name), np.array([lean(run) for run in runs]))
        if len(runs) > 3:
            reach = Z95 / np.sqrt(len(runs) - 3)
            row["95% low"], row["95% high"] = np.tanh(np.arctanh(row["r"]) + np.array([-reach, reach]))
        yield row


@E5.table(
    "points",
    "Each run's gap and lean",
    "The gap is the readout's e₁ on syntax words less that on colors. The lean is α at op1 after the last block.",
    ("condition", "seed"),
    {"gap": 3, "lean": 3},
)
def points(store: Store) -> Iterator[Row]:
    for run in store.runs:
        yield {"condition": run.condition.name, "seed": run.record.seed, "gap": gap.measure(run)[()], "lean": lean(run)}


@E5.statement("The untied conditions' gaps overlap", "above 0", UNTIED)
def _overlap(store: Store) -> Finding:
    return within({"overlap of the seed ranges": overlap(*(gap.values(store, name) for name in UNTIED))}, low=0)
