"""A simplified nGPT: every state, and every row or column of a matrix, has unit length.

Values are (..., token) tensors. A layout says which tokens those are, and which of them each may attend to.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from op1lean_core.grammar.vocabulary import TABLE_ROWS
from op1lean_core.model.backend.kernels import gelu_of_product, product, toward, unit, unit_and_rotated
from op1lean_core.model.backend.layouts import Layout

WIDTH, HEADS, HEAD_SIZE, MLP_WIDTH = 64, 8, 8, 256
AXIS = 0
"""The coordinate that the concept is anchored to: e₁."""
STATES = "states"
SITES = {
    "heads": (HEADS, HEAD_SIZE),
    "attention_out": (WIDTH,),
    "mid": (WIDTH,),
    "neurons": (MLP_WIDTH,),
    "mlp_out": (WIDTH,),
}
"""The shape of one token's value at each site inside a block."""
Named = tuple[str, int, Tensor]
"""A site and its block, or `STATES` and a slice; and the value there."""
Start = tuple[int, Tensor] | None
"""A slice to go on from, and its states."""


def weight_shapes(tied: bool, blocks: int) -> dict[str, tuple[int, ...]]:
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


def rescale(weights: Mapping[str, Tensor]) -> None:
    """Scale each matrix, in place, to unit length along the side that faces the state."""
    for name, weight in weights.items():
        if weight.ndim == 2:
            weight.copy_(unit(weight, 0 if name.endswith(("/out", "/down")) else 1))


@dataclass(frozen=True)
class Model:
    """The forward pass over a set of weights. `products` is the type of matrix products' operands."""

    weights: Mapping[str, Tensor]
    blocks: int
    products: torch.dtype = torch.float32

    @property
    def readout(self) -> Tensor:
        return self.weights.get("readout", self.weights["embedding"])

    @property
    def s_z(self) -> Tensor:
        return math.sqrt(WIDTH) * self.weights["s_z"]

    def forward(self, layout: Layout, wanted: Tensor | None = None, start: Start = None) -> Iterator[Named]:
        """Each value as it is computed. None is changed afterwards, and what the caller writes into one goes on.

        Nothing attends to the last block's states, so it need finish only the tokens that are `wanted`.
        """
        first, h = start or (0, unit(self.weights["embedding"], 1).index_select(0, layout.tokens).T.contiguous())
        yield STATES, first, h
        for b in range(first, self.blocks):
            for named in self._block(b, h, layout, wanted if b == self.blocks - 1 else None):
                yield named
            _, _, h = named  # The compiler loses what a generator returns.

    def _block(self, b: int, h: Tensor, layout: Layout, wanted: Tensor | None) -> Iterator[Named]:
        out, up, down, s_u = (self.weights[f"{b}/{name}"] for name in ("out", "up", "down", "s_u"))
        heads = self.attend(b, h, layout)
        if wanted is not None:
            h, heads = (x.gather(-1, wanted.expand(*x.shape[:-1], -1)) for x in (h, heads))
        yield "heads", b, heads
        attention_out = product(out, heads.flatten(0, 1), self.products)
        yield "attention_out", b, attention_out
        mid = toward(h, attention_out, 1 / self.blocks)
        yield "mid", b, mid
        neurons = gelu_of_product(math.sqrt(WIDTH) * s_u * up, mid, self.products)
        yield "neurons", b, neurons
        mlp_out = product(down, neurons, self.products)
        yield "mlp_out", b, mlp_out
        yield STATES, b + 1, toward(mid, mlp_out, 1 / self.blocks)

    def attend(self, b: int, h: Tensor, layout: Layout, values: Tensor | None = None) -> Tensor:
        """(head, feature, token): softmax(s_qk·k·q) over the keys that a query may read, times their values."""
        matrices = self.weights[f"{b}/qkv"].split([2 * WIDTH, WIDTH])
        qk, v = (product(matrix, h, self.products).unflatten(0, (-1, HEAD_SIZE)) for matrix in matrices)
        q, k = unit_and_rotated(qk, *layout.rotary).chunk(2)
        s_qk = math.sqrt(WIDTH * HEAD_SIZE) * self.weights[f"{b}/s_qk"]
        return layout.attend(q, k, v if values is None else values, s_qk, self.products)

    def states(self, layout: Layout) -> list[Tensor]:
        """The slices: the embedding, then the state after each block."""
        return [value for site, _, value in self.forward(layout) if site == STATES]

    def logits(self, h: Tensor) -> Tensor:
        """(token, word) logits."""
        return product(h.T, (self.s_z * self.readout).T, self.products)
