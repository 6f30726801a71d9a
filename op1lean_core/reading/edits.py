"""Interventions on the states, and at the sites inside a block."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from op1lean_core.errors import InputError
from op1lean_core.model.backend.kernels import inverse_length
from op1lean_core.model.ngpt import AXIS, SITES, STATES
from op1lean_core.reading.places import Places, chosen, listed

Function = Callable[[np.ndarray, int], np.ndarray | Tensor]
"""From all the lines' (line, position, ...) values, and their slice or block, to the values that go on."""


@dataclass(frozen=True, eq=False)
class AtSite:
    """A user's function, which needs all the lines' values together."""

    site: str
    function: Function

    def apply(self, values: np.ndarray, number: int) -> np.ndarray:
        result = self.function(values, number)
        array = result.detach().float().numpy(force=True) if isinstance(result, Tensor) else np.asarray(result)
        if array.shape == values.shape and array.dtype.kind in "fiub":
            with np.errstate(over="ignore"):
                array = array.astype(np.float32, order="C", copy=False)
            if np.isfinite(array).all():
                return array
        name = getattr(self.function, "__name__", repr(self.function))
        kind, where = ("states", "slice") if self.site == STATES else (f"{self.site} values", "block")
        raise InputError(f"The edit {name} must return finite {kind} of shape {values.shape}, at {where} {number}.")


@dataclass(frozen=True, eq=False)
class Projection:
    """An edit that treats each state by itself, so that a pass can apply it a chunk at a time."""

    positions: Places
    slices: Places
    site = STATES

    def marks(self, slices: int, length: int) -> Tensor:
        """Whether each (slice, position) is edited."""
        marks = np.zeros((slices, length), bool)
        marks[np.ix_(chosen("slices", self.slices, slices), chosen("positions", self.positions, length))] = True
        return torch.from_numpy(marks)

    def __call__(self, states: np.ndarray, number: int) -> np.ndarray:
        """For an edit of a user's that calls this one. It is not told the model's depth."""
        slices = np.array(number if self.slices is None else self.slices)
        if (slices < 0).any():
            raise InputError("Called by hand, project_out can't count slices from the end. Count them from 0.")
        states = np.array(states, np.float32)
        if number in slices:
            (marked,) = Projection(self.positions, None).marks(1, states.shape[1])
            project_(torch.from_numpy(states).movedim(-1, 0), marked)
        return states


def project_(h: Tensor, marked: Tensor) -> None:
    """Take e₁ out of (feature, ...) states, in place, where they are marked."""
    h[AXIS].masked_fill_(marked, 0)
    h.mul_(inverse_length(h, 0).where(marked, 1))


Edit = Function | AtSite
Edits = Edit | Iterable[Edit] | None


def project_out(positions: Places = None, slices: Places = None) -> Projection:
    """An edit that takes e₁ out of the states at these positions and slices, or all, and restores unit length."""
    return Projection(listed(positions), listed(slices))


def edit_at(site: str, function: Function) -> AtSite:
    """An edit inside each block: `function(values, block)` returns the values that go on."""
    check_site(site)
    if not callable(function) or isinstance(function, Projection):
        raise InputError(f"edit_at takes a site, and a function of its values and the block, not {function!r}.")
    return AtSite(site, function)


def check_site(site: object) -> None:
    if not isinstance(site, str) or site not in SITES:
        raise InputError(f"There is no site {site!r}. The sites are {', '.join(SITES)}.")


def in_order(edits: Edits) -> list[AtSite | Projection]:
    """A bare function is an edit of the states."""
    given = [] if edits is None else list(edits) if isinstance(edits, Iterable) else [edits]
    for edit in given:
        if not (callable(edit) or isinstance(edit, AtSite)):
            raise InputError(f"An edit is a function, or comes from edit_at or project_out, and {edit!r} is neither.")
    return [edit if isinstance(edit, AtSite | Projection) else AtSite(STATES, edit) for edit in given]
