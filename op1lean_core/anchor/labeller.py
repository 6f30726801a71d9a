"""Which lines are labelled red, which of their positions are pulled, and how exposed each color is."""

from functools import cache

import numpy as np

from op1lean_core.conditions import Condition
from op1lean_core.grammar.colors import REDNESS
from op1lean_core.grammar.ops import answer_distribution, raw_levels
from op1lean_core.grammar.vocabulary import ANSWER, COLOR_ROLES, FIRST_COLOR, ROLES

LABEL_CHANCE = 0.04 * REDNESS**8
"""Per color, the chance that a keyed slot holding it draws a label on one visit."""


def draw_labels(rng: np.random.Generator, lines: np.ndarray, condition: Condition) -> np.ndarray:
    """Whether op1, op2 and the answer drew a label: (..., 3), for (..., role) tokens."""
    shape = lines.shape[:-1]
    operands = rng.random((*shape, 2))
    answer = rng.random((*shape, 1)) if "answer" in condition.keyed else np.ones((*shape, 1))
    keyed = np.array([ROLES[role] in condition.keyed for role in COLOR_ROLES])
    return keyed & (np.concatenate([operands, answer], -1) < LABEL_CHANCE[lines[..., COLOR_ROLES] - FIRST_COLOR])


def pulled_roles(visible: np.ndarray, condition: Condition) -> tuple[np.ndarray, np.ndarray]:
    """For labelled lines with these (..., role) visible: the roles pulled, and whether each line counts.

    A line counts in the anchor term's mean if it shows a role of the span, even where `skip_cut` drops its pull.
    """
    pulled = visible & condition.span_mask
    counts = pulled.any(-1)
    if condition.skip_cut:
        pulled = pulled & visible[..., ANSWER:].any(-1, keepdims=True)
    return pulled, counts


@cache
def exposure() -> dict[str, np.ndarray]:
    """By route, the (op, color) chance that a line with that color as op1 is labelled, over all partners."""
    op1, op2 = LABEL_CHANCE[:, None], LABEL_CHANCE[None, :]
    answer = np.stack([(LABEL_CHANCE[colors] * q).sum(-1) for colors, q in map(answer_distribution, raw_levels())])
    routes = {"self": op1, "op2": (1 - op1) * op2, "answer": (1 - op1) * (1 - op2) * answer}
    return {route: np.broadcast_to(chance, answer.shape).mean(-1) for route, chance in routes.items()}
