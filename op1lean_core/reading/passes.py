"""One pass of a model over many lines, in batches that fit the cache, on every core."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import LINE
from op1lean_core.model.kernels import VECTOR
from op1lean_core.model.layouts import Layout, Long, Short
from op1lean_core.model.ngpt import BLOCKS, SLICES, WIDTH, Model
from op1lean_core.model.settings import plain_float32
from op1lean_core.reading.edits import Edit, apply

BATCH_TOKENS = 3200
"""Few enough that a batch's states stay in cache."""


class Visit(NamedTuple):
    """One batch at one slice."""

    lines: np.ndarray
    number: int
    h: Tensor
    """(feature, token) states."""
    layout: Layout
    reported: Tensor
    """Which of those tokens is at each (line, reported position)."""

    def report(self, x: Tensor) -> Tensor:
        """From (..., token) to (line, position, ...)."""
        return x.movedim(-1, 0).index_select(0, self.reported.flatten()).unflatten(0, self.reported.shape)


Visitor = Callable[[Visit], None]


@contextmanager
def _workers() -> Iterator[Callable[[Callable[[Any], None], Iterable[Any]], object]]:
    """A batch per core is faster than splitting each small operation between the cores."""
    threads = torch.get_num_threads()

    def use_one_thread() -> None:
        torch.get_num_threads()  # A thread's first call would otherwise come later, and reset its count.
        torch.set_num_threads(1)

    try:
        with plain_float32(), ThreadPoolExecutor(threads, initializer=use_one_thread) as pool:
            yield lambda work, items: list(pool.map(torch.inference_mode()(work), items))
    finally:
        torch.set_num_threads(threads)  # The workers' setting also became the default for new threads.


@dataclass(frozen=True)
class Pass:
    model: Model
    tokens: np.ndarray
    newline_mask: bool
    edits: Sequence[Edit]
    positions: np.ndarray

    def run(self, visit: Visitor) -> None:
        if self.edits:
            self._slice_by_slice(visit)
        else:
            self._batch_by_batch(visit)

    def _batch_by_batch(self, visit: Visitor) -> None:
        """Holds only the batches in hand. Lines are sorted, so that those with the same opening can share it."""
        order, shared, tokens = np.arange(len(self.tokens)), 0, self.tokens.size
        if self.tokens.shape[1] <= LINE:
            order = np.lexsort(self.tokens.T[::-1].astype(np.uint8))
            shared, tokens = _best_sharing(self.tokens[order])

        def read(lines: np.ndarray) -> None:
            layout, reported = self._layout(lines, shared)
            # No block reads the last one's states, so it need compute only those that are reported.
            few = reported.numel() < len(layout.tokens) / 2
            for number, h in enumerate(self.model.states(layout, reported.flatten() if few else None)):
                if few and number == BLOCKS:
                    reported = torch.arange(reported.numel()).view_as(reported)
                visit(Visit(lines, number, h, layout, reported))

        with _workers() as each:
            each(read, _batches(order, tokens))

    def _slice_by_slice(self, visit: Visitor) -> None:
        """Holds one slice of all the lines, so that an edit sees them together."""
        batches = _batches(np.arange(len(self.tokens)), self.tokens.size)
        states = np.empty((WIDTH, *self.tokens.T.shape), np.float32).T

        def advance(number: int, lines: np.ndarray) -> None:
            """Visit a slice as edited, and compute the next. Slice −1 is before the embedding."""
            layout, reported = self._layout(lines, 0)
            held = torch.from_numpy(states[lines[0] : lines[-1] + 1]).movedim(-1, 0)
            if number < 0:
                held.copy_(layout.unpack(self.model.embed(layout)))
                return
            visit(Visit(lines, number, h := layout.pack(held), layout, reported))
            if number < BLOCKS:
                held.copy_(layout.unpack(self.model.block(number, h, layout)))

        with _workers() as each:
            each(partial(advance, -1), batches)
            for number in range(SLICES):
                states[:] = apply(self.edits, states, number)
                each(partial(advance, number), batches)

    def _layout(self, lines: np.ndarray, shared: int) -> tuple[Layout, Tensor]:
        tokens = torch.from_numpy(self.tokens[lines])
        short = tokens.shape[1] <= LINE
        layout = Short(tokens, self.newline_mask, shared) if short else Long(tokens, self.newline_mask)
        return layout, layout.unpack(torch.arange(len(layout.tokens)))[:, torch.from_numpy(self.positions)]


def _best_sharing(lines: np.ndarray) -> tuple[int, int]:
    """For sorted lines, the length of opening that leaves the fewest tokens to compute, and how many that is."""
    count, length = lines.shape
    openings = 1 + np.logical_or.accumulate(lines[1:] != lines[:-1], 1).sum(0)
    tokens = [lines.size] + [openings[p - 1] * p + count * (length - p) for p in range(1, length)]
    return int(np.argmin(tokens)), min(tokens)


def _batches(lines: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Even batches. Their number doesn't depend on the machine, and is even so that two cores end together."""
    count = 1 if tokens < BATCH_TOKENS / 4 else 2 * math.ceil(tokens / BATCH_TOKENS / 2)
    size = math.ceil(len(lines) / count)
    size += -size % VECTOR if size > 2 * VECTOR else 0
    return np.split(lines, range(size, len(lines), size))
