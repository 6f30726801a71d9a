"""A simplified nGPT: every state, and every row or column of a matrix, has unit length.

States are (feature, token) matrices. A layout says which tokens those are, and which of them each may attend to.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import TABLE_ROWS
from op1lean_core.model.kernels import gelu_of_product, inverse_length, product
from op1lean_core.model.layouts import Layout

WIDTH, BLOCKS, HEADS, HEAD_SIZE, MLP_WIDTH = 64, 4, 8, 8, 256
SLICES = BLOCKS + 1
AXIS = 0
"""The coordinate that the concept is anchored to: e₁."""


def weight_shapes(tied: bool, blocks: int = BLOCKS) -> dict[str, tuple[int, ...]]:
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
    in_blocks = {f"{b}/{name}": shape for b in range(blocks) for name, shape in block.items()}
    return {**dict.fromkeys(tables, (TABLE_ROWS, WIDTH)), **in_blocks, "s_z": (1,)}


def unit(x: Tensor, dim: int = 0) -> Tensor:
    return x * inverse_length(x, dim)


def rescale(weights: dict[str, Tensor]) -> None:
    """Scale each matrix, in place, to unit length along the side that faces the state."""
    for name, weight in weights.items():
        if weight.ndim == 2:
            weight.copy_(unit(weight, 0 if name.endswith(("/out", "/down")) else 1))


def unit_(x: Tensor, dim: int = 0) -> Tensor:
    """The same, but written over x unless a gradient needs it."""
    return unit(x, dim) if x.requires_grad else x.mul_(inverse_length(x, dim))


def toward_(h: Tensor, target: Tensor) -> Tensor:
    """The residual step, written over the target: a quarter of the way to its direction, and back onto the sphere."""
    return unit_(unit_(target).lerp_(h, 1 - 1 / BLOCKS))


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary encoding of (head, feature, token): each feature turns with its partner, half a head away."""
    pairs = x.unflatten(1, (2, -1))
    return (pairs * cos).addcmul_(pairs.flip(1), sin).flatten(1, 2)


@dataclass(frozen=True)
class Model:
    """The forward pass over a set of weights. `products` is the type of matrix products' operands."""

    weights: dict[str, Tensor]
    products: torch.dtype = torch.float32

    @property
    def readout(self) -> Tensor:
        return self.weights.get("readout", self.weights["embedding"])

    @property
    def s_z(self) -> Tensor:
        return math.sqrt(WIDTH) * self.weights["s_z"]

    def states(self, layout: Layout) -> Iterator[Tensor]:
        """The five slices: the embedding, then the state after each block."""
        yield (h := self.embed(layout))
        for b in range(BLOCKS):
            yield (h := self.block(b, h, layout))

    def embed(self, layout: Layout) -> Tensor:
        return unit(self.weights["embedding"], 1).index_select(0, layout.tokens).T.contiguous()

    def block(self, b: int, h: Tensor, layout: Layout, tokens: Tensor | None = None) -> Tensor:
        """The next slice: all of it, or these `tokens` alone."""
        heads = self.attend(b, h, layout).flatten(0, 1)
        if tokens is not None:
            h, heads = (x.gather(1, tokens.expand(WIDTH, -1)) for x in (h, heads))
        h = toward_(h, self._linear(self.weights[f"{b}/out"], heads))
        return toward_(h, self._mlp(b, h))

    def attend(self, b: int, h: Tensor, layout: Layout, values: Tensor | None = None) -> Tensor:
        """(head, feature, token): softmax(s_qk·k·q) over the keys that a query may read, times their values."""
        matrices = self.weights[f"{b}/qkv"].split([2 * WIDTH, WIDTH])
        qk, v = (self._linear(matrix, h).unflatten(0, (-1, HEAD_SIZE)) for matrix in matrices)
        q, k = rotate(unit_(qk, 1), *layout.rotary).chunk(2)
        s_qk = math.sqrt(WIDTH * HEAD_SIZE) * self.weights[f"{b}/s_qk"]
        return layout.attend(q, k, v if values is None else values, s_qk, self.products)

    def logits(self, h: Tensor) -> Tensor:
        """(token, word) logits."""
        return product(h.T, (self.s_z * self.readout).T, self.products)

    def _mlp(self, b: int, h: Tensor) -> Tensor:
        up = math.sqrt(WIDTH) * self.weights[f"{b}/s_u"] * self.weights[f"{b}/up"]
        return self._linear(self.weights[f"{b}/down"], gelu_of_product(up, h, self.products))

    def _linear(self, matrix: Tensor, h: Tensor) -> Tensor:
        return product(matrix, h, self.products)
