"""Try a user's term on a few fixed steps: to refuse a faulty one before training, and to know it again afterwards.

Runs store the values on these steps, so the steps must never change. So no random generator makes them.
"""

import inspect
import math
from collections.abc import Iterator

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from op1lean_core.anchor.windows import Cropping, Windows
from op1lean_core.conditions import Condition
from op1lean_core.errors import InputError
from op1lean_core.grammar.probes import held_out_lines
from op1lean_core.loss.terms import Step, Term
from op1lean_core.model.ngpt import AXIS, WIDTH, rescale, weight_shapes
from op1lean_core.torch_settings import plain_float32
from op1lean_core.user_code import blaming, defined_at

_FIXED = ((0.03, 1), (0.3, 5), (0.6, 0), (0.95, 16))
"""Each step's fraction of training done, and its count of labelled lines. A third of real batches have none."""
_WINDOWS = 64


class TermRecord(BaseModel, frozen=True, extra="forbid"):
    """`source` is for people to read. On each fixed step, `values` has the term, and `slopes` its gradient's length."""

    source: str
    values: tuple[float, ...]
    slopes: tuple[float, ...]

    def same_as(self, other: "TermRecord") -> bool:
        """Up to the rounding by which two machines differ."""
        pairs = zip(self.values + self.slopes, other.values + other.slopes, strict=True)
        return all(math.isclose(ours, theirs, rel_tol=2e-5, abs_tol=1e-7) for ours, theirs in pairs)


def checked(name: str, value: object) -> Tensor:
    """What a term returned, as a tensor with no axes."""
    number = torch.as_tensor(value) if isinstance(value, int | float) else value
    if not isinstance(number, Tensor) or number.numel() != 1:
        given = f"shape {tuple(number.shape)}" if isinstance(number, Tensor) else type(value).__name__
        raise InputError(f"The term {name} must return a torch tensor of one number, and not {given}.")
    return number.reshape(())


def vet(name: str, term: Term, condition: Condition) -> TermRecord:
    values, slopes = [], []
    with blaming(defined_at(term)), plain_float32(), torch.enable_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        for step, leaves in _fixed_steps(condition):
            value = checked(name, term(step))
            slope = _gradient_length(value, leaves)
            if not (math.isfinite(value.item()) and math.isfinite(slope)):
                what = "has a gradient that is" if math.isfinite(value.item()) else "is"
                raise InputError(
                    f"The term {name} {what} not finite, on a step with {len(step.pulled)} labelled line(s)."
                )
            values.append(value.item())
            slopes.append(slope)
        if not any(slopes):
            raise InputError(f"The term {name} has no gradient. Compute it from the step's tensors, with torch alone.")
    return TermRecord(source=_source(term), values=tuple(values), slopes=tuple(slopes))


def _gradient_length(value: Tensor, leaves: list[Tensor]) -> float:
    gradients = torch.autograd.grad(value, leaves, allow_unused=True) if value.requires_grad else ()
    return math.hypot(*(gradient.double().norm().item() for gradient in gradients if gradient is not None))


def _source(term: Term) -> str:
    try:
        return inspect.getsource(term)
    except (OSError, TypeError):
        return "(The source is not available.)"


def _scattered(shape: tuple[int, ...], start: int) -> Tensor:
    """Numbers with heavy tails, so that unit vectors of them pass any threshold that a term may have."""
    prime, place = 2**31 - 1, np.arange(math.prod(shape)) + 1_000_003 * (start + 1)
    uniform = (place * place % prime * 48_271 % prime + 0.5) / prime
    return torch.from_numpy(np.tan(np.pi * (uniform - 0.5))).float().view(shape)


def _fixed_steps(condition: Condition) -> Iterator[tuple[Step, list[Tensor]]]:
    """Each step, and the tensors that a gradient can reach."""
    cropping, numbers = Cropping(), np.arange(_WINDOWS)
    windows = Windows(cropping, starts=251 * numbers, pads=np.where(numbers % 10, 0, numbers // 3))
    tokens = torch.tensor(windows.tokens(condition.lay_out(held_out_lines()).ravel())[0])
    _, positions, visible = windows.lines()

    shapes = weight_shapes(condition.tied, condition.blocks)
    weights = {name: _scattered(shape, place) for place, (name, shape) in enumerate(shapes.items())}
    rescale(weights)
    states = _scattered((condition.blocks + 1, WIDTH, _WINDOWS, cropping.length), 100)
    states[:, :2] *= 16
    states /= states.norm(dim=1, keepdim=True)
    leaves = [tensor.requires_grad_() for tensor in (states, *weights.values())]

    for done, count in _FIXED:
        window, line = 3 * numbers[:count] + 1, numbers[:count] % 11
        at = torch.tensor(window[:, None]), torch.tensor(positions[window, line][:, condition.places])
        pulled = torch.tensor(visible[window, line][:, condition.places] & condition.span_mask)
        yield Step(states[:, AXIS], tokens, pulled, weights, condition, done, states.unbind(), at), leaves
