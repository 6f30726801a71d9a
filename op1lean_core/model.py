"""A simplified nGPT: every state, and every row or column of a matrix, has unit length.

States are laid out (feature, sequence, position). With features first, each norm is a sum of whole rows,
which vectorises even at a head size of 8. Sequences no longer than a line are too *short* for batched matrix
products to pay, so they are turned to (feature, position, sequence), and attend by sums of whole rows too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import gelu

from op1lean_core.grammar.vocabulary import LINE, NEWLINE_TOKEN, TABLE_ROWS

WIDTH, BLOCKS, HEADS, HEAD_SIZE, MLP_WIDTH = 64, 4, 8, 8, 256
SLICES = BLOCKS + 1
AXIS = 0
"""The coordinate that red is anchored to: e₁."""
_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def weight_shapes(tied: bool) -> dict[str, tuple[int, ...]]:
    """Every weight's name and shape. Matrices are (out, in); gains are the raw values that Adam sees."""
    tables = ["embedding"] if tied else ["embedding", "readout"]
    block = {
        "qkv": (3 * WIDTH, WIDTH),
        "out": (WIDTH, WIDTH),
        "s_qk": (1,),
        "up": (MLP_WIDTH, WIDTH),
        "down": (WIDTH, MLP_WIDTH),
        "s_u": (1,),
    }
    blocks = {f"{b}/{name}": shape for b in range(BLOCKS) for name, shape in block.items()}
    return {**dict.fromkeys(tables, (TABLE_ROWS, WIDTH)), **blocks, "s_z": (1,)}


def unit(x: Tensor, dim: int = 0) -> Tensor:
    return x * (x * x).sum(dim, keepdim=True).clamp_min(1e-24).rsqrt()


def alphas(states: list[Tensor]) -> Tensor:
    """(slice, ...) α of (feature, ...) states: their cosine with the axis, since they have unit length."""
    return torch.stack([h[AXIS] for h in states])


def _rotary(position: Tensor) -> tuple[Tensor, Tensor]:
    """(head feature, *position.shape) factors of a feature and of its partner, half a head away."""
    half = HEAD_SIZE // 2
    angles = 10_000 ** (-torch.arange(half).to(position) / half)[:, None, None] * position
    return angles.cos().repeat(2, 1, 1), torch.cat([-angles.sin(), angles.sin()])


@dataclass(frozen=True)
class Model:
    """The forward pass over a set of weights. `products` is the type of matrix products' operands."""

    weights: dict[str, Tensor]
    newline_mask: bool = False
    products: torch.dtype = torch.float32

    @property
    def readout(self) -> Tensor:
        return self.weights.get("readout", self.weights["embedding"])

    @property
    def s_z(self) -> Tensor:
        return math.sqrt(WIDTH) * self.weights["s_z"]

    def states(self, tokens: Tensor, edit: Callable[[Tensor], Tensor] = lambda h: h) -> list[Tensor]:
        """The five slices, each (feature, sequence, position), for (sequence, position) tokens.

        `edit` intervenes on each slice before the next block reads it.
        """
        short = tokens.shape[1] <= LINE
        turn = (lambda x: x.mT) if short else (lambda x: x)
        h = unit(self.weights["embedding"], 1)[turn(tokens)].movedim(-1, 0).contiguous()
        mask, rotary = self._mask(tokens), _rotary(turn(torch.arange(tokens.shape[1]).to(h)[None]))
        slices = [edit(turn(h))]
        for b in range(BLOCKS):
            h = turn(slices[-1])
            h = unit(h + (unit(self._attention(b, h, mask, *rotary, short)) - h) / BLOCKS)
            h = unit(h + (unit(self._mlp(b, h)) - h) / BLOCKS)
            slices.append(edit(turn(h)))
        return slices

    def logits(self, h: Tensor) -> Tensor:
        """(..., token) logits of (feature, ...) states."""
        return self._product(h.flatten(1).T, (self.s_z * self.readout).T).unflatten(0, h.shape[1:])

    def _product(self, a: Tensor, b: Tensor) -> Tensor:
        measuring = not (a.requires_grad or b.requires_grad) and a.is_cpu and self.products == torch.float32
        if measuring and a.ndim == 2 and _ONEDNN:
            # The kernel that torch.compile would call. On AMD processors it is twice as fast as MKL's, which `@` calls.
            return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")
        return (a.to(self.products) @ b.to(self.products)).to(a.dtype)

    def _linear(self, matrix: Tensor, h: Tensor) -> Tensor:
        return self._product(matrix, h.flatten(1)).unflatten(1, h.shape[1:])

    def _mask(self, tokens: Tensor) -> Tensor:
        """(sequence or 1, key, query): 0 where the query may read the key, else −inf."""
        position = torch.arange(tokens.shape[1], device=tokens.device)
        allowed = position[None, :, None] <= position
        if self.newline_mask:
            closes = (tokens == NEWLINE_TOKEN).int()
            line = closes.cumsum(1) - closes
            allowed = allowed & (line[:, :, None] == line[:, None, :])
        return torch.where(allowed, 0.0, -torch.inf)

    def _attention(self, b: int, h: Tensor, mask: Tensor, cos: Tensor, sin: Tensor, short: bool) -> Tensor:
        q, k, v = (self._linear(part, h).unflatten(0, (HEADS, -1)) for part in self.weights[f"{b}/qkv"].chunk(3))
        q, k = (x * cos + x.unflatten(1, (2, -1)).flip(1).flatten(1, 2) * sin for x in (unit(q, 1), unit(k, 1)))
        # This gain reaches 100. Folded into q, its gradient would drown in bfloat16's rounding.
        s_qk = math.sqrt(WIDTH * HEAD_SIZE) * self.weights[f"{b}/s_qk"]
        if short:
            weights = (s_qk * (k[:, :, :, None] * q[:, :, None]).sum(1) + mask.movedim(0, -1)).softmax(1)
            heads = (v[:, :, :, None] * weights[:, None]).sum(2)
        else:
            q, k, v = (x.transpose(1, 2) for x in (q, k, v))
            weights = (s_qk * self._product(k.mT, q) + mask).softmax(-2)
            heads = self._product(v, weights).transpose(1, 2)
        return self._linear(self.weights[f"{b}/out"], heads.flatten(0, 1))

    def _mlp(self, b: int, h: Tensor) -> Tensor:
        up = math.sqrt(WIDTH) * self.weights[f"{b}/s_u"] * self.weights[f"{b}/up"]
        return self._linear(self.weights[f"{b}/down"], gelu(self._linear(up, h)))
