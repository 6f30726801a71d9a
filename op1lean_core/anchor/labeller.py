"""Which lines are labelled with the concept, and how exposed each color is."""

import numpy as np

from op1lean_core.conditions import Condition
from op1lean_core.grammar.colors import REDNESS
from op1lean_core.grammar.ops import answer_distribution, raw_levels
from op1lean_core.grammar.vocabulary import ANSWER, FIRST_COLOR, OP, OP1, OP2, ROLES, WORDS
from op1lean_core.sharing import read_only, shared

LABEL_CHANCE = read_only(0.04 * REDNESS**8)
"""Per color, the chance that a keyed slot holding it draws a label on one visit."""
OP_LABEL_CHANCE = 0.02


def label_chances(lines: np.ndarray, condition: Condition) -> np.ndarray:
    """The chance that each of (..., role) tokens draws a label on one visit."""
    chances = np.zeros(lines.shape)
    if condition.concept == "red":
        keyed = [ROLES.index(role) for role in condition.keyed]
        chances[..., keyed] = LABEL_CHANCE[lines[..., keyed] - FIRST_COLOR]
    else:
        chances[..., OP] = OP_LABEL_CHANCE * (lines[..., OP] == WORDS.index(condition.concept))
    return chances


def draw_labels(rng: np.random.Generator, lines: np.ndarray, condition: Condition) -> np.ndarray:
    """Whether each of (..., role) tokens drew a label. The draws are the source project's, in its order."""
    shape, uniform = lines.shape[:-1], np.ones(lines.shape)
    if condition.concept == "red":
        uniform[..., [OP1, OP2]] = rng.random((*shape, 2))
        if "answer" in condition.keyed:
            uniform[..., ANSWER] = rng.random(shape)
    else:
        uniform[..., OP] = rng.random(shape)
    return uniform < label_chances(lines, condition)


@shared
def exposure() -> dict[str, np.ndarray]:
    """By route, the (op, color) chance that a line with that color as op1 is labelled, over all partners."""
    op1, op2 = LABEL_CHANCE[:, None], LABEL_CHANCE[None, :]
    answer = np.stack([(LABEL_CHANCE[colors] * q).sum(-1) for colors, q in map(answer_distribution, raw_levels())])
    routes = {"self": op1, "op2": (1 - op1) * op2, "answer": (1 - op1) * (1 - op2) * answer}
    return {route: np.broadcast_to(chance, answer.shape).mean(-1) for route, chance in routes.items()}
