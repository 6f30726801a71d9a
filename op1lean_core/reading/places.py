"""The positions, roles or slices that a caller names."""

import reprlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from op1lean_core.errors import InputError

Places = int | Iterable[int] | None
PlacesByLine = Places | Iterable[Iterable[int]]


def listed(places: Any) -> Any:
    """A copy that the caller can't change afterwards, from an array, a tensor or any other iterable."""
    if hasattr(places, "__array__"):
        return np.asarray(places).copy()
    if isinstance(places, Iterable) and not isinstance(places, str):
        return [listed(each) for each in places]
    return places


def chosen(kind: str, places: PlacesByLine, count: int, axes: int = 1) -> np.ndarray:
    """The indices that `places` names among so many: all of them for None, and from the end where negative."""
    if places is None:
        return np.arange(count)
    named = listed(places)
    with suppress(ValueError):  # Rows of different lengths, or none.
        indices = np.array(named, ndmin=1)
        if indices.dtype.kind in "iu" and indices.ndim <= axes and -count <= indices.min() <= indices.max() < count:
            return indices.astype(np.int64) % count
    given = reprlib.repr(named.tolist() if isinstance(named, np.ndarray) else named)
    rows = ", or a row of as many for each line" * (axes > 1)
    raise InputError(f"The {kind} must be one or more whole numbers from 0 to {count - 1}{rows}, not {given}.")


def chosen_by_line(kind: str, places: PlacesByLine, lines: int, length: int) -> np.ndarray:
    """(line or 1, place) indices, from a row for each line, or one for them all."""
    rows = np.atleast_2d(chosen(kind, places, length, axes=2))
    if len(rows) not in (1, lines):
        raise InputError(f"The {kind} have {len(rows)} rows for {lines} lines. Give a row for each line.")
    return rows
