"""Interventions on the states."""

from collections.abc import Callable, Iterable

import numpy as np

from op1lean_core.errors import InputError
from op1lean_core.model.ngpt import AXIS, SLICES

Edit = Callable[[np.ndarray, int], np.ndarray]
"""From all the lines' (line, position, feature) states at a slice, and its number, to the states that go on."""
Places = int | Iterable[int] | np.ndarray | None


def chosen(kind: str, places: Places, count: int) -> np.ndarray:
    """The indices that `places` names among so many: all of them for None, and from the end where negative."""
    if places is None:
        return np.arange(count)
    listed = np.array(list(places) if isinstance(places, Iterable) and not isinstance(places, str) else [places])
    if listed.dtype.kind not in "iu" or listed.ndim != 1 or ((listed < -count) | (listed >= count)).any():
        raise InputError(f"The {kind} must be one or more whole numbers from 0 to {count - 1}, not {listed.tolist()}.")
    return listed % count


def project_out(positions: Places = None, slices: Places = None) -> Edit:
    """An edit that takes e₁ out of the states at these positions and slices, or all, and restores unit length."""
    edited_slices = chosen("slices", slices, SLICES)
    positions = list(positions) if isinstance(positions, Iterable) else positions

    def edit(states: np.ndarray, number: int) -> np.ndarray:
        if number not in edited_slices:
            return states
        states = states.copy("K")
        for position in chosen("positions", positions, states.shape[1]):
            h = states[:, position]
            h[:, AXIS] = 0
            h /= np.sqrt(np.einsum("lf,lf->l", h, h)).clip(min=1e-12)[:, None]
        return states

    return edit


def apply(edits: Iterable[Edit], states: np.ndarray, number: int) -> np.ndarray:
    for edit in edits:
        result = np.asarray(edit(states, number))
        if result.shape != states.shape or not np.isfinite(result).all():
            name = getattr(edit, "__name__", repr(edit))
            raise InputError(f"The edit {name} must return finite states of shape {states.shape}, at slice {number}.")
        states = np.require(result, np.float32, "W")
    return states
