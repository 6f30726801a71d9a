"""What a model makes of some lines, as NumPy arrays."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import COLOR_TOKENS, SYNTAX_TOKENS, TABLE_ROWS
from op1lean_core.machine import check_memory
from op1lean_core.model.backend.chunks import Chunk
from op1lean_core.model.backend.kernels import inverse_length, log_sum_exp, product
from op1lean_core.model.ngpt import AXIS, HEADS, SITES, STATES, WIDTH, Model
from op1lean_core.reading.edits import check_site
from op1lean_core.reading.passes import Pass
from op1lean_core.sharing import read_only

Measure = Callable[[Chunk, int, Tensor], Tensor]
"""From a chunk's values at one block or slice, to (line, position, ...)."""


def _as_it_is(chunk: Chunk, number: int, value: Tensor) -> Tensor:
    return chunk.report(value)


class Reading:
    """A user's edits have run by the time that this exists. Each array is computed when it is first asked for."""

    def __init__(self, over: Pass) -> None:
        self._pass, self._model = over, over.model
        self._blocks, self._last = range(over.model.blocks), [over.model.blocks]
        self._alpha: np.ndarray | None = None
        self._sites: dict[str, np.ndarray] = {}
        if over.functions:
            _ = self.alpha

    @property
    def alpha(self) -> np.ndarray:
        """(slice, line, position): each state's cosine with e₁."""
        if self._alpha is None:
            self._collect(STATES, (), ())
        assert self._alpha is not None
        return self._alpha

    @cached_property
    def states(self) -> np.ndarray:
        """(slice, line, position, feature), after any edits."""
        return self._collect(STATES, [*self._blocks, *self._last], (WIDTH,))

    def __getitem__(self, site: str) -> np.ndarray:
        """(block, line, position, ...) values at a site, after any edits."""
        check_site(site)
        if site not in self._sites:
            self._sites[site] = self._collect(site, self._blocks, SITES[site])
        return self._sites[site]

    @cached_property
    def logits(self) -> np.ndarray:
        """(line, position, token), over all 256 rows of the readout."""
        return self._collect(STATES, self._last, (TABLE_ROWS,), self._logits)[0]

    def chances(self, words: np.ndarray) -> np.ndarray:
        """(line, position, choice): the probability that each of a line's (line, choice) tokens comes next."""

        def chances(chunk: Chunk, number: int, h: Tensor) -> Tensor:
            choices = torch.from_numpy(words[chunk.lines, None])
            return self._logits(chunk, number, h).softmax(-1).take_along_dim(choices, -1)

        return self._collect(STATES, self._last, words.shape[1:], chances)[0]

    @cached_property
    def attention(self) -> np.ndarray:
        """(block, line, head, query, key) weights. The keys are all the positions, in the order that they were read."""
        length = self._pass.tokens.shape[1]

        def weights(chunk: Chunk, block: int, h: Tensor) -> Tensor:
            # Attending to values that mark their own position gives each position's weight.
            marks = chunk.spread(torch.eye(length), h).expand(HEADS, -1, -1)
            return chunk.report(self._model.attend(block, h, chunk.layout, marks))

        return self._collect(STATES, self._blocks, (HEADS, length), weights).swapaxes(2, 3)

    @property
    def log_odds(self) -> np.ndarray:
        """(line, position) log-odds, in nats, that a syntax word and not a color comes next."""
        return self._odds[..., 0]

    @property
    def contribution(self) -> np.ndarray:
        """(line, position): how far those log-odds fall when the e₁ term is taken out of every logit."""
        return self._odds[..., 1]

    @cached_property
    def _odds(self) -> np.ndarray:
        odds = self._collect(STATES, self._last, (2,), lambda chunk, _, h: chunk.report(syntax_odds(self._model, h)))
        return read_only(odds[0].astype(float))

    def _logits(self, chunk: Chunk, number: int, h: Tensor) -> Tensor:
        states = chunk.report(h)
        return self._model.logits(states.flatten(0, 1).T).unflatten(0, states.shape[:2])

    def _collect(
        self, site: str, numbers: Sequence[int], shape: tuple[int, ...], measure: Measure = _as_it_is
    ) -> np.ndarray:
        """(block or slice, line, position, *shape) measurements. α comes free with the first pass, and is kept."""
        size, first = self._pass.positions.shape, self._alpha is None
        advice = "Narrow it with `positions`, or read fewer lines at a time."
        check_memory(4 * math.prod([len(numbers), *size, *shape]), "That array", advice)
        found = np.empty((len(numbers), *size, *shape), np.float32)
        alpha = np.empty(((self._model.blocks + 1) * first, *size))

        def visit(chunk: Chunk, at: str, number: int, value: Tensor) -> None:
            if at == STATES and first:
                # A user's edit may leave a state off the unit sphere.
                cosine = value[AXIS] * inverse_length(value, 0)[0] if self._pass.functions else value[AXIS]
                alpha[number, chunk.lines] = chunk.report(cosine).numpy()
            if at == site and number in numbers:
                found[numbers.index(number), chunk.lines] = measure(chunk, number, value).numpy()

        self._pass.run(visit, last_alone=numbers == self._last)
        if first:
            self._alpha = read_only(alpha)
        return read_only(found)


def syntax_odds(model: Model, h: Tensor) -> Tensor:
    """(2, token): the syntax-against-color log-odds of (feature, token) states, and e₁'s contribution to them."""
    sums = []
    for words in SYNTAX_TOKENS, COLOR_TOKENS:
        rows = model.s_z * model.readout[words.tolist()]
        logits = product(rows, h, model.products)
        whole = log_sum_exp(logits)
        without = log_sum_exp(logits.addcmul_(rows[:, AXIS, None], h[AXIS], value=-1))
        sums.append(torch.stack([whole, whole - without]))
    return sums[0] - sums[1]
