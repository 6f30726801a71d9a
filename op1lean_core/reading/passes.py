"""One pass of a model over many lines, in batches, on every core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from op1lean_core.model.layouts import Layout
from op1lean_core.model.ngpt import AXIS, BLOCKS, SLICES, WIDTH, Model, unit
from op1lean_core.reading.batches import Batch, least_work, whole_lines
from op1lean_core.reading.cores import on_every_core
from op1lean_core.reading.edits import Edit, Projection, apply


class Visit(NamedTuple):
    """One batch at one slice."""

    lines: np.ndarray
    number: int
    h: Tensor
    """(feature, token) states."""
    alpha: Tensor
    layout: Layout
    reported: Tensor
    """Which of those tokens is at each (line, reported position)."""

    def report(self, x: Tensor) -> Tensor:
        """From (..., token) to (line, position, ...)."""
        return x.movedim(-1, 0).index_select(0, self.reported.flatten()).unflatten(0, self.reported.shape)


Visitor = Callable[[Visit], None]


@dataclass(frozen=True)
class Pass:
    """`tokens` is (line, position), and `positions` has a row for each line, of those to report."""

    model: Model
    tokens: np.ndarray
    newline_mask: bool
    edits: Sequence[Edit]
    positions: np.ndarray

    def run(self, visit: Visitor) -> None:
        projections = [edit for edit in self.edits if isinstance(edit, Projection)]
        if len(projections) < len(self.edits):
            self._slice_by_slice(visit)
        else:
            self._batch_by_batch(visit, projections)

    def _batch_by_batch(self, visit: Visitor, projections: list[Projection]) -> None:
        """Holds only the batches in hand."""
        marks = [(projection, projection.marks(self.tokens.shape[1])[None]) for projection in projections]

        def read(batch: Batch) -> None:
            layout, reported, distinct, among_distinct = batch.lay_out(self.tokens, self.positions, self.newline_mask)
            h, kept = self.model.embed(layout), None
            for number in range(SLICES):
                for projection, by_position in marks:
                    marked = layout.spread(by_position)[0]
                    projection.edit_(h, number, marked if kept is None else marked[kept])
                visit(Visit(batch.lines, number, h, h[AXIS], layout, reported))
                # No block reads the last one's states, so it need compute only those that are reported.
                if number == BLOCKS - 1 and len(distinct) < 0.75 * len(layout.tokens):
                    kept, reported = distinct, among_distinct
                if number < BLOCKS:
                    h = self.model.block(number, h, layout, kept)

        on_every_core(read, least_work(self.tokens, self.positions))

    def _slice_by_slice(self, visit: Visitor) -> None:
        """Holds one slice of all the lines, so that an edit sees them together."""
        batches = whole_lines(self.tokens)
        states = np.empty((WIDTH, *self.tokens.T.shape), np.float32).T

        def advance(number: int, batch: Batch) -> None:
            """Visit a slice as edited, and compute the next. Slice −1 is before the embedding."""
            layout, reported, *_ = batch.lay_out(self.tokens, self.positions, self.newline_mask)
            held = torch.from_numpy(states[batch.lines[0] : batch.lines[-1] + 1]).movedim(-1, 0)
            if number < 0:
                held.copy_(layout.unpack(self.model.embed(layout)))
                return
            h = layout.pack(held)
            visit(Visit(batch.lines, number, h, unit(h)[AXIS], layout, reported))  # An edit may change h's length.
            if number < BLOCKS:
                held.copy_(layout.unpack(self.model.block(number, h, layout)))

        on_every_core(partial(advance, -1), batches)
        for number in range(SLICES):
            states[:] = apply(self.edits, states, number)
            on_every_core(partial(advance, number), batches)
