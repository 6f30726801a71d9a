"""What a model makes of some lines, as NumPy arrays that are computed when they are first asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import COLOR_TOKENS, SYNTAX_TOKENS, TABLE_ROWS
from op1lean_core.model.layouts import Layout
from op1lean_core.model.ngpt import AXIS, BLOCKS, HEADS, SLICES, WIDTH, Model
from op1lean_core.model.kernels import product
from op1lean_core.reading.edits import Places, chosen
from op1lean_core.reading.passes import Pass


class Reading:
    """Each array costs one pass over the lines, and only it is kept. `positions` are those that it reports."""

    def __init__(self, over: Pass, positions: Places = None) -> None:
        self._pass, self._model, self._length = over, over.model, over.tokens.shape[1]
        self._positions = chosen("positions", positions, self._length)
        self._alpha: np.ndarray | None = None

    @property
    def alpha(self) -> np.ndarray:
        """(slice, line, position): each state's cosine with e₁."""
        if self._alpha is None:
            self._collect((), (), lambda number, h, layout: h)
        assert self._alpha is not None
        return self._alpha

    @cached_property
    def states(self) -> np.ndarray:
        """(slice, line, position, feature), after any edits."""
        return self._collect(range(SLICES), (WIDTH,), lambda number, h, layout: self._reported(h, layout))

    @cached_property
    def logits(self) -> np.ndarray:
        """(line, position, token), over all 256 rows of the readout."""

        def logits(number: int, h: Tensor, layout: Layout) -> Tensor:
            h = self._reported(h, layout)
            return self._model.logits(h.flatten(0, 1).T).unflatten(0, h.shape[:2])

        return self._collect([BLOCKS], (TABLE_ROWS,), logits)[0]

    @cached_property
    def attention(self) -> np.ndarray:
        """(block, line, head, query, key) weights. The keys are all the positions, in the order that they were read."""

        def weights(block: int, h: Tensor, layout: Layout) -> Tensor:
            # Attending to values that mark their own position gives each position's weight.
            marks = layout.spread(torch.eye(self._length)).expand(HEADS, -1, -1)
            return self._reported(self._model.attend(block, h, layout, marks), layout)

        return self._collect(range(BLOCKS), (HEADS, self._length), weights).swapaxes(2, 3)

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
        def odds(number: int, h: Tensor, layout: Layout) -> Tensor:
            return self._reported(syntax_odds(self._model, h), layout)

        return self._collect([BLOCKS], (2,), odds, np.float64)[0]

    def _reported(self, x: Tensor, layout: Layout) -> Tensor:
        """From (..., token) to (line, position, ...)."""
        return layout.unpack(x)[..., torch.from_numpy(self._positions)].movedim((-2, -1), (0, 1))

    def _collect(
        self,
        slices: Sequence[int],
        shape: tuple[int, ...],
        measure: Callable[[int, Tensor, Layout], Tensor],
        kind: type = np.float32,
    ) -> np.ndarray:
        """(slice, line, position, *shape) measurements. α comes free with any pass, so it is kept too."""
        size = len(self._pass.tokens), len(self._positions)
        alpha, found = np.empty((SLICES, *size)), np.empty((len(slices), *size, *shape), kind)

        def visit(lines: np.ndarray, number: int, h: Tensor, layout: Layout) -> None:
            # An edit may leave a state off the sphere.
            cosine = h[AXIS] / h.square().sum(0).sqrt().clamp_min(1e-12) if self._pass.edits else h[AXIS]
            alpha[number, lines] = layout.unpack(cosine).numpy()[:, self._positions]
            if number in slices:
                found[slices.index(number), lines] = measure(number, h, layout).numpy()

        self._pass.run(visit)
        alpha.flags.writeable = found.flags.writeable = False
        self._alpha = alpha
        return found


def syntax_odds(model: Model, h: Tensor) -> Tensor:
    """(2, token): the syntax-against-color log-odds of (feature, token) states, and e₁'s contribution to them."""
    sums = []
    for words in SYNTAX_TOKENS, COLOR_TOKENS:
        rows = model.s_z * model.readout[words]
        logits = product(h.T, rows.T, model.products)
        whole = _log_sum_exp(logits)
        sums.append(torch.stack([whole, whole - _log_sum_exp(logits.addr_(h[AXIS], rows[:, AXIS], alpha=-1))]))
    return sums[0] - sums[1]


def _log_sum_exp(x: Tensor) -> Tensor:
    # log Σ exp(x) is x₀ − log softmax(x)₀, and the fused log_softmax is over twice as fast as logsumexp.
    return x[:, 0] - x.log_softmax(-1)[:, 0]
