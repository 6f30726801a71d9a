"""Starting weights: the draws that the source project gets from JAX's generator, made in NumPy."""

import math

import numpy as np
import torch

from op1lean_core.model.ngpt import weight_shapes

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_BLOCK_KEYS = {"qkv": (0, 0, 0), "out": (0, 1, 0), "up": (1, 0, 0), "down": (1, 1, 0)}
_GAINS = {"s_qk": 1 / 8, "s_u": 1.0, "s_z": 1 / 8}


def children(key: np.ndarray, count: int) -> np.ndarray:
    """(count, 2) child keys: Threefry-2x32 with 20 rounds (Salmon et al., 2011) of the counters (0, j)."""
    k = np.array([*key, key[0] ^ key[1] ^ 0x1BD11BDA], np.uint32)
    x0, x1 = np.full(count, k[0]), np.arange(count, dtype=np.uint32) + k[1]
    for s in range(1, 6):
        for rotation in _ROTATIONS[(s - 1) % 2]:
            x0 = x0 + x1
            x1 = (x1 << rotation | x1 >> 32 - rotation) ^ x0
        x0, x1 = x0 + k[s % 3], x1 + k[(s + 1) % 3] + s
    return np.stack([x0, x1], 1)


def _matrix(model_seed: int, lineage: tuple[int, ...], shape: tuple[int, ...]) -> torch.Tensor:
    key = np.array([0, model_seed], np.uint32)
    for child in lineage:
        key = children(key, child + 1)[child]
    uniform = (np.bitwise_xor.reduce(children(key, math.prod(shape)), 1) >> 9) / 2**23
    return torch.tensor(2 * uniform - 1, dtype=torch.float32).view(shape)


def starting_weights(model_seed: int, tied: bool, blocks: int) -> dict[str, torch.Tensor]:
    """The weights as drawn, before they are scaled to unit length. An own readout starts as the embedding's copy."""
    lineages: dict[str, tuple[int, ...]] = {"embedding": (0,), "readout": (0,)}
    lineages |= {f"{b}/{name}": (b + 1, *path) for b in range(blocks) for name, path in _BLOCK_KEYS.items()}
    return {
        name: _matrix(model_seed, lineages[name], shape)
        if name in lineages
        else torch.full(shape, _GAINS[name.rpartition("/")[2]])
        for name, shape in weight_shapes(tied, blocks).items()
    }
