"""How a pass divides its lines, so that a chunk stays in cache and computes no more than it must."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import LINE
from op1lean_core.model.backend.kernels import VECTOR
from op1lean_core.model.backend.layouts import Layout, Long, Short

CHUNK_TOKENS = 4600
"""Few enough that a chunk's states stay in cache."""
_WORTH_SPLITTING = 1000


@dataclass(frozen=True)
class Chunk:
    """Some lines, laid out. Its methods go between the model's (..., token) and a caller's (line, position, ...)."""

    lines: np.ndarray
    layout: Layout
    reported: Tensor  # The token at each (line, reported position).
    wanted: Tensor | None  # Those tokens, once each, if they are few.
    among_wanted: Tensor

    def report(self, x: Tensor) -> Tensor:
        """(line, reported position, ...), from all the tokens or from the wanted ones."""
        at = self.among_wanted if self._narrowed(x) else self.reported
        by_token = x.movedim(-1, 0)
        if 2 * at.numel() > len(by_token) and x.ndim > 1:  # One transposition is faster than many strided reads.
            by_token = x.flatten(0, -2).T.contiguous().view(by_token.shape)
        return by_token.index_select(0, at.flatten()).unflatten(0, at.shape)

    def spread(self, by_position: Tensor, like: Tensor) -> Tensor:
        """From (..., position) to the tokens of a value."""
        by_token = self.layout.spread(torch.atleast_2d(by_position)).view(*by_position.shape[:-1], -1)
        return by_token[..., self.wanted] if self._narrowed(like) else by_token

    def put(self, x: Tensor, whole: np.ndarray) -> None:
        """Write a value into an array of all the lines. Like `take`, it is for the parts of `whole_lines`."""
        self._own(torch.from_numpy(whole)).copy_(self.layout.unpack(x))

    def take(self, whole: Tensor, x: Tensor) -> bool:
        """Write this chunk's part of such an array into a value, and say whether that changed it."""
        own, by_line = self._own(whole), self.layout.unpack(x)
        if changed := not by_line.equal(own):
            by_line.copy_(own)
        return changed

    def _own(self, whole: Tensor) -> Tensor:
        return whole[self.lines[0] : self.lines[-1] + 1].movedim((0, 1), (-2, -1))

    def _narrowed(self, x: Tensor) -> bool:
        return x.shape[-1] < len(self.layout.tokens)


@dataclass(frozen=True, eq=False)
class Part:
    """A chunk to be. It ends at `length`, and neighbours compute their first `shared` tokens once where they agree."""

    tokens: np.ndarray
    positions: np.ndarray
    newline_mask: bool
    lines: np.ndarray
    length: int
    shared: int = 0
    whole: bool = False

    def chunk(self) -> Chunk:
        ids, reported = self.tokens[self.lines, : self.length], self.positions[self.lines]
        chunk = _laid_out(ids.tobytes(), reported.tobytes(), len(ids), self.shared, self.newline_mask)
        return replace(chunk, lines=self.lines, wanted=None if self.whole else chunk.wanted)

    def split(self, count: int) -> list["Part"]:
        size = math.ceil(len(self.lines) / count)
        size += -size % VECTOR if size > 8 * VECTOR else 0
        return [replace(self, lines=lines) for lines in np.split(self.lines, range(size, len(self.lines), size))]


@lru_cache(maxsize=32)
def _laid_out(tokens: bytes, positions: bytes, lines: int, shared: int, newline_mask: bool) -> Chunk:
    """A table reads the same lines on every run, so the latest layouts are kept, by their content."""
    ids, places = (torch.frombuffer(bytearray(x), dtype=torch.int64).view(lines, -1) for x in (tokens, positions))
    layout = Short(ids, newline_mask, shared) if ids.shape[1] <= LINE else Long(ids, newline_mask)
    reported = layout.unpack(torch.arange(len(layout.tokens))).gather(1, places)
    wanted, among_wanted = reported.unique(return_inverse=True)
    few = len(wanted) < 0.75 * len(layout.tokens)
    return Chunk(np.arange(lines), layout, reported, wanted if few else None, among_wanted)


def whole_lines(tokens: np.ndarray, positions: np.ndarray, newline_mask: bool) -> list[Part]:
    """All of every line, in order."""
    everything = Part(tokens, positions, newline_mask, np.arange(len(tokens)), tokens.shape[1], whole=True)
    return everything.split(_count(tokens.size))


def room_for(tokens: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """An empty (line, position, *shape) array, in the order in memory that those parts' layouts have."""
    lines, length = tokens.shape
    if length <= LINE:
        return np.moveaxis(np.empty((*shape, length, lines), np.float32), (-1, -2), (0, 1))
    return np.moveaxis(np.empty((*shape, lines, length), np.float32), (-2, -1), (0, 1))


def least_work(tokens: np.ndarray, positions: np.ndarray, newline_mask: bool) -> list[Part]:
    """Attention is causal, so each line ends at its last reported position. The longest come first."""
    lengths, groups = positions.max(1) + 1, []
    for length in np.unique(lengths)[::-1].tolist():
        lines, shared, work = _sharing(tokens, np.flatnonzero(lengths == length), length)
        groups.append((Part(tokens, positions, newline_mask, lines, length, shared), work))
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
