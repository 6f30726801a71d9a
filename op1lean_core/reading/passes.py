"""A model's pass over many lines, with its edits. It gives the same values however often it is run."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch import Tensor

from op1lean_core.machine import check_memory
from op1lean_core.model.backend.chunks import Chunk, Part, least_work
from op1lean_core.model.backend.cores import on_every_core
from op1lean_core.model.ngpt import SITES, STATES, WIDTH, Model, Start
from op1lean_core.reading.edits import AtSite, Projection, project_

SHAPES = {STATES: (WIDTH,), **SITES}
Visitor = Callable[[Chunk, str, int, Tensor], None]
"""It gets a chunk's values at each site and block, or slice, after any edits there."""
Call = tuple[int, int]
"""The place of a user's function among the edits, and the block or slice that it is called at."""
_Changes = dict[Call, tuple[Chunk, Tensor] | None]
"""For one part: the value that each call left, and the chunk whose layout it has; or None if it changed nothing."""


class Pass:
    """`tokens` is (line, position), and `positions` has a row for each line, of those to report.

    A user's functions are called in the first run alone. What they changed is kept, and stands in for them afterwards.
    """

    def __init__(
        self,
        model: Model,
        tokens: np.ndarray,
        newline_mask: bool,
        edits: Sequence[AtSite | Projection],
        positions: np.ndarray,
    ) -> None:
        self.model, self.tokens, self.positions = model, tokens, positions
        self._at = {site: [each for each in enumerate(edits) if each[1].site == site] for site in SHAPES}
        self.functions = {place: edit for place, edit in enumerate(edits) if isinstance(edit, AtSite)}
        sizes = model.blocks + 1, tokens.shape[1]
        self._marks = {edit: edit.marks(*sizes) for edit in edits if isinstance(edit, Projection)}
        parts = least_work(tokens, positions, newline_mask, whole=bool(self.functions))
        self._changes: dict[Part, _Changes] = {part: {} for part in parts}
        self._arrays: dict[Call, np.ndarray] = {}  # Of all the lines, on their way to a function or back.
        self._last: dict[int, tuple[Chunk, Tensor]] = {}
        if self.functions:
            self._check_memory()

    def run(self, visit: Visitor, last_alone: bool = False) -> None:
        """With `last_alone`, the visitor needs only the last slice."""
        if self._last and last_alone:
            on_every_core(lambda last: visit(last[0], STATES, self.model.blocks, last[1]), [*self._last.values()])
            return
        walks = [self._walk(part, changes, visit) for part, changes in self._changes.items()]
        while call := on_every_core(lambda walk: next(walk, None), walks)[0]:
            place, number = call
            given = self._arrays.pop(call)
            self._arrays.clear()
            self._arrays[call] = self.functions[place].apply(given, number)
        self._arrays.clear()

    def _walk(self, part: Part, changes: _Changes, visit: Visitor, start: Start = None) -> Iterator[Call]:
        """One chunk through the model. It waits for the others at each call, since a function takes all the lines."""
        chunk = Chunk(part)
        for site, number, value in self.model.forward(chunk.layout, chunk.wanted, start):
            if site == STATES:
                h = value
            for place, edit in self._at[site]:
                if isinstance(edit, Projection):
                    if (marks := self._marks[edit][number]).any():
                        project_(value, chunk.spread(marks, value))
                    continue
                call, flat = (place, number), value.view(-1, value.shape[-1])
                if call not in changes:
                    room = np.empty((*self.tokens.shape, *SHAPES[site]), np.float32)
                    chunk.put(value, self._arrays.setdefault(call, room))
                    yield call
                    holder, changed = chunk.take(self._arrays[call])
                    changes[call] = None if changed.equal(flat) and holder is chunk else (holder, changed)
                if change := changes[call]:
                    holder, changed = change
                    if holder.part.shared < part.shared:  # Lines that open alike now differ, so begin the block anew.
                        yield from self._walk(holder.part, changes, visit, (number, holder.from_layout_of(chunk, h)))
                        return
                    flat.copy_(chunk.from_layout_of(holder, changed))
            visit(chunk, site, number, value)
        if self.functions:
            self._last[part.lines[0]] = chunk, value

    def _check_memory(self) -> None:
        sizes = [math.prod(SHAPES[edit.site]) for edit in self.functions.values()]
        kept, in_hand = (self.model.blocks + 1) * sum(sizes), 2 * max(sizes) + sum(map(math.prod, SHAPES.values()))
        advice = "It gets all the lines together, so read fewer at a time. project_out needs no such memory."
        check_memory(4 * self.tokens.size * (kept + in_hand), "An edit of your own on these lines", advice)
