"""The positions, roles or slices that a caller names."""

from collections.abc import Iterable

import numpy as np

from op1lean_core.errors import InputError

Places = int | Iterable[int] | np.ndarray | None


def chosen(kind: str, places: Places, count: int) -> np.ndarray:
    """The indices that `places` names among so many: all of them for None, and from the end where negative."""
    if places is None:
        return np.arange(count)
    listed = np.array(list(places) if isinstance(places, Iterable) and not isinstance(places, str) else [places])
    if listed.dtype.kind not in "iu" or listed.ndim != 1 or ((listed < -count) | (listed >= count)).any():
        raise InputError(f"The {kind} must be one or more whole numbers from 0 to {count - 1}, not {listed.tolist()}.")
    return listed.astype(np.int64) % count


def chosen_by_line(kind: str, places: Places, lines: int, length: int) -> np.ndarray:
    """(line or 1, place) indices. A two-dimensional array has a row for each line, or one row for them all."""
    if not isinstance(places, np.ndarray) or places.ndim != 2:
        return chosen(kind, places, length)[None]
    if len(places) not in (1, lines):
        raise InputError(f"The {kind} have {len(places)} rows for {lines} lines. Give a row for each line.")
    named, order = np.unique(places, return_inverse=True)
    return chosen(kind, named, length)[order].reshape(places.shape)
