"""What a model makes of some lines, as NumPy arrays that are computed when they are first asked for."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import COLOR_TOKENS, SYNTAX_TOKENS, TABLE_ROWS
from op1lean_core.model.kernels import log_sum_exp, product
from op1lean_core.model.ngpt import AXIS, BLOCKS, HEADS, SLICES, WIDTH, Model
from op1lean_core.reading.passes import Pass, Visit
from op1lean_core.sharing import read_only


class Reading:
    """Each array costs one pass over the lines, and only it is kept."""

    def __init__(self, over: Pass) -> None:
        self._pass, self._model = over, over.model
        self._alpha: np.ndarray | None = None

    @property
    def alpha(self) -> np.ndarray:
        """(slice, line, position): each state's cosine with e₁."""
        if self._alpha is None:
            self._collect((), (), lambda at: at.h)
        assert self._alpha is not None
        return self._alpha

    @cached_property
    def states(self) -> np.ndarray:
        """(slice, line, position, feature), after any edits."""
        return self._collect(range(SLICES), (WIDTH,), lambda at: at.report(at.h))

    @cached_property
    def logits(self) -> np.ndarray:
        """(line, position, token), over all 256 rows of the readout."""
        return self._collect([BLOCKS], (TABLE_ROWS,), self._logits)[0]

    def chances(self, words: np.ndarray) -> np.ndarray:
        """(line, position, choice): the probability that each of a line's (line, choice) tokens comes next."""

        def chances(at: Visit) -> Tensor:
            return self._logits(at).softmax(-1).take_along_dim(torch.from_numpy(words[at.lines, None]), -1)

        return self._collect([BLOCKS], words.shape[1:], chances)[0]

    @cached_property
    def attention(self) -> np.ndarray:
        """(block, line, head, query, key) weights. The keys are all the positions, in the order that they were read."""
        length = self._pass.tokens.shape[1]

        def weights(at: Visit) -> Tensor:
            # Attending to values that mark their own position gives each position's weight.
            marks = at.layout.spread(torch.eye(length)).expand(HEADS, -1, -1)
            return at.report(self._model.attend(at.number, at.h, at.layout, marks))

        return self._collect(range(BLOCKS), (HEADS, length), weights).swapaxes(2, 3)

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
        return self._collect([BLOCKS], (2,), lambda at: at.report(syntax_odds(self._model, at.h)), np.float64)[0]

    def _logits(self, at: Visit) -> Tensor:
        return self._model.logits(at.report(at.h).flatten(0, 1).T).unflatten(0, at.reported.shape)

    def _collect(
        self, slices: Sequence[int], shape: tuple[int, ...], measure: Callable[[Visit], Tensor], kind: type = np.float32
    ) -> np.ndarray:
        """(slice, line, position, *shape) measurements. α comes free with any pass, so it is kept too."""
        size = self._pass.positions.shape
        alpha = np.empty((SLICES, *size))
        found: np.ndarray = np.empty((len(slices), *size, *shape), kind)

        def visit(at: Visit) -> None:
            alpha[at.number, at.lines] = at.alpha.numpy()[at.reported.numpy()]
            if at.number in slices:
                found[slices.index(at.number), at.lines] = measure(at).numpy()

        self._pass.run(visit)
        self._alpha = read_only(alpha)
        return read_only(found)


def syntax_odds(model: Model, h: Tensor) -> Tensor:
    """(2, token): the syntax-against-color log-odds of (feature, token) states, and e₁'s contribution to them."""
    sums = []
    for words in SYNTAX_TOKENS, COLOR_TOKENS:
        rows = model.s_z * model.readout[words.tolist()]
        logits = product(rows, h, model.products)
        whole = log_sum_exp(logits)
        sums.append(torch.stack([whole, whole - log_sum_exp(logits.addcmul_(rows[:, AXIS, None], h[AXIS], value=-1))]))
    return sums[0] - sums[1]
