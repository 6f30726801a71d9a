"""Interventions on the states."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from op1lean_core.errors import InputError
from op1lean_core.model.kernels import inverse_length
from op1lean_core.model.ngpt import AXIS, SLICES
from op1lean_core.reading.places import Places, chosen

Edit = Callable[[np.ndarray, int], np.ndarray]
"""From all the lines' (line, position, feature) states at a slice, and its number, to the states that go on."""


@dataclass(frozen=True, eq=False)
class Projection:
    """An edit that treats each state by itself, so that a pass can apply it a batch at a time."""

    positions: Places
    slices: np.ndarray

    def marks(self, length: int) -> Tensor:
        """Whether each of so many positions is edited."""
        return torch.from_numpy(np.isin(np.arange(length), chosen("positions", self.positions, length)))

    def edit_(self, h: Tensor, number: int, marked: Tensor) -> None:
        """Edit a slice's (feature, ...) states in place, where they are marked."""
        if number in self.slices:
            h[AXIS].masked_fill_(marked, 0)
            h.mul_(inverse_length(h, 0).where(marked, 1))

    def __call__(self, states: np.ndarray, number: int) -> np.ndarray:
        states = states.copy("K")
        self.edit_(torch.from_numpy(states).movedim(-1, 0), number, self.marks(states.shape[1]))
        return states


def project_out(positions: Places = None, slices: Places = None) -> Edit:
    """An edit that takes e₁ out of the states at these positions and slices, or all, and restores unit length."""
    positions = list(positions) if isinstance(positions, Iterable) else positions
    return Projection(positions, chosen("slices", slices, SLICES))


def apply(edits: Iterable[Edit], states: np.ndarray, number: int) -> np.ndarray:
    for edit in edits:
        result = np.asarray(edit(states, number))
        if result.shape != states.shape or not np.isfinite(result).all():
            name = getattr(edit, "__name__", repr(edit))
            raise InputError(f"The edit {name} must return finite states of shape {states.shape}, at slice {number}.")
        states = np.require(result, np.float32, "W")
    return states
