"""How much of a labelled line's pull lands on op1, on whole lines and over the ways that a window shows one."""

import itertools

import numpy as np
import torch

from op1lean_core.anchor.crops import pulled_roles
from op1lean_core.anchor.labeller import label_chances
from op1lean_core.anchor.pull import softmin_weights
from op1lean_core.anchor.windows import Cropping
from op1lean_core.conditions import Condition
from op1lean_core.grammar.vocabulary import LINE, OP, OP1, ROLES
from op1lean_core.sharing import shared
from op1lean_core.torch_settings import one_thread


@shared
def crop_runs() -> tuple[np.ndarray, np.ndarray]:
    """The (run, place) mask of each run of a line's places that a window can show, and each run's frequency."""
    frequencies = Cropping().run_frequencies()
    visible = [[first <= place <= last for place in range(LINE)] for first, last in frequencies]
    return np.array(visible), np.array(list(frequencies.values()))


@one_thread()
def op1_shares(alpha: np.ndarray, lines: np.ndarray, condition: Condition) -> np.ndarray:
    """(whole or over crops, ..., line) shares, from the (..., line, role) α of (line, role) tokens."""
    by_place, frequencies = crop_runs()
    visible = by_place[:, condition.places]
    draws, chances = _draws(lines, condition)

    tensor = torch.tensor(alpha, device="cpu")
    shares, counted = np.zeros((*alpha.shape[:-1], len(visible))), np.zeros(len(visible))
    for run, seen in enumerate(visible):
        pulled, counts = pulled_roles(np.broadcast_to(seen, draws.shape), draws, condition)
        counted[run] = frequencies[run] * counts.any()
        if pulled[:, OP1].any():
            weights = softmin_weights(tensor, torch.from_numpy(pulled.any(0)), condition)
            chance_of_a_pull = chances @ pulled[:, OP1]
            shares[..., run] = weights[..., OP1].numpy() * chance_of_a_pull

    whole = shares[..., visible.all(1).argmax()]
    return np.stack([whole, shares @ counted / counted.sum()])


def _draws(lines: np.ndarray, condition: Condition) -> tuple[np.ndarray, np.ndarray]:
    """Each (draw, role) set of tokens that can label a line, and its (line, draw) chance given that one did.

    On a line that could never be labelled, the tokens that are keyed count as equally likely.
    """
    keyed = [ROLES.index(role) for role in condition.keyed] if condition.concept == "red" else [OP]
    draws = np.zeros((2 ** len(keyed) - 1, LINE), bool)
    draws[:, keyed] = list(itertools.product([False, True], repeat=len(keyed)))[1:]
    each = label_chances(lines, condition)[:, None].clip(min=1e-30)
    chances = np.where(draws, each, 1 - each).prod(-1)
    return draws, chances / chances.sum(1, keepdims=True)
