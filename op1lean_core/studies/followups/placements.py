"""op1 in its two placements: first in its sequence, as the report reads it, and in context, after other lines."""

import numpy as np

from op1lean_core import Run, once
from op1lean_core.studies.report.common import op1_alpha

PLACEMENTS = FIRST, IN_CONTEXT = ("first", "in context")
BOTH = (
    "First is op1 at the start of its sequence, as the report reads it; there the model can't know that a color is "
    "op1, since a training window starts anywhere. In context is op1 after one to nine other lines, as in training."
)


@once
def placed_alpha(run: Run) -> np.ndarray:
    """(placement, slice, color) α at op1. In context, each color is op1 on five lines of mixed ops."""
    return np.stack([op1_alpha(run), run.op1_alpha(in_context=True)])
