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


def gradients(products, compiled, blocks):
    """On eight windows. One block takes every path that four do, and compiles sooner."""
    condition = Condition(name="x", blocks=blocks, terms={"absolute": [1, 1], "off_e2": [1, 1]})
    whole = next(batch for batch in batches(condition, 0) if (batch.window < 8).any())
    some = whole.window < 8
    batch = Batch(
        whole.inputs[:8], whole.targets[:8], whole.window[some], whole.positions[some], whole.pulled[some], *[None] * 3
    )
    weights = deepened(bundled_run("handover-s0"), "x", blocks).model().weights
    trainer = Trainer(weights, condition, Engine(torch.device("cpu"), products, compiled), {"off_e2": off_e2})
    with fast_and_repeatable():
        trainer.step(batch, moment_at(0.5, condition))
    return {name: weight.grad for name, weight in trainer.weights.items()}


@pytest.mark.parametrize(
    ("products", "compiled", "blocks", "of_matrices", "of_gains"),
    [
        (torch.float32, True, 1, 1e-4, 1e-5),
        (torch.bfloat16, False, 4, 0.25, 2e-3),
        (torch.bfloat16, True, 1, 0.1, 0.01),
    ],
    ids=["compiled", "bfloat16", "compiled bfloat16"],
)
def test_each_weights_gradient_is_eager_float32s(products, compiled, blocks, of_matrices, of_gains):
    got = gradients(products, compiled, blocks)
    for name, expected in gradients(torch.float32, False, blocks).items():
        # A gain's gradient is a small sum of large terms.
        allowed = of_matrices * expected.norm() + (of_gains if expected.ndim == 1 else 0)
        assert (got[name] - expected).norm() <= allowed, name


@pytest.mark.parametrize("name", ["0/s_qk", "0/qkv", "3/s_u", "embedding"])
def test_with_all_else_frozen_a_weights_gradient_is_its_finite_difference(name):
    model, tokens = bundled_run("handover-s0").model(), torch.tensor(packed_windows()[:2])
    model = type(model)({key: weight.double() for key, weight in model.weights.items()}, 4, torch.float64)
    weight, direction = model.weights[name], torch.rand(model.weights[name].shape, generator=torch.manual_seed(0)) - 0.5

    def lean(shift):
        model.weights[name] = weight + shift * direction.double()
        return model.states(Long(tokens, False, torch.float64))[-1][0].mean()

    lean(shift := torch.zeros((), dtype=torch.float64, requires_grad=True)).backward()
    assert shift.grad.item() == pytest.approx((lean(1e-6) - lean(-1e-6)).item() / 2e-6, rel=1e-3)
