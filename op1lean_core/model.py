"""A simplified nGPT: every state, and every row or column of a matrix, has unit length.

States are laid out (feature, sequence, position). With features first, each norm is a sum of whole rows,
which vectorises even at a head size of 8.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import gelu

from op1lean_core.grammar.vocabulary import NEWLINE_TOKEN, TABLE_ROWS

WIDTH, BLOCKS, HEADS, HEAD_SIZE, MLP_WIDTH = 64, 4, 8, 8, 256
SLICES = BLOCKS + 1
AXIS = 0
"""The coordinate that red is anchored to: e₁."""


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


def rotary(length: int, like: Tensor) -> tuple[Tensor, Tensor]:
    """(head feature, position) factors of a feature and of its partner, half a head away."""
    half = HEAD_SIZE // 2
    angles = torch.outer(10_000 ** (-torch.arange(half).to(like) / half), torch.arange(length).to(like))
    return angles.cos().repeat(2, 1), torch.cat([-angles.sin(), angles.sin()])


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

    def states(self, tokens: Tensor) -> list[Tensor]:
        """The five slices, each (feature, sequence, position), for (sequence, position) tokens."""
        h = unit(self.weights["embedding"], 1)[tokens.flatten()].T.contiguous()
        mask, (cos, sin) = self._mask(tokens), rotary(tokens.shape[1], h)
        slices = [h]
        for b in range(BLOCKS):
            h = unit(h + (unit(self._attention(b, h, mask, cos, sin)) - h) / BLOCKS)
            h = unit(h + (unit(self._mlp(b, h)) - h) / BLOCKS)
            slices.append(h)
        return [h.unflatten(1, tokens.shape) for h in slices]

    def logits(self, h: Tensor) -> Tensor:
        """(..., token) logits of (feature, ...) states."""
        return self._product(h.flatten(1).T, (self.s_z * self.readout).T).unflatten(0, h.shape[1:])

    def _product(self, a: Tensor, b: Tensor) -> Tensor:
        return (a.to(self.products) @ b.to(self.products)).to(a.dtype)

    def _mask(self, tokens: Tensor) -> Tensor:
        """([sequence,] key, query): 0 where the query may read the key, else −inf."""
        position = torch.arange(tokens.shape[1], device=tokens.device)
        allowed = position[:, None] <= position
        if self.newline_mask:
            closes = (tokens == NEWLINE_TOKEN).int()
            line = closes.cumsum(1) - closes
            allowed = allowed & (line[:, :, None] == line[:, None, :])
        return torch.where(allowed, 0.0, -torch.inf)

    def _attention(self, b: int, h: Tensor, mask: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        q, k, v = (
            self._product(matrix, h).view(HEADS, HEAD_SIZE, -1, mask.shape[-1]).transpose(1, 2)
            for matrix in self.weights[f"{b}/qkv"].chunk(3)
        )
        q, k = (x * cos + x.unflatten(2, (2, -1)).flip(2).flatten(2, 3) * sin for x in (unit(q, 2), unit(k, 2)))
        s_qk = math.sqrt(WIDTH * HEAD_SIZE) * self.weights[f"{b}/s_qk"]
        # The gain reaches 100. Folded into q, its gradient would drown in bfloat16's rounding.
        heads = self._product(v, (s_qk * self._product(k.mT, q) + mask).softmax(-2))
        return self._product(self.weights[f"{b}/out"], heads.transpose(1, 2).reshape(WIDTH, -1))

    def _mlp(self, b: int, h: Tensor) -> Tensor:
        up = math.sqrt(WIDTH) * self.weights[f"{b}/s_u"] * self.weights[f"{b}/up"]
        return self._product(self.weights[f"{b}/down"], gelu(self._product(up, h)))
