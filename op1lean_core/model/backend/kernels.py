"""Products, norms and attention, arranged for speed. Each gives what its docstring says, up to rounding."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, pad

VECTOR = 16
"""The float32 values in the widest register. Rows whose length is a multiple of this are faster."""
_SAFE_BITS = 100
"""float32 holds 2^±126, so scores within this many bits of 0 need no shift to keep their sums in range."""


def _onednn(a: Tensor, b: Tensor, then: str = "none") -> Tensor:
    """a @ b, and `then` "gelu" or "none" of it. On AMD processors it is twice as fast as MKL, which `@` calls."""
    return torch.ops.mkldnn._linear_pointwise.default(a, b.T, None, then, [], "none")


@cache
def _onednn_works() -> bool:
    """The op is private to torch, so it is used only while it gives what `@` gives, for either order in memory."""
    a = torch.arange(64.0 * 64, dtype=torch.float32).view(64, 64).sin()
    b = a.flip(0).cos()
    try:
        results = [(_onednn(x, y), x @ y) for x, y in [(a, b), (a.T, b.T), (a[:8], b)]]
        results.append((_onednn(a, a.T / 8, "gelu"), gelu(a @ a.T / 8)))  # From −4 to 4, where GELUs differ.
        return torch.backends.mkl.is_available() and all(got.allclose(right, atol=2e-5) for got, right in results)
    except Exception:
        return False


def _suits_onednn(a: Tensor, b: Tensor, operands: torch.dtype) -> bool:
    measuring = not (a.requires_grad or b.requires_grad) and a.is_cpu and operands == torch.float32
    return measuring and _onednn_works()


def product(a: Tensor, b: Tensor, operands: torch.dtype) -> Tensor:
    """a @ b, with the operands cast to a type and the result cast back."""
    if _suits_onednn(a, b, operands):
        return _onednn(a, b)
    return (a.to(operands) @ b.to(operands)).to(a.dtype)


def gelu_of_product(a: Tensor, b: Tensor, operands: torch.dtype) -> Tensor:
    """x·Φ(x) for x = a @ b, with the exact Φ."""
    if _suits_onednn(a, b, operands):
        return _onednn(a, b, "gelu")
    x = product(a, b, operands)
    return _Gelu.apply(x, operands) if torch.compiler.is_compiling() else gelu(x)


def inverse_length(x: Tensor, dim: int) -> Tensor:
    """1 / ‖x‖ along an axis, which is kept. It is finite where x is 0."""
    return (x * x).sum(dim, keepdim=True).clamp_min(1e-24).rsqrt()


def unit(x: Tensor, dim: int = 0) -> Tensor:
    return x * inverse_length(x, dim)


def _unit_(x: Tensor, dim: int = 0) -> Tensor:
    """For a value that nothing else holds: it is written over, unless a gradient needs it."""
    return unit(x, dim) if x.requires_grad else x.mul_(inverse_length(x, dim))


def toward(h: Tensor, target: Tensor, share: float) -> Tensor:
    """unit(h + share·(unit(target) − h))"""
    return _unit_(unit(target).lerp_(h, 1 - share))


def unit_and_rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary encoding of unit (head, feature, token): each feature turns with its partner, half a head away.

    It uses up x.
    """
    pairs = _unit_(x, 1).unflatten(1, (2, -1))
    return (pairs * cos).addcmul_(pairs.flip(1), sin).flatten(1, 2)


def attend_by_rows(q: Tensor, k: Tensor, v: Tensor, gain: Tensor, mask: Tensor) -> Tensor:
    """softmax(gain·k·q + mask)·v, for (head, feature, position, sequence) arrays and a (key, query, sequence) mask.

    It sums whole rows in place, and so takes no gradient.
    """
    odds = _odds(_sum_of_products(k.unsqueeze(3), q.unsqueeze(2), 1), gain, mask, 1)
    return _sum_of_products(v.unsqueeze(3), odds.unsqueeze(1), 2).div_(odds.sum(1, keepdim=True))


def _sum_of_products(a: Tensor, b: Tensor, dim: int) -> Tensor:
    """(a * b).sum(dim), without the whole product in memory unless its rows are short."""
    if a.shape[-1] <= 8 * VECTOR:
        return (a * b).sum(dim)
    first, *rest = zip(a.unbind(dim), b.unbind(dim), strict=True)
    total = torch.mul(*first)
    for pair in rest:
        total.addcmul_(*pair)
    return total


def log_sum_exp(x: Tensor) -> Tensor:
    """Along the first axis. It is three times as fast as torch's."""
    top = x.amax(0)
    return top + torch.add(-top / math.log(2), x, alpha=1 / math.log(2)).exp2_().sum(0).log()


def _odds(cosines: Tensor, gain: Tensor, mask: Tensor, dim: int) -> Tensor:
    """A softmax's numerators, in place. Along any axis but the last, this is three times as fast as torch's."""
    in_bits = gain.item() / math.log(2)
    scores = torch.add(mask, cosines, alpha=in_bits, out=cosines)
    if abs(in_bits) > _SAFE_BITS:
        scores.sub_(scores.amax(dim, keepdim=True))
    return scores.exp2_()


def attend_by_products(q: Tensor, k: Tensor, v: Tensor, gain: Tensor, mask: Tensor, operands: torch.dtype) -> Tensor:
    """softmax(gain·k·q + mask)·v, for (head, sequence, feature, position) arrays and a (sequence, key, query) mask."""
    if any(x.requires_grad for x in (q, k, v, gain)):
        q, k, v = (x.to(operands).contiguous() for x in (q, k, v))
        return _Attention.apply(q, k, v, gain, mask).to(gain.dtype)
    queries = q.shape[-1]
    if spare := -queries % (VECTOR // 2):  # The products are twice as fast on queries that fill half vectors.
        q, mask = pad(q, (0, spare)), pad(mask, (0, spare))
    odds = _odds(k.contiguous().mT @ q.contiguous(), gain, mask, -2)
    return (v.contiguous() @ odds).div_(odds.sum(-2, keepdim=True))[..., :queries]


class _Attention(torch.autograd.Function):
    """Keeps the weights in the operands' type alone, where autograd would keep a float32 copy too.

    The gain reaches 100. Folded into q, its gradient would drown in bfloat16's rounding, so it scales the products.
    """

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, gain: Tensor, mask: Tensor) -> Tensor:
        cosines = k.mT @ q
        weights = (gain * cosines + mask).softmax(-2).to(v.dtype)
        ctx.save_for_backward(q, k, v, gain, cosines, weights)
        return v @ weights

    @staticmethod
    def backward(ctx: Any, d_heads: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        q, k, v, gain, cosines, weights = ctx.saved_tensors
        d_weights, wide = (v.mT @ d_heads).to(gain.dtype), weights.to(gain.dtype)
        # Dividing by the sum of the rounded weights makes each query's gradient sum to exactly 0.
        d_scores = wide * (d_weights - (wide * d_weights).sum(-2, keepdim=True) / wide.sum(-2, keepdim=True))
        d_gain = (d_scores * cosines).sum(-2).sum().view(1)
        d_cosines = (gain * d_scores).to(v.dtype)
        return k @ d_cosines, q @ d_cosines.mT, d_heads @ weights.mT, d_gain, None


class _Gelu(torch.autograd.Function):
    """Takes the value and the slope from one exponential. Φ is Abramowitz and Stegun's 26.2.17, good to 8e-8."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, operands: torch.dtype) -> Tensor:
        density = (-0.5 * x * x).exp() * (2 * math.pi) ** -0.5
        t = 1 / (1 + 0.2316419 * x.abs())
        tail = (
            density * t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
        )
        cumulative = torch.where(x > 0, 1 - tail, tail)
        # Unless it is saved flipped, the compiler drops the slope and takes the exponential again for it.
        ctx.save_for_backward((cumulative + x * density).to(operands).flip(0))
        return x * cumulative

    @staticmethod
    def backward(ctx: Any, d_value: Tensor) -> tuple[Tensor, None]:
        return d_value * ctx.saved_tensors[0].flip(0), None
