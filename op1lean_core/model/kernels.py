"""Matrix products and attention, arranged for speed. Each gives what its docstring says, up to rounding."""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad


def _onednn(a: Tensor, b: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")


@cache
def _onednn_works() -> bool:
    """The op is private to torch, so it is used only while it gives what `@` gives, for either order in memory."""
    a = torch.arange(64.0 * 64, dtype=torch.float32).view(64, 64).sin()
    b = a.flip(0).cos()
    try:
        pairs = [(a, b), (a.T, b.T), (a[:8], b)]
        return torch.backends.mkl.is_available() and all(_onednn(x, y).allclose(x @ y, atol=1e-4) for x, y in pairs)
    except Exception:
        return False


def product(a: Tensor, b: Tensor, operands: torch.dtype) -> Tensor:
    """a @ b, with the operands cast to a type and the result cast back."""
    measuring = not (a.requires_grad or b.requires_grad) and a.is_cpu and operands == torch.float32
    if measuring and _onednn_works():
        return _onednn(a, b)  # On AMD processors it is twice as fast as MKL, which `@` calls.
    return (a.to(operands) @ b.to(operands)).to(a.dtype)


def gelu(x: Tensor, operands: torch.dtype) -> Tensor:
    """x·Φ(x), with the exact Φ."""
    return _Gelu.apply(x, operands) if torch.compiler.is_compiling() else torch.nn.functional.gelu(x)


def attend_by_rows(q: Tensor, k: Tensor, v: Tensor, gain: Tensor, mask: Tensor) -> Tensor:
    """softmax(gain·k·q + mask)·v, for (head, feature, position, sequence) arrays and a (key, query, sequence) mask.

    The queries are the last positions. It sums whole rows in place, and so takes no gradient.
    """
    scores = mask.to(q).expand(len(q), -1, -1, q.shape[-1]).contiguous()
    for key, query in zip(k[:, :, :, None].unbind(1), q[:, :, None].unbind(1), strict=True):
        scores.addcmul_(key, query, value=gain.item())
    weights = scores.softmax(1)
    heads = v[:, :, :1] * weights[:, None, 0]
    for key in range(1, k.shape[2]):
        first = max(key - (k.shape[2] - q.shape[2]), 0)
        heads[:, :, first:].addcmul_(v[:, :, key, None], weights[:, None, key, first:])
    return heads


def attend_by_products(q: Tensor, k: Tensor, v: Tensor, gain: Tensor, mask: Tensor, operands: torch.dtype) -> Tensor:
    """The same, for (head, sequence, feature, position) arrays and a (sequence, key, query) mask."""
    q, k, v = (x.to(operands).contiguous() for x in (q, k, v))
    if q.requires_grad:
        return _Attention.apply(q, k, v, gain, mask).to(gain.dtype)
    # The products and the softmax are twice as fast on queries that fill whole vectors.
    queries, spare = q.shape[-1], (0, -q.shape[-1] % 16)
    scores = (k.mT @ pad(q * gain, spare)).add_(pad(mask, spare))
    return (v @ scores.softmax(-2))[..., :queries]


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
