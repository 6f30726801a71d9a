"""Measurements of a model, in float32 from its weights, as NumPy arrays."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from op1lean_core.anchor.crops import pulled_roles
from op1lean_core.anchor.pull import softmin_weights
from op1lean_core.anchor.windows import Cropping
from op1lean_core.conditions import Condition
from op1lean_core.grammar.ops import answer_distribution, raw_levels
from op1lean_core.grammar.probes import probe_lines
from op1lean_core.grammar.vocabulary import (
    ANSWER,
    COLOR_TOKENS,
    FIRST_COLOR,
    LINE,
    OP,
    OP1,
    OP_TOKENS,
    SYNTAX_TOKENS,
    TOKEN_GROUPS,
    colors_of,
)
from op1lean_core.model.ngpt import AXIS, Model, alphas

TABLES = ("embedding", "readout")
BATCH_TOKENS = 2600
"""Few enough that a batch's states stay in cache."""


def _batched(read: Callable[[Tensor], Tensor], tokens: np.ndarray) -> np.ndarray:
    """`read` over (sequence, position) tokens, a batch at a time. Its results have sequences on axis 1."""
    batches = torch.tensor(tokens, dtype=torch.long).split(BATCH_TOKENS // tokens.shape[1])
    # A batch per core is half again as fast as splitting each small operation between the cores.
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        readings = list(pool.map(torch.inference_mode()(read), batches))
    torch.set_num_threads(threads)  # The workers' setting also became the default for new threads.
    return torch.cat(readings, 1).double().numpy()


def alpha(model: Model, tokens: np.ndarray) -> np.ndarray:
    """(slice, sequence, position) α."""
    return _batched(lambda batch: alphas(model.states(batch)), tokens)


def op1_alpha(model: Model, condition: Condition) -> np.ndarray:
    """(slice, color) α at op1 on mix's probe lines. Attention is causal, so each is read only as far as op1."""
    prefixes, index = np.unique(
        condition.lay_out(probe_lines("mix"))[:, : condition.places[OP1] + 1], axis=0, return_inverse=True
    )
    return alpha(model, prefixes)[:, index.reshape(len(COLOR_TOKENS), -1), -1].mean(-1)


def row_e1(model: Model) -> np.ndarray:
    """(table, row) e₁ of the embedding and the readout."""
    return torch.stack([model.weights["embedding"], model.readout])[..., AXIS].double().numpy()


def group_e1(model: Model) -> np.ndarray:
    """(table, token group) mean e₁ of the rows."""
    e1 = row_e1(model)
    return np.stack([e1[:, tokens].mean(1) for tokens in TOKEN_GROUPS.values()], 1)


def without_axis(model: Model, h: Tensor, logits: Tensor) -> Tensor:
    """The logits of (feature, ...) states, less the part that they owe to e₁."""
    return logits.addcmul(h[AXIS, ..., None], model.s_z * model.readout[:, AXIS], value=-1)


def _log_odds(logits: Tensor) -> Tensor:
    colors = logits[..., FIRST_COLOR : FIRST_COLOR + len(COLOR_TOKENS)]
    # log Σ exp(x) is x₀ − log softmax(x)₀, and the fused log_softmax is over twice as fast as logsumexp.
    syntax, color = (x[..., 0] - x.log_softmax(-1)[..., 0] for x in (logits[..., SYNTAX_TOKENS], colors))
    return syntax - color


def read_lines(model: Model, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(slice, line, role) α; and per (line, role), the syntax-against-color log-odds and e₁'s contribution to it."""

    def read(batch: Tensor) -> Tensor:
        states = model.states(batch)
        logits = model.logits(states[-1])
        odds = _log_odds(logits)
        return torch.stack([*alphas(states), odds, odds - _log_odds(without_axis(model, states[-1], logits))])

    readings = _batched(read, lines)
    return readings[:-2], readings[-2], readings[-1]


def answers(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (line, 8) tokens that stochastic rounding can give as each line's answer, and their probabilities."""
    op1, op2, _ = colors_of(lines)
    colors, q = answer_distribution(raw_levels()[(lines[:, [OP]] == OP_TOKENS).argmax(1), op1, op2])
    return COLOR_TOKENS[colors], q


def exact_match(model: Model, lines: np.ndarray, edit: Callable[[Tensor], Tensor] = lambda h: h) -> np.ndarray:
    """Per line, the chance that the model's sample at `=` equals a stochastically rounded answer."""
    p = _batched(
        lambda batch: model.logits(model.states(batch, edit)[-1][..., -1]).softmax(-1)[None], lines[:, :ANSWER]
    )
    tokens, q = answers(lines)
    return (np.take_along_axis(p[0], tokens, 1) * q).sum(1)


def op1_shares(alpha: np.ndarray, condition: Condition) -> np.ndarray:
    """(2, ...) shares of a line's pull that op1 takes, seen whole and over training crops, from (..., role) α."""
    frequencies = Cropping().run_frequencies()
    first, last = np.array(list(frequencies)).T[..., None]
    visible = (first <= np.arange(LINE)) & (np.arange(LINE) <= last)
    pulled, counts = pulled_roles(visible, visible, condition)
    shares = np.zeros((*alpha.shape[:-1], len(frequencies)))
    for run in np.flatnonzero(pulled[:, OP1]):
        shares[..., run] = softmin_weights(torch.from_numpy(alpha), torch.from_numpy(pulled[run]), condition)[..., OP1]
    weights = counts * list(frequencies.values())
    return np.stack([shares[..., visible.all(1).argmax()], shares @ weights / weights.sum()])
