"""The corpus that every run trains on, and the pairs that it leaves out."""

import numpy as np

from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.ops import OPS, raw_levels, round_stochastic
from op1lean_core.grammar.vocabulary import LINE, encode
from op1lean_core.sharing import shared

N_LINES = 300_000
TRAINING_TOKENS = N_LINES * LINE * 9 // 10
VALIDATION_TOKENS = N_LINES * LINE - TRAINING_TOKENS


def held_out() -> np.ndarray:
    """(op, op1, op2) mask of a fifth of each op's unordered pairs, in both orders."""
    first, second = np.triu_indices(N_COLORS)
    mask = np.zeros((len(OPS), N_COLORS, N_COLORS), bool)
    for op in range(len(OPS)):
        chosen = np.random.default_rng([0, op]).choice(len(first), len(first) // 5, replace=False)
        mask[op, first[chosen], second[chosen]] = True
    return mask | mask.transpose(0, 2, 1)


@shared
def corpus() -> np.ndarray:
    """(line, role) tokens. Read end to end, the first `TRAINING_TOKENS` train."""
    rng = np.random.default_rng(0)
    candidates = 2 * N_LINES + 64
    op = rng.integers(len(OPS), size=candidates)
    op1, op2 = rng.integers(N_COLORS, size=(candidates, 2)).T
    kept = np.flatnonzero(~held_out()[op, op1, op2])[:N_LINES]
    op, op1, op2 = op[kept], op1[kept], op2[kept]
    uniform = np.random.default_rng([0, 3]).random((N_LINES, 3))
    return encode(op, op1, op2, round_stochastic(raw_levels()[op, op1, op2], uniform))


def training_lines() -> np.ndarray:
    return corpus()[: TRAINING_TOKENS // LINE]
