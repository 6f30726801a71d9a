"""F2: whether the readout's gap or the states' lean comes first in training."""

import numpy as np

from op1lean_core import COLOR_GROUPS, Cells, MissingError, Observation, Plot, Run, Store, above, cells
from op1lean_core.studies.report.common import HANDOVER, TIED, answered, estimate, readout_gap

F2 = Observation(
    "F2",
    "Which comes first",
    "Does the readout open its gap before the non-red colors lean, or after?",
    "A readout that recruits the axis would move first. One that adapts to states that already lean would follow.",
)
CURVES = ("readout gap", "non-red lean")
LEAD = "gap's lead"


def non_red_lean(run: Run) -> np.ndarray:
    """At each sample of the trace, with op1 first."""
    return run.trace["alpha"][:, -1, list(COLOR_GROUPS).index("non-red")]


def _curves(run: Run) -> np.ndarray:
    """(curve, sample) values over training."""
    return np.stack([readout_gap(run.trace["e1"].astype(float)), non_red_lean(run)])


def half_way(steps: np.ndarray, curve: np.ndarray) -> float:
    """The step from which a curve stays past half its final value, interpolated between samples."""
    curve = curve * np.sign(curve[-1])
    short = np.flatnonzero(curve < curve[-1] / 2)
    if not len(short):
        return float(steps[0])
    around = slice(short[-1], short[-1] + 2)
    return float(np.interp(curve[-1] / 2, curve[around], steps[around]))


@F2.seed_table(
    "half-way",
    "The step from which each stays past half its final value",
    "From the traces of anchored runs, interpolated between samples 50 steps apart. The gap's lead is the lean's step "
    "less the gap's, seed by seed. This definition was chosen after seeing the curves, whose first crossings are "
    "often noise. A curve that ends near zero has no meaningful step. Order in time is evidence, not proof: "
    "readout-clean, in F1, is the causal test.",
    "step",
    ("curve",),
    digits=0,
)
def halves(run: Run) -> Cells:
    if not run.trace or not run.condition.anchor_weight:
        return {}
    gap, lean = (half_way(run.trace["step"], curve) for curve in _curves(run))
    return cells([gap, lean, lean - gap], [*CURVES, LEAD])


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


@F2.figure(curves, "The readout gap and the non-red lean over training: seed means, in bands of their range.")
def _order(plot: Plot) -> None:
    names = curves.conditions(plot.store)
    for ax, name in zip(plot.panels(len(names), 3, 1.8, share=True, narrow_columns=2), names, strict=True):
        for curve, color in zip(CURVES, ("#2f80d8", "#e03c3c"), strict=True):
            plot.bands(curves, curve, ax=ax, conditions=[name], color=color, label=curve)
        ax.set_title(plot.label(name))


@F2.finding
def _finding(store: Store) -> str:
    present = halves.conditions(store)
    if not (names := [name for name in (HANDOVER, TIED) if name in present] or present[:1]):
        raise MissingError("the store has no anchored run with a training trace")
    each = [
        f"{answered(halves.lies(store, above(0), name, LEAD), 'Before', 'After')}, on {name}: the gap is half way "
        f"{estimate(halves, store, name, LEAD)} steps ahead of the lean."
        for name in names
    ]
    return " ".join([*each, "The measure was chosen after seeing the curves."])
