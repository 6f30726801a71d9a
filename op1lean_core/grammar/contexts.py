"""Lines in context: placed after other lines, as in a training window."""

import numpy as np

from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.probes import held_out_lines, held_out_pairs, nearest_lines
from op1lean_core.grammar.vocabulary import LINE
from op1lean_core.sharing import shared

MOST_BEFORE = 9
"""With this many lines before it, a line still ends inside a training window."""
_STRIDE = 1009
"""A prime, so that steps of it shuffle the colors, and the held-out pairs, which are stored op by op."""


@shared
def packed_windows() -> np.ndarray:
    """(window, position) tokens of ten lines each. Over the lines after the first, each color is op1 five times."""
    steps = np.arange(5 * N_COLORS) * _STRIDE
    op, _, op2 = held_out_pairs().take(steps, 1, mode="wrap")
    lines = nearest_lines(op, steps % N_COLORS, op2).reshape(-1, MOST_BEFORE * LINE)
    return np.hstack([np.roll(lines[:, -LINE:], 1, 0), lines])


def after_others(lines: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Sequences in which line i follows 1 + i mod 9 held-out lines. For each length: those lines' numbers, and them."""
    others, placed = held_out_lines(), []
    for count in range(1, min(MOST_BEFORE, len(lines)) + 1):
        chosen = np.arange(count - 1, len(lines), MOST_BEFORE)
        before = others[(chosen[:, None] * MOST_BEFORE + np.arange(count)) * _STRIDE % len(others)]
        placed.append((chosen, np.hstack([*before.swapaxes(0, 1), lines[chosen]])))
    return placed
