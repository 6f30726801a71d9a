"""op1 in its two placements: first in its sequence, as the report reads it, and in context, after other lines."""

import numpy as np

from op1lean_core import NON_RED, RED, Run, once
from op1lean_core.studies.report.common import op1_alpha

PLACEMENTS = FIRST, IN_CONTEXT = ("first", "in context")
BOTH = (
    "First is op1 at the start of its sequence, as the report reads it; there the model can't know that a color is "
    "op1, since a training window starts anywhere. In context is op1 after one to nine other lines, as in training."
)
N_FIRST, N_CONTEXT, FIVE_SLICES = "N first", "N in context", "ᾱ"
RED_FIRST, RED_CONTEXT = "red α first", "red α in context"
DEFINED = (
    "N is the non-red colors' α at op1 after the last block, and red α is the red colors'. ᾱ is the report's mean over "
    f"all colors and slices, with op1 first. {BOTH}"
)


@once
def placed_alpha(run: Run) -> np.ndarray:
    """(placement, slice, color) α at op1. In context, each color is op1 on five lines of mixed ops."""
    return np.stack([op1_alpha(run), run.op1_alpha(in_context=True)])


def leans(run: Run) -> dict[str, float]:
    alpha = placed_alpha(run)
    first, in_context = alpha[:, -1]
    return {
        N_FIRST: first[NON_RED].mean(),
        N_CONTEXT: in_context[NON_RED].mean(),
        FIVE_SLICES: alpha[0].mean(),
        RED_FIRST: first[RED].mean(),
        RED_CONTEXT: in_context[RED].mean(),
    }
