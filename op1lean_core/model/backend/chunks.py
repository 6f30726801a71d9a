"""How a pass divides its lines, so that a chunk stays in cache and computes no more than it must."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import LINE
from op1lean_core.model.backend.kernels import VECTOR
from op1lean_core.model.backend.layouts import Layout, Long, Short

CHUNK_TOKENS = 4600
"""Few enough that a chunk's states stay in cache."""
_WORTH_SPLITTING = 1000
_COLLIDING = 256
"""Rows of a multiple of this many tokens compete for a few sets of the cache, and take up to half as long again."""


@dataclass(frozen=True, eq=False)
class Part:
    """A chunk to be. It ends at `length`, and neighbours compute their first `shared` tokens once where they agree."""

    tokens: np.ndarray
    positions: np.ndarray
    newline_mask: bool
    lines: np.ndarray
    length: int
    shared: int
    whole: bool

    def split(self, count: int) -> list["Part"]:
        size = math.ceil(len(self.lines) / count)
        size += -size % VECTOR if size > 8 * VECTOR else 0
        return [replace(self, lines=lines) for lines in np.split(self.lines, range(size, len(self.lines), size))]


class Chunk:
    """A part, laid out. Its methods go between the model's (..., token) and a caller's (line, position, ...)."""

    def __init__(self, part: Part) -> None:
        ids, positions = part.tokens[part.lines, : part.length], part.positions[part.lines]
        self.part, self.lines = part, part.lines
        self.layout, self._at = _laid_out(ids.tobytes(), positions.tobytes(), len(ids), part.shared, part.newline_mask)
        few = len(self._at.wanted) < 0.75 * len(self.layout.tokens)
        self.wanted = self._at.wanted if few and not part.whole else None

    def report(self, x: Tensor) -> Tensor:
        """(line, reported position, ...), from all the tokens or from the wanted ones."""
        return _by_line(x, self._at.among_wanted if self._narrowed(x) else self._at.reported)

    def spread(self, by_position: Tensor, like: Tensor) -> Tensor:
        """From (..., position) to the tokens of a value."""
        by_token = self.layout.spread(torch.atleast_2d(by_position)).view(*by_position.shape[:-1], -1)
        return by_token[..., self.wanted] if self._narrowed(like) else by_token

    def put(self, x: Tensor, whole: np.ndarray) -> None:
        """Write a value into a (line, position, ...) array of all the lines."""
        whole[self.lines] = _by_line(x, self._at.places).numpy()

    def take(self, whole: np.ndarray) -> tuple["Chunk", Tensor]:
        """A (feature, token) copy from such an array, and its chunk: this one, unless lines differ where it shares."""
        length, openings = self.part.length, np.s_[:, : self.part.shared]
        rows, own = whole.reshape(len(whole) * length, -1), length * self.lines[:, None] + np.arange(length)
        by_token = rows.take(own.take(self._at.origins), 0)
        if not np.array_equal(by_token.take(self._at.places[openings], 0), rows.take(own[openings], 0)):
            return Chunk(replace(self.part, shared=0)).take(whole)
        return self, torch.from_numpy(by_token).T

    def from_layout_of(self, other: "Chunk", x: Tensor) -> Tensor:
        """A value of a chunk of the same lines, in this one's layout."""
        return x if other.part.shared == self.part.shared else x[..., other._at.places.take(self._at.origins)]

    def _narrowed(self, x: Tensor) -> bool:
        return x.shape[-1] < len(self.layout.tokens)


def _by_line(x: Tensor, at: Tensor) -> Tensor:
    by_token = x.movedim(-1, 0)
    if 2 * at.numel() > len(by_token) and x.ndim > 1:  # One transposition is faster than many strided reads.
        by_token = x.flatten(0, -2).T.contiguous().view(by_token.shape)
    return by_token.index_select(0, at.flatten()).unflatten(0, at.shape)


class _Indices(NamedTuple):
    origins: Tensor  # For each token, a (line, position) at which it stands, as one number.
    places: Tensor  # The token at each (line, position).
    reported: Tensor  # The token at each (line, reported position).
    wanted: Tensor  # Those tokens, once each.
    among_wanted: Tensor


@lru_cache(maxsize=32)
def _laid_out(tokens: bytes, positions: bytes, lines: int, shared: int, newline_mask: bool) -> tuple[Layout, _Indices]:
    """A table reads the same lines on every run, so the latest layouts are kept, by their content."""
    ids, at = (torch.frombuffer(bytearray(x), dtype=torch.int64).view(lines, -1) for x in (tokens, positions))
    short = ids.shape[1] <= LINE
    for spare_lines in 0, VECTOR if short else 1:
        padded = torch.arange(lines + spare_lines).clamp(max=lines - 1)
        layout = Short(ids[padded], newline_mask, shared) if short else Long(ids[padded], newline_mask)
        if len(layout.tokens) % _COLLIDING:
            break
    origins = layout.pack(torch.arange(ids.numel()).view_as(ids)[padded])
    places = layout.unpack(torch.arange(len(layout.tokens)))[:lines]
    reported = places.gather(1, at)
    return layout, _Indices(origins, places, reported, *reported.unique(return_inverse=True))


def least_work(tokens: np.ndarray, positions: np.ndarray, newline_mask: bool, whole: bool) -> list[Part]:
    """The longest lines come first. Unless they are needed whole, each ends at its last reported position."""
    lengths, groups = np.full(len(tokens), tokens.shape[1]) if whole else positions.max(1) + 1, []
    for length in np.unique(lengths)[::-1].tolist():
        lines, shared, work = _sharing(tokens, np.flatnonzero(lengths == length), length)
        groups.append((Part(tokens, positions, newline_mask, lines, length, shared, whole), work))
    total = sum(work for _, work in groups)
    return [part for group, work in groups for part in group.split(math.ceil(_count(total) * work / total))]


def _sharing(tokens: np.ndarray, lines: np.ndarray, length: int) -> tuple[np.ndarray, int, int]:
    """The lines, sorted; the length of opening that leaves the fewest tokens to compute; and how many that is."""
    if length > LINE:
        return lines, 0, len(lines) * length
    lines = lines[np.lexsort(tokens[lines, :length].T[::-1].astype(np.uint8))]
    ids = tokens[lines, :length]
    openings = 1 + np.logical_or.accumulate(ids[1:] != ids[:-1], 1).sum(0)
    work = [ids.size] + [openings[p - 1] * p + len(ids) * (length - p) for p in range(1, length)]
    return lines, int(np.argmin(work)), min(work)


def _count(work: int) -> int:
    """How many chunks to make. It doesn't depend on the machine, and is even so that two cores end together."""
    return 1 if work < _WORTH_SPLITTING else 2 * math.ceil(work / CHUNK_TOKENS / 2)
