"""A3: what a recipe with no lean gives up, among the colors that are nearly red."""

import numpy as np

from op1lean_core import REDNESS, Observation, Run, above, colors_of, probe_lines
from op1lean_core.studies.adoption.a2_recipe import UPRIGHT
from op1lean_core.studies.adoption.measures import with_and_without
from op1lean_core.studies.mechanism.arms import CONTAINED
from op1lean_core.studies.mechanism.m4_recipe import BANDS
from op1lean_core.studies.report.common import HANDOVER

A3 = Observation("A3", "What it costs", "Are the colors that are nearly red removed less without the lean?")
COMPARED = (HANDOVER, CONTAINED, UPRIGHT)
NEAR_RED = "0.6 to 0.8"


@A3.seed_table("kept", "Kept, by band of redness", "On mix's probe lines.", "kept", ("redness",))
def kept(run: Run) -> dict[str, float]:
    if run.condition.name not in COMPARED:
        return {}
    op1, op2, _ = colors_of(lines := probe_lines("mix"))
    redder = np.where(REDNESS[op1] >= REDNESS[op2], op1, op2)
    intact, without = with_and_without(run, lines)
    return {name: without[band[redder]].mean() / intact[band[redder]].mean() for name, band in BANDS.items()}


A3.expect(f"{UPRIGHT}: near-reds are removed less", kept, UPRIGHT, NEAR_RED, rule=above(0), baseline=HANDOVER)
