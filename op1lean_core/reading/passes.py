"""A model's pass over many lines, with its edits. It gives the same values however often it is run."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from op1lean_core.machine import check_memory
from op1lean_core.model.backend.chunks import Chunk, Part, least_work, room_for, whole_lines
from op1lean_core.model.backend.cores import on_every_core
from op1lean_core.model.ngpt import SITES, STATES, WIDTH, Model
from op1lean_core.reading.edits import AtSite, Projection, project_

SHAPES = {STATES: (WIDTH,), **SITES}
Visitor = Callable[[Chunk, str, int, Tensor], None]
"""It gets a chunk's values at each site and block, or slice, after any edits there."""


class _Pause(NamedTuple):
    """Where a chunk waits for the others, since a user's function takes all the lines together."""

    edit: AtSite
    number: int
    chunk: Chunk
    value: Tensor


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
        self.model, self.tokens, self.positions, self._edits = model, tokens, positions, edits
        self.functions = [edit for edit in edits if isinstance(edit, AtSite)]
        sizes = model.blocks + 1, tokens.shape[1]
        self._marks = {edit: edit.marks(*sizes) for edit in edits if isinstance(edit, Projection)}
        self._parts = (whole_lines if self.functions else least_work)(tokens, positions, newline_mask)
        self._changed: dict[tuple[Part, str, int], Tensor] = {}
        self._last: dict[Part, Tensor] = {}

    def run(self, visit: Visitor, last_alone: bool = False) -> None:
        """With `last_alone`, the visitor needs only the last slice."""
        if self.functions and not self._last:
            self._run_in_step(visit)
        elif self.functions and last_alone:
            on_every_core(lambda part: visit(part.chunk(), STATES, self.model.blocks, self._last[part]), self._parts)
        else:
            on_every_core(lambda part: next(self._walk(part, visit, calling=False), None), self._parts)

    def _walk(self, part: Part, visit: Visitor, calling: bool) -> Iterator[_Pause]:
        """One chunk through the model. It pauses at a user's function if that is to be called."""
        chunk = part.chunk()
        for site, number, value in self.model.forward(chunk.layout, chunk.wanted):
            if (changed := self._changed.get((part, site, number))) is not None:
                value.copy_(changed)
            for edit in self._edits if changed is None else ():
                if edit.site != site:
                    continue
                if isinstance(edit, Projection):
                    if (marks := self._marks[edit][number]).any():
                        project_(value, chunk.spread(marks, value))
                elif calling:
                    yield _Pause(edit, number, chunk, value)
                    if chunk.take(self._edited, value):
                        self._changed[part, site, number] = value
            visit(chunk, site, number, value)
        if calling:
            self._last[part] = value

    def _run_in_step(self, visit: Visitor) -> None:
        sizes = [math.prod(SHAPES[edit.site]) for edit in self.functions]
        kept, in_hand = (self.model.blocks + 1) * sum(sizes), 2 * max(sizes) + sum(map(math.prod, SHAPES.values()))
        advice = "It gets all the lines together, so read fewer at a time. project_out needs no such memory."
        check_memory(4 * self.tokens.size * (kept + in_hand), "An edit of your own on these lines", advice)

        walks = [self._walk(part, visit, calling=True) for part in self._parts]
        while pauses := list(filter(None, on_every_core(lambda walk: next(walk, None), walks))):
            self._edited = self._call(pauses)
        vars(self).pop("_edited")

    def _call(self, pauses: list[_Pause]) -> Tensor:
        """The function gets an array of its own, which nothing here writes to again."""
        edit, number = pauses[0].edit, pauses[0].number
        values = room_for(self.tokens, SHAPES[edit.site])
        on_every_core(lambda pause: pause.chunk.put(pause.value, values), pauses)
        return edit.apply(values, number)
