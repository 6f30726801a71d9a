"""The statistics that the source project gates a recipe on, each of one run."""

from itertools import permutations

import numpy as np
from scipy.special import softmax

from op1lean_core import (
    ANSWER,
    HSV,
    LABEL_CHANCE,
    NON_RED,
    OP2,
    OPS,
    RED,
    REDNESS,
    RGB,
    Run,
    colors_of,
    label_chances,
    nearest_lines,
    once,
    probe_lines,
    project_out,
    shared,
)
from op1lean_core.studies.report.common import op1_alpha, pearson

_ORDERED_OPS = OPS[-3:]
_FAR = 0.4
"""In the unit RGB cube."""


@shared
def likeness() -> np.ndarray:
    """By color, how like red it looks: its hue counts for more, the more vivid it is."""
    hue, saturation, value = HSV.T
    nearness = np.maximum(0, 1 - 4 * np.minimum(hue, 1 - hue))
    vividness = (saturation * value + 1) / 2
    return ((vividness * nearness + 1 - vividness) * saturation * value) ** 1.5


@shared
def removal_lines(op: str) -> np.ndarray:
    """(line, role) tokens whose answer needs red: some shuffle of the red operand's channels moves it far."""
    op1, op2, _ = colors_of(probe_lines(op))
    if op in _ORDERED_OPS:
        op1, op2 = np.r_[op1, op2], np.r_[op2, op1]
    has_red = RED[op1] | RED[op2]
    op1, op2 = op1[has_red], op2[has_red]
    first_is_redder = REDNESS[op1] >= REDNESS[op2]

    def answers(op1: np.ndarray, op2: np.ndarray) -> np.ndarray:
        return RGB[colors_of(nearest_lines(OPS.index(op), op1, op2))[2]]

    moves = []
    for order in permutations(range(3)):
        shuffled = (RGB[:, None, order] == RGB).all(-1).argmax(1)
        moved = answers(np.where(first_is_redder, shuffled[op1], op1), np.where(first_is_redder, op2, shuffled[op2]))
        moves.append(np.linalg.norm(moved - answers(op1, op2), axis=1))
    return nearest_lines(OPS.index(op), op1, op2)[np.max(moves, 0).round(9) >= _FAR]


def with_and_without(run: Run, lines: np.ndarray) -> np.ndarray:
    """(2, line) accuracy: intact, and with e₁ projected out at every position and slice."""
    return np.stack([run.exact_match(lines), run.exact_match(lines, project_out())])


@once
def kept_by_op(run: Run) -> dict[str, float]:
    """The share of the accuracy on each op's removal lines that is left without e₁."""
    by_op = [removal_lines(op) for op in OPS]
    parts = np.hsplit(with_and_without(run, np.vstack(by_op)), np.cumsum([len(lines) for lines in by_op[:-1]]))
    return {op: without.mean() / intact.mean() for op, (intact, without) in zip(OPS, parts, strict=True)}


@once
def selectivity(run: Run) -> float:
    lines = probe_lines("mix")
    op1, op2, _ = colors_of(lines)
    intact, without = with_and_without(run, lines[NON_RED[op1] & NON_RED[op2]]).mean(1)
    return intact - without


def grade(run: Run) -> float:
    return float(pearson(op1_alpha(run).mean(0), likeness()) ** 2)


@once
def margin_and_contrast(run: Run) -> tuple[float, float]:
    """Both read (slice, prompt role, line) α on mix's probe lines."""
    lines = probe_lines("mix")
    alpha = run.read_roles(lines, roles=range(ANSWER)).alpha.swapaxes(1, 2).copy()
    labelled = 1 - (1 - label_chances(lines, run.condition)).prod(1)
    margin = (np.average(alpha, -1, labelled) - alpha.mean(-1)).max(-1).mean()

    on_op2 = softmax(alpha[1:] / run.condition.tau, 1)[:, OP2].mean(0)
    p1, p2 = LABEL_CHANCE[colors_of(lines)[:2]]
    return margin, float(np.average(on_op2, 0, p2 * (1 - p1)) - np.average(on_op2, 0, p1 * (1 - p2)))
