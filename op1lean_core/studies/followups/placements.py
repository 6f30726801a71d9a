"""op1 in its two placements: first in its sequence, as the report reads it, and in context, after other lines."""

import numpy as np

from op1lean_core import COLOR_NAMES, LINE, OP1, Run, colors_of, once, packed_windows
from op1lean_core.studies.report.common import op1_alpha

PLACEMENTS = FIRST, IN_CONTEXT = ("first", "in context")
BOTH = (
    "First is op1 at the start of its sequence, as the report reads it; there the model can't know that a color is "
    "op1, since a training window starts anywhere. In context is op1 after one to nine other lines, as in training."
)


@once
def placed_alpha(run: Run) -> np.ndarray:
    """(placement, slice, color) α at op1. In context, each color is op1 on five lines of mixed ops."""
    windows = packed_windows()
    alpha = run.read_roles(windows, roles=range(LINE + OP1, windows.shape[1], LINE)).alpha
    by_color = np.argsort(colors_of(windows[:, LINE:].reshape(-1, LINE))[0], kind="stable")
    in_context = alpha.reshape(len(alpha), -1)[:, by_color].reshape(len(alpha), len(COLOR_NAMES), -1).mean(-1)
    return np.stack([op1_alpha(run), in_context])
