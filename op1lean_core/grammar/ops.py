"""The eleven ops, and the two ways of rounding their answers onto the grid."""

from collections.abc import Callable

import numpy as np

from op1lean_core.grammar.colors import HSV, LEVEL_STEP, LEVELS, PLACES
from op1lean_core.sharing import shared

_Op = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _from_hsv(hsv: np.ndarray) -> np.ndarray:
    """`colorsys.hsv_to_rgb` over arrays, on the 0..15 scale."""
    h, s, v = np.split(hsv, 3, axis=-1)
    sector = (np.array([5, 3, 1]) + 6 * h) % 6
    return 15 * v * (1 - s * np.minimum(sector, 4 - sector).clip(0, 1))


def _hsvmix(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    vectors = HSV[:, 1] * HSV[:, 2] * np.exp(2j * np.pi * HSV[:, 0])
    total = vectors[a] + vectors[b]
    hsv = (HSV[a] + HSV[b]) / 2
    hsv[..., 0] = np.where(abs(total) > 1e-9, np.angle(total) / (2 * np.pi), HSV[a, 0])
    return _from_hsv(hsv)


def _per_channel(blend: _Op) -> _Op:
    return lambda a, b: blend(LEVELS[a] * LEVEL_STEP, LEVELS[b] * LEVEL_STEP)


def _taking(component: int) -> _Op:
    return lambda a, b: _from_hsv(np.where(np.arange(3) == component, HSV[b], HSV[a]))


_OPS: dict[str, _Op] = {
    "mix": _per_channel(lambda x, y: (x + y) / 2),
    "screen": _per_channel(lambda x, y: 15 - (15 - x) * (15 - y) / 15),
    "multiply": _per_channel(lambda x, y: x * y / 15),
    "lighten": _per_channel(np.maximum),
    "darken": _per_channel(np.minimum),
    "difference": _per_channel(lambda x, y: abs(x - y)),
    "exclusion": _per_channel(lambda x, y: x + y - 2 * x * y / 15),
    "hsvmix": _hsvmix,
    "hue-hsv": _taking(0),
    "sat-hsv": _taking(1),
    "value-hsv": _taking(2),
}
OPS = tuple(_OPS)


@shared
def raw_levels() -> np.ndarray:
    """(op, op1, op2, channel) answers before rounding, in level indices.

    Cutting to nine decimals takes out float noise, so that a tie is exactly a tie.
    """
    a, b = np.indices((len(LEVELS), len(LEVELS)))
    return (np.stack([op(a, b) for op in _OPS.values()]) / LEVEL_STEP).round(9)


def round_nearest(raw: np.ndarray) -> np.ndarray:
    """The nearest color to each raw answer. A tie goes to the even level."""
    return np.rint(raw).astype(int) @ PLACES


def round_stochastic(raw: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """The color whose channels round up where `uniform` is under their fraction."""
    return (np.floor(raw).astype(int) + (uniform < raw % 1)) @ PLACES


def answer_distribution(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eight colors that stochastic rounding can give, and their probabilities: (..., 8) each."""
    upper, floor = np.indices((2, 2, 2)).reshape(3, 8), np.floor(raw)
    fraction = raw - floor
    colors = (floor @ PLACES)[..., None] + (PLACES * (fraction > 0)) @ upper
    chances = np.stack([1 - fraction, fraction], -1)
    red, green, blue = (chances[..., channel, side] for channel, side in enumerate(upper))
    return colors.astype(int), red * green * blue
