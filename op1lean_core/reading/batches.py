"""How a pass divides its lines, so that a batch stays in cache and computes no more than it must."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import LINE
from op1lean_core.model.kernels import VECTOR
from op1lean_core.model.layouts import Layout, Long, Short

BATCH_TOKENS = 4600
"""Few enough that a batch's states stay in cache."""
_WORTH_SPLITTING = 1000


class Laid(NamedTuple):
    """`reported` is the layout's token at each (line, reported position). It equals `distinct[among_distinct]`."""

    layout: Layout
    reported: Tensor
    distinct: Tensor
    among_distinct: Tensor


class Batch(NamedTuple):
    """These lines, as far as `length`. Neighbours compute their first `shared` tokens once where they agree."""

    lines: np.ndarray
    length: int
    shared: int = 0

    def lay_out(self, tokens: np.ndarray, positions: np.ndarray, newline_mask: bool) -> Laid:
        ids, reported = tokens[self.lines, : self.length], positions[self.lines]
        return _laid_out(ids.tobytes(), reported.tobytes(), len(ids), self.shared, newline_mask)


@lru_cache(maxsize=32)
def _laid_out(tokens: bytes, positions: bytes, lines: int, shared: int, newline_mask: bool) -> Laid:
    """A table reads the same lines on every run, so the latest layouts are kept, by their content."""
    ids, places = (torch.frombuffer(bytearray(x), dtype=torch.int64).view(lines, -1) for x in (tokens, positions))
    layout = Short(ids, newline_mask, shared) if ids.shape[1] <= LINE else Long(ids, newline_mask)
    reported = layout.unpack(torch.arange(len(layout.tokens))).gather(1, places)
    return Laid(layout, reported, *reported.unique(return_inverse=True))


def whole_lines(tokens: np.ndarray) -> list[Batch]:
    """All of every line, in order."""
    lines, length = np.arange(len(tokens)), tokens.shape[1]
    return [Batch(part, length) for part in _split(lines, _count(tokens.size))]


def least_work(tokens: np.ndarray, positions: np.ndarray) -> list[Batch]:
    """Attention is causal, so each line ends at its last reported position. The longest come first."""
    lengths, groups = positions.max(1) + 1, []
    for length in np.unique(lengths)[::-1].tolist():
        groups.append(_sharing(tokens, np.flatnonzero(lengths == length), length))
    total = sum(work for _, work in groups)
    return [
        group._replace(lines=part)
        for group, work in groups
        for part in _split(group.lines, math.ceil(_count(total) * work / total))
    ]


def _sharing(tokens: np.ndarray, lines: np.ndarray, length: int) -> tuple[Batch, int]:
    """The lines, sorted and with the opening that leaves the fewest tokens to compute, and how many that is."""
    if length > LINE:
        return Batch(lines, length), len(lines) * length
    lines = lines[np.lexsort(tokens[lines, :length].T[::-1].astype(np.uint8))]
    ids = tokens[lines, :length]
    openings = 1 + np.logical_or.accumulate(ids[1:] != ids[:-1], 1).sum(0)
    work = [ids.size] + [openings[p - 1] * p + len(ids) * (length - p) for p in range(1, length)]
    return Batch(lines, length, int(np.argmin(work))), min(work)


def _count(work: int) -> int:
    """How many batches to make. It doesn't depend on the machine, and is even so that two cores end together."""
    return 1 if work < _WORTH_SPLITTING else 2 * math.ceil(work / BATCH_TOKENS / 2)


def _split(lines: np.ndarray, count: int) -> list[np.ndarray]:
    size = math.ceil(len(lines) / count)
    size += -size % VECTOR if size > 8 * VECTOR else 0
    return np.split(lines, range(size, len(lines), size))
