"""F4: E7 on every answer-labelled pair, and with other lines before each."""

from functools import cache

import numpy as np

from op1lean_core import measure
from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import RED_ANSWER, all_pair_groups, held_out_pairs, nearest_lines
from op1lean_core.grammar.vocabulary import LINE, OP, OP_TOKENS
from op1lean_core.model.ngpt import SLICES, Model
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import op1_alpha
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.tables import once
from op1lean_core.store.run import Run

F4 = Observation(
    "F4",
    "E7 without its shortcuts",
    "Do the lean and op1's share hold on all answer-labelled pairs, and with other lines before them?",
    followup=True,
)
PLACED, SEEN = ("alone", "after others"), ("whole", "over crops")
MOST_BEFORE = 9
"""With this many lines before it, a line still ends inside a training window."""
_STRIDE = 1009
"""A prime, so that steps of it shuffle the colors, and the held-out pairs, which are stored op by op."""


@cache
def _labelled() -> np.ndarray:
    return np.concatenate([all_pair_groups(op)[RED_ANSWER] for op in OPS])


@cache
def packed_windows() -> np.ndarray:
    """(window, position) tokens of ten lines each. Over the lines after the first, each color is op1 five times."""
    steps = np.arange(5 * N_COLORS) * _STRIDE
    op, _, op2 = held_out_pairs().take(steps, 1, mode="wrap")
    lines = nearest_lines(op, steps % N_COLORS, op2).reshape(-1, MOST_BEFORE * LINE)
    return np.hstack([np.roll(lines[:, -LINE:], 1, 0), lines])


def alpha_after_others(model: Model, lines: np.ndarray) -> np.ndarray:
    """(slice, line, role) α, with line i placed after 1 + i mod 9 held-out lines."""
    others = nearest_lines(*held_out_pairs())
    alpha = np.empty((SLICES, *lines.shape))
    for count in range(1, min(MOST_BEFORE, len(lines)) + 1):
        chosen = np.arange(count - 1, len(lines), MOST_BEFORE)
        before = others[(chosen[:, None] * MOST_BEFORE + np.arange(count)) * _STRIDE % len(others)]
        alpha[:, chosen] = measure.alpha(model, np.hstack([*before.swapaxes(0, 1), lines[chosen]]))[..., -LINE:]
    return alpha


@once
def _shares(run: Run) -> np.ndarray:
    """(placed, seen, slice, line) shares of op1."""
    alphas = (place(run.model(), _labelled()) for place in (measure.alpha, alpha_after_others))
    return np.stack([measure.op1_shares(alpha, run.condition) for alpha in alphas])


@F4.seed_table(
    "shares",
    "op1's share on all answer-labelled pairs",
    "As in E7, over every pair of non-red operands that any op rounds to a red answer. A line stands alone, or after "
    "one to nine other lines, as in a training window.",
    "op1's share",
    ("placed", "seen", "slice"),
    digits=5,
)
def shares(run: Run) -> Cells:
    return cells(_shares(run).mean(-1), PLACED, SEEN, range(SLICES))


@F4.seed_table(
    "ops",
    "op1's share at the last block, by op",
    "The same shares, for each op that has such pairs. E7-lines counts them.",
    "op1's share",
    ("op", "placed", "seen"),
    digits=5,
)
def by_op(run: Run) -> Cells:
    members = {
        op: mask for op, token in zip(OPS, OP_TOKENS, strict=True) if (mask := _labelled()[:, OP] == token).any()
    }
    return cells(np.array([_shares(run)[:, :, -1, mask].mean(-1) for mask in members.values()]), members, PLACED, SEEN)


@F4.seed_table(
    "lean",
    "α at op1, alone and after other lines",
    "The mean over the 216 colors. After others, each color is op1 on five lines of mixed ops, each of them "
    "placed after one to nine other lines.",
    "α at op1",
    ("placed", "slice"),
)
def placed_lean(run: Run) -> Cells:
    after = measure.alpha(run.model(), packed_windows())[..., LINE::LINE]
    return cells(np.stack([op1_alpha(run).mean(1), after.mean((1, 2))]), PLACED, range(SLICES))
