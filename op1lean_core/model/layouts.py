"""Two ways to lay a batch of sequences out as one row of tokens, each with the attention that is fast for it.

Features come first in both, so that each norm is a sum of whole rows, which vectorises even at a head size of 8.
"""

from typing import Protocol

import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import NEWLINE_TOKEN
from op1lean_core.model.kernels import attend_by_products, attend_by_rows

_EARLY = 32


class Layout(Protocol):
    tokens: Tensor
    length: int

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        """Causal attention, from and to (head, feature, token)."""

    def spread(self, x: Tensor) -> Tensor:
        """From (row, position) to (row, token)."""

    def unpack(self, x: Tensor) -> Tensor:
        """From (..., token) to (..., sequence, position)."""

    def pack(self, x: Tensor) -> Tensor:
        """The reverse."""


def attention_mask(tokens: Tensor, newline_mask: bool) -> Tensor:
    """(sequence or 1, key, query), for (sequence, position) tokens: 0 where the query may read the key, else −inf."""
    position = torch.arange(tokens.shape[1], device=tokens.device)
    allowed = position[None, :, None] <= position
    if newline_mask:
        closes = (tokens == NEWLINE_TOKEN).int()
        line = closes.cumsum(1) - closes
        allowed = allowed & (line[:, :, None] == line[:, None, :])
    return torch.where(allowed, 0.0, -torch.inf)


class Long:
    """Sequence after sequence, for windows that are long enough for batched matrix products to pay."""

    def __init__(self, tokens: Tensor, newline_mask: bool) -> None:
        self._shape, self._mask = tokens.shape, attention_mask(tokens, newline_mask)
        self.tokens, self.length = tokens.flatten(), tokens.shape[1]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        q, k, v = (self.unpack(x).transpose(1, 2) for x in (q, k, v))
        if self.length <= _EARLY:
            return attend_by_products(q, k, v, gain, self._mask, products).transpose(1, 2).flatten(2)
        # The early queries read none of the late keys, which saves a quarter of a window's scores.
        (q_early, q_late), (k_early, _), (v_early, _) = (x.split([_EARLY, self.length - _EARLY], -1) for x in (q, k, v))
        early = attend_by_products(q_early, k_early, v_early, gain, self._mask[:, :_EARLY, :_EARLY], products)
        late = attend_by_products(q_late, k, v, gain, self._mask[..., _EARLY:], products)
        return torch.cat([early.transpose(1, 2), late.transpose(1, 2)], -1).flatten(2)

    def spread(self, x: Tensor) -> Tensor:
        return x.repeat(1, self._shape[0])

    def unpack(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, self._shape)

    def pack(self, x: Tensor) -> Tensor:
        return x.flatten(-2).contiguous()


class Short:
    """Position after position, for lines. Neighbours that open with the same `shared` tokens compute them once."""

    def __init__(self, tokens: Tensor, newline_mask: bool, shared: int = 0) -> None:
        opens = torch.ones(len(tokens), dtype=torch.bool)
        opens[1:] = (tokens[1:, :shared] != tokens[:-1, :shared]).any(1)
        self._opens, self._opening, self._shared = opens, opens.cumsum(0) - 1, shared
        head, tail = tokens[opens, :shared].T, tokens[:, shared:].T
        self._shapes = head.shape, tail.shape
        head_mask = attention_mask(head.T, newline_mask)
        tail_mask = attention_mask(tokens, newline_mask)[..., shared:]
        self._masks = head_mask.movedim(0, -1), tail_mask.movedim(0, -1)

        self.tokens, self.length = torch.cat([head.flatten(), tail.flatten()]), tokens.shape[1]
        repeats = torch.tensor([head.shape[1]] * len(head) + [tail.shape[1]] * len(tail))
        self._positions = torch.repeat_interleave(repeats)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, products: torch.dtype) -> Tensor:
        (q_head, q_tail), (k_head, _), (v_head, _) = map(self._split, (q, k, v))
        parts = [attend_by_rows(q_tail, self._by_position(k), self._by_position(v), gain, self._masks[1])]
        if self._shared:
            parts.insert(0, attend_by_rows(q_head, k_head, v_head, gain, self._masks[0]))
        return torch.cat([part.flatten(2) for part in parts], -1)

    def spread(self, x: Tensor) -> Tensor:
        return x.gather(1, self._positions.expand(len(x), -1))

    def unpack(self, x: Tensor) -> Tensor:
        return self._by_position(x).mT

    def pack(self, x: Tensor) -> Tensor:
        head, tail = x[..., self._opens, : self._shared], x[..., self._shared :]
        return torch.cat([head.mT.flatten(-2), tail.mT.flatten(-2)], -1)

    def _split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(..., position, opening) for the shared positions, and (..., position, sequence) for the rest."""
        head, tail = self._shapes
        return x[..., : head.numel()].unflatten(-1, head), x[..., head.numel() :].unflatten(-1, tail)

    def _by_position(self, x: Tensor) -> Tensor:
        head, tail = self._split(x)
        if not self._shared:
            return tail
        return torch.cat([head.gather(-1, self._opening.expand(*head.shape[:-1], -1)), tail], -2)
