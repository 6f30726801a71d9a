"""F2: whether the readout's gap or the states' lean comes first in training."""

import numpy as np

from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import readout_gap
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.store.run import Run

F2 = Observation(
    "F2", "Which comes first", "Does the readout open its gap before the non-red colors lean, or after?", followup=True
)
CURVES = ("readout gap", "non-red lean")


def _curves(run: Run) -> np.ndarray:
    """(curve, sample) values over training."""
    non_red = run.trace["alpha"][:, -1, list(COLOR_GROUPS).index("non-red")]
    return np.stack([readout_gap(run.trace["e1"].astype(float)), non_red])


def half_way(steps: np.ndarray, curve: np.ndarray) -> float:
    """The step at which a curve first reaches half its final value, interpolated between samples."""
    curve = curve * np.sign(curve[-1])
    first = int(np.argmax(curve >= curve[-1] / 2))
    around = slice(max(first - 1, 0), first + 1)
    return float(np.interp(curve[-1] / 2, curve[around], steps[around]))


@F2.seed_table(
    "half-way",
    "The step at which each reaches half its final value",
    "From the traces of anchored runs, interpolated between samples 50 steps apart. The gap's lead is the lean's step "
    "less the gap's, seed by seed. A brief swing early in training counts as reaching it, and a curve that ends near "
    "zero has no meaningful step. Order in time is evidence, not proof: readout-clean, in F1, is the causal test.",
    "step",
    ("curve",),
    digits=0,
)
def halves(run: Run) -> Cells:
    if not run.trace or not run.condition.anchor_weight:
        return {}
    gap, lean = (half_way(run.trace["step"], curve) for curve in _curves(run))
    return cells(np.array([gap, lean, lean - gap]), [*CURVES, "gap's lead"])


F2.tables.append(halves.per_run())


@F2.seed_table(
    "curves",
    "The gap and the non-red lean over training",
    "The readout gap, and the non-red colors' α at op1 after the last block. Imported runs have no trace.",
    "e₁",
    ("curve", "step"),
)
def curves(run: Run) -> Cells:
    return cells(_curves(run), CURVES, run.trace["step"].astype(int).tolist()) if run.trace else {}
