"""The fixed lines that runs are measured on.

The drawn ones are read from fixtures, since NumPy may change a generator's stream between releases.
"""

import numpy as np

from op1lean_core.errors import unknown
from op1lean_core.grammar.colors import N_COLORS, NON_RED, RED
from op1lean_core.grammar.ops import OPS, answer_distribution, raw_levels, round_nearest
from op1lean_core.grammar.vocabulary import COLOR_TOKENS, OP, OP_TOKENS, colors_of, encode
from op1lean_core.paths import FIXTURES
from op1lean_core.sharing import shared

PARTNERS = 27
LINE_GROUPS = RED_ANSWER, NON_RED_ANSWER = ("red answer", "non-red answer")


def nearest_lines(op: np.ndarray | int, op1: np.ndarray, op2: np.ndarray) -> np.ndarray:
    """(line, role) tokens, with each answer rounded to the nearest color."""
    return encode(op, op1, op2, round_nearest(raw_levels()[op, op1, op2]))


@shared
def probe_lines(op: str) -> np.ndarray:
    """(5832, role) tokens: each color as op1, in order, with its 27 partners."""
    if op not in OPS:
        raise unknown("op", op, OPS)
    number = OPS.index(op)
    if op == "mix":
        partners = np.nonzero((raw_levels()[number] % 1 == 0).all(-1))[1]
    else:
        partners = np.loadtxt(FIXTURES / "probe_partners.csv", int, delimiter=",").ravel()
    return nearest_lines(number, np.arange(N_COLORS).repeat(PARTNERS), partners)


@shared
def held_out_pairs() -> np.ndarray:
    """(3, op × 256) op numbers, op1 and op2 of the held-out pairs that accuracy is scored on."""
    return np.loadtxt(FIXTURES / "held_out_pairs.csv", int, delimiter=",").T


@shared
def held_out_lines() -> np.ndarray:
    """(op × 256, role) tokens of those pairs, op by op."""
    return nearest_lines(*held_out_pairs())


def answers(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (line, 8) tokens that stochastic rounding can give as each line's answer, and their probabilities."""
    op1, op2, _ = colors_of(lines)
    colors, q = answer_distribution(raw_levels()[(lines[:, [OP]] == OP_TOKENS).argmax(1), op1, op2])
    return COLOR_TOKENS[colors], q


def line_groups(lines: np.ndarray) -> dict[str, np.ndarray]:
    """Masks of the lines with two non-red operands, by their answer. Only the first kind earns labels."""
    op1, op2, answer = colors_of(lines)
    plain = NON_RED[op1] & NON_RED[op2]
    return {RED_ANSWER: plain & RED[answer], NON_RED_ANSWER: plain & NON_RED[answer]}


@shared
def all_pair_groups(op: str) -> dict[str, np.ndarray]:
    """The (line, role) tokens of each line group, over all of an op's pairs and not only its probe lines."""
    op1, op2 = np.nonzero(NON_RED[:, None] & NON_RED)
    lines = nearest_lines(OPS.index(op), op1, op2)
    return {group: lines[members] for group, members in line_groups(lines).items()}
