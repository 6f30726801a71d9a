"""The stream of batches, drawn in the source project's order so that a seed gives the source's windows and labels."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from op1lean_core.anchor.crops import pulled_roles
from op1lean_core.anchor.labeller import draw_labels
from op1lean_core.anchor.windows import Cropping
from op1lean_core.conditions import EPOCH, Condition
from op1lean_core.grammar.corpus import TRAINING_TOKENS, VALIDATION_TOKENS, corpus

WINDOWS = 64


@dataclass(frozen=True)
class Batch:
    """(window, position) tokens, and a row for each labelled line that counts in the anchor term."""

    inputs: np.ndarray
    targets: np.ndarray
    window: np.ndarray  # (line,)
    positions: np.ndarray  # (line, role)
    pulled: np.ndarray  # (line, role)
    whole: np.ndarray  # (line,): all six roles are visible
    lines: np.ndarray  # (line, role) corpus tokens
    drew: np.ndarray  # (line, role): the tokens that drew the label


def batches(condition: Condition, model_seed: int) -> Iterator[Batch]:
    rng, cropping = np.random.default_rng(model_seed), Cropping()
    stream = condition.lay_out(corpus()).ravel()
    for step in itertools.count(1):
        windows = cropping.draw(rng, TRAINING_TOKENS, WINDOWS)
        numbers, positions, visible = windows.lines()
        positions, visible = positions[..., condition.places], visible[..., condition.places]
        lines = corpus()[numbers]
        drew = draw_labels(rng, lines, condition)
        pulled, counts = pulled_roles(visible, drew, condition)
        at = np.nonzero(drew.any(-1) & counts)
        inputs, targets = windows.tokens(stream)
        whole = np.all(visible[at], axis=1)
        yield Batch(inputs, targets, at[0], positions[at], pulled[at], whole, lines[at], drew[at])
        if step % EPOCH == 0:
            # The source scores a validation batch here. Only its draws matter to what follows.
            cropping.draw(rng, VALIDATION_TOKENS, WINDOWS)
