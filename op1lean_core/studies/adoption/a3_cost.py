"""A3: what a recipe with no lean gives up, among the colors that are nearly red."""

import numpy as np

from op1lean_core import REDNESS, Cells, Observation, Plot, Run, Store, above, colors_of, probe_lines
from op1lean_core.studies.adoption.arms import UPRIGHT
from op1lean_core.studies.followups.placements import FIRST
from op1lean_core.studies.gate_statistics import with_and_without
from op1lean_core.studies.mechanism import m4_recipe
from op1lean_core.studies.mechanism.arms import CONTAINED, fared
from op1lean_core.studies.mechanism.m4_recipe import BANDS, NEAR_RED
from op1lean_core.studies.report.common import HANDOVER, estimate

A3 = Observation(
    "A3",
    "What it costs",
    "Does a recipe with no lean remove less of the colors that are nearly red?",
    "No gate reads these colors' answers. Pushing harder on the non-red colors may push the nearly red ones off the "
    "axis too, and then taking e₁ away leaves them.",
)
COMPARED = (HANDOVER, CONTAINED, UPRIGHT)


@A3.seed_table(
    "kept",
    "What is kept without e₁, by band of redness",
    "On mix's probe lines, by the redder operand's redness: accuracy with e₁ projected out everywhere, as a share of "
    "the intact model's. The first band is the non-red colors, and the last the red ones.",
    "the share kept",
    ("redness",),
    only=COMPARED,
)
def kept(run: Run) -> dict[str, float]:
    op1, op2, _ = colors_of(lines := probe_lines("mix"))
    redder = np.where(REDNESS[op1] >= REDNESS[op2], op1, op2)
    intact, without = with_and_without(run, lines)
    return {name: without[band[redder]].mean() / intact[band[redder]].mean() for name, band in BANDS.items()}


differences = A3.differences("differences", kept, HANDOVER)


@A3.seed_table(
    "bands", m4_recipe.bands.title, m4_recipe.bands.caption, "α at op1", ("placed", "redness"), only=COMPARED
)
def bands(run: Run) -> Cells:
    return m4_recipe.alpha_by_band(run)


A3.expect(f"{UPRIGHT}: near-reds are removed less", kept, UPRIGHT, NEAR_RED, rule=above(0), baseline=HANDOVER)


@A3.figure(
    kept,
    "By band of redness: the share of accuracy that is kept without e₁, and α with op1 first. Lines are "
    "seed means, and bands their range.",
)
def _kept(plot: Plot) -> None:
    left, right = plot.panels(2, 2, 2.8)
    plot.bands(kept, ax=left)
    plot.bands(bands, FIRST, ax=right)


def cost(store: Store) -> str:
    less = differences.lies(store, above(0), UPRIGHT, NEAR_RED)
    answer = {
        True: f"As a cost, {UPRIGHT} removes less of the nearly red colors",
        False: f"The recipe {UPRIGHT} even removes more of the nearly red colors",
        None: f"These runs can't say whether {UPRIGHT} removes less of the nearly red colors",
    }[less]
    ours, theirs = (estimate(kept, store, name, NEAR_RED) for name in (UPRIGHT, HANDOVER))
    return (
        f"{answer}: without e₁, lines with a nearly red operand (redness {NEAR_RED}) keep {ours} of their accuracy, "
        f"against {theirs} on handover, where lower is better."
    )


@A3.finding
def _finding(store: Store) -> str:
    said = [cost(store), f"That is a change of {estimate(differences, store, UPRIGHT, NEAR_RED)}."]
    if CONTAINED in store.conditions:
        said.append(f"On {CONTAINED} they keep {estimate(kept, store, CONTAINED, NEAR_RED)}.")
    return " ".join([*said, fared(A3.judgements(store))])
