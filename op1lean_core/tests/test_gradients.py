"""Every full run is compiled, and many use bfloat16. Their gradients are held to eager float32's here."""

import pytest
import torch

from op1lean_core import Condition, packed_windows
from op1lean_core.loss.schedules import moment_at
from op1lean_core.model.backend.layouts import Long
from op1lean_core.tests.helpers import bundled_run, deepened
from op1lean_core.training.batches import Batch, batches
from op1lean_core.training.engine import Engine, fast_and_repeatable
from op1lean_core.training.step import Trainer


def off_e2(step):
    return step.states[..., 1].square().mean()


def gradients(products, compiled):
    """Of one block on eight windows, which takes every path that a full step does, and compiles sooner."""
    condition = Condition(name="x", blocks=1, terms={"absolute": [1, 1], "off_e2": [1, 1]})
    whole = next(batch for batch in batches(condition, 0) if (batch.window < 8).any())
    some = whole.window < 8
    batch = Batch(
        whole.inputs[:8], whole.targets[:8], whole.window[some], whole.positions[some], whole.pulled[some], *[None] * 3
    )
    weights = deepened(bundled_run("handover-s0"), "x", 1).model().weights
    trainer = Trainer(weights, condition, Engine(torch.device("cpu"), products, compiled), {"off_e2": off_e2})
    with fast_and_repeatable():
        trainer.step(batch, moment_at(0.5, condition))
    return {name: weight.grad for name, weight in trainer.weights.items()}


@pytest.mark.parametrize(
    ("products", "compiled", "tolerance"),
    [(torch.float32, True, 1e-4), (torch.bfloat16, False, 0.1), (torch.bfloat16, True, 0.1)],
    ids=["compiled", "bfloat16", "compiled bfloat16"],
)
def test_each_weights_gradient_is_eager_float32s(products, compiled, tolerance):
    got = gradients(products, compiled)
    for name, expected in gradients(torch.float32, False).items():
        assert (got[name] - expected).norm() <= tolerance * expected.norm(), name


@pytest.mark.parametrize("name", ["0/s_qk", "0/qkv", "3/s_u", "embedding"])
def test_with_all_else_frozen_a_weights_gradient_is_its_finite_difference(name):
    model, tokens = bundled_run("handover-s0").model(), torch.tensor(packed_windows()[:2])
    model = type(model)({key: weight.double() for key, weight in model.weights.items()}, 4, torch.float64)
    weight, direction = model.weights[name], torch.rand(model.weights[name].shape, generator=torch.manual_seed(0)) - 0.5

    def lean(shift):
        model.weights[name] = weight + shift * direction.double()
        return model.states(Long(tokens, False, torch.float64))[-1][0].mean()

    lean(shift := torch.zeros((), dtype=torch.float64, requires_grad=True)).backward()
    assert shift.grad.item() == pytest.approx((lean(1e-7) - lean(-1e-7)).item() / 2e-7, rel=1e-4)
