"""Two ways to lay a batch of sequences out as one row of tokens, each with the attention that is fast for it.

Features come first in both, so that each norm is a sum of whole rows, which vectorises even at a head size of 8.
"""

import math
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from op1lean_core.grammar.vocabulary import NEWLINE_TOKEN
from op1lean_core.model.backend.kernels import VECTOR, attend_by_products, attend_by_rows

_PAIRS = 4
"""Of features in a head."""


class Layout(Protocol):
    tokens: Tensor
    rotary: tuple[Tensor, Tensor]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        """Causal attention, from and to (head, feature, token)."""

    def spread(self, x: Tensor) -> Tensor:
        """From (row, position) to (row, token)."""

    def pack(self, x: Tensor) -> Tensor:
        """From (sequence, position) to (token,)."""

    def unpack(self, x: Tensor) -> Tensor:
        """From (..., token) to (..., sequence, position). It is a view, unless sequences share an opening."""


def attention_mask(tokens: Tensor, newline_mask: bool) -> Tensor:
    """(sequence or 1, key, query), for (sequence, position) tokens: 0 where the query may read the key, else −inf."""
    position = torch.arange(tokens.shape[1], device=tokens.device)
    allowed = position[None, :, None] <= position
    if newline_mask:
        closes = (tokens == NEWLINE_TOKEN).int()
        line = closes.cumsum(1) - closes
        allowed = allowed & (line[:, :, None] == line[:, None, :])
    return torch.where(allowed, 0.0, -torch.inf)


def _rotary(layout: Layout, length: int, like: Tensor) -> tuple[Tensor, Tensor]:
    """Each token's (pair, token) cosines, and its (2, pair, token) sines, signed for each side of a pair."""
    pair, position = torch.arange(_PAIRS).to(like), torch.arange(length).to(like)
    angles = 10_000 ** (-pair[:, None] / _PAIRS) * position
    sin = layout.spread(angles.sin())
    return layout.spread(angles.cos()), torch.stack([-sin, sin])


class Long:
    """Sequence after sequence, for windows that are long enough for batched matrix products to pay."""

    def __init__(self, tokens: Tensor, newline_mask: bool, dtype: torch.dtype = torch.float32) -> None:
        self._shape, self._mask = tokens.shape, attention_mask(tokens, newline_mask)
        self.tokens, self._length = tokens.flatten(), tokens.shape[1]
        self.rotary = _rotary(self, self._length, self._mask.to(dtype))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        q, k, v = (self.unpack(x).transpose(1, 2) for x in (q, k, v))
        if self._length <= 2 * VECTOR:
            return attend_by_products(q, k, v, gain, self._mask, products).transpose(1, 2).flatten(2)
        # The early queries read none of the late keys, which saves a quarter of a window's scores.
        cut = self._length - VECTOR // 2 * math.ceil(self._length / VECTOR)
        (q_early, q_late), (k_early, _), (v_early, _) = (x.split([cut, self._length - cut], -1) for x in (q, k, v))
        early = attend_by_products(q_early, k_early, v_early, gain, self._mask[:, :cut, :cut], products)
        late = attend_by_products(q_late, k, v, gain, self._mask[..., cut:], products)
        return torch.cat([early.transpose(1, 2), late.transpose(1, 2)], -1).flatten(2)

    def spread(self, x: Tensor) -> Tensor:
        return x[:, : self._length].repeat(1, self._shape[0])

    def pack(self, x: Tensor) -> Tensor:
        return x.flatten()

    def unpack(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, self._shape)


class Short:
    """Position after position, for lines. Neighbours that open with the same `shared` tokens compute them once."""

    def __init__(self, tokens: Tensor, newline_mask: bool, shared: int = 0, dtype: torch.dtype = torch.float32) -> None:
        opens = torch.ones(len(tokens), dtype=torch.bool)
        opens[1:] = (tokens[1:, :shared] != tokens[:-1, :shared]).any(1)
        # Spare openings round their count up, so that every row starts at a whole vector.
        self._openers = pad(opens.nonzero()[:, 0], (0, -int(opens.sum()) % VECTOR))
        self._opening, self._shared = opens.cumsum(0) - 1, shared
        opening, rest = tokens[self._openers, :shared].T, tokens[:, shared:].T
        self._shapes = opening.shape, rest.shape
        opening_mask = attention_mask(opening.T, newline_mask)
        rest_mask = attention_mask(tokens, newline_mask)[..., shared:]
        self._masks = opening_mask.movedim(0, -1), rest_mask.movedim(0, -1)

        self.tokens, self._positions = self.pack(tokens), self.pack(torch.arange(tokens.shape[1]).expand_as(tokens))
        self.rotary = _rotary(self, tokens.shape[1], rest_mask.to(dtype))

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        (q_opening, q_rest), keys, values = map(self._split, (q, k, v))
        rest = attend_by_rows(q_rest, self._joined(*keys), self._joined(*values), gain, self._masks[1]).flatten(2)
        if not self._shared:
            return rest
        return torch.cat([attend_by_rows(q_opening, keys[0], values[0], gain, self._masks[0]).flatten(2), rest], -1)

    def spread(self, x: Tensor) -> Tensor:
        return x.gather(1, self._positions.expand(len(x), -1))

    def pack(self, x: Tensor) -> Tensor:
        return torch.cat([x[self._openers, : self._shared].T.flatten(), x[:, self._shared :].T.flatten()])

    def unpack(self, x: Tensor) -> Tensor:
        return self._joined(*self._split(x)).mT

    def _split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(..., position, opening) for the shared positions, and (..., position, sequence) for the rest."""
        opening, rest = self._shapes
        first, last = x.split_with_sizes([opening.numel(), rest.numel()], -1)
        return first.view(*x.shape[:-1], *opening), last.view(*x.shape[:-1], *rest)

    def _joined(self, opening: Tensor, rest: Tensor) -> Tensor:
        """(..., position, sequence), with each sequence's own opening."""
        if not self._shared:
            return rest
        openings = opening.flatten(0, -2).index_select(1, self._opening)
        return torch.cat([openings.view(*opening.shape[:-1], -1), rest], -2)
