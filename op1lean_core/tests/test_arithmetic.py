"""The trainer's arithmetic, pinned from code that matched the source project (test_reference_steps.py)."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from op1lean_core.conditions import Condition
from op1lean_core.loss.schedules import moment_at, rates_at
from op1lean_core.tests.helpers import bundled_run
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import Engine
from op1lean_core.training.step import Trainer

PINS = Path(__file__).parent / "data/steps.json"
CASES = {
    "handover": ("handover-s0", {}),
    "tied": ("handover-tied-s0", {"readout": "tied"}),
    "switches": ("control-s0", {"tau": 0.3, "skip_cut": True, "clean_readout": True, "newline_mask": True}),
}


def three_steps(case):
    """Steps from a bundled run's weights: with a line cut before its answer, with no label, and with whole lines."""
    label, keys = CASES[case]
    condition = Condition(name="x", **keys)
    stream = list(islice(batches(Condition(name="x"), 100), 200))
    chosen = [
        next(i for i, b in enumerate(stream) if b.whole.any() and not b.pulled[:, 4:].any(1).all()),
        next(i for i, b in enumerate(stream) if not len(b.whole)),
        next(i for i, b in enumerate(stream) if len(b.whole) > 1 and b.whole.all()),
    ]
    stream = list(islice(batches(condition, 100), 200))
    start = dict(sorted(bundled_run(label).model().weights.items()))
    trainer = Trainer(start, condition, Engine(torch.device("cpu"), torch.float32, False))
    terms, gradients = [], []
    for i in chosen:
        moment = moment_at(0.02, condition)
        terms.append(
            list(trainer.step(stream[i], moment._replace(weights=moment.weights | {"anchor": 0.1}))[0].values())
        )
        gradients.append([weight.grad.norm().item() for weight in trainer.weights.values() if weight.ndim == 2])
    moved = [(trainer.weights[name] - weight).norm().item() for name, weight in start.items()]
    return {"terms": terms, "gradients": gradients, "moved": moved}


@pytest.mark.parametrize("case", CASES)
def test_three_float32_steps_are_as_pinned(case):
    got, pinned = three_steps(case), json.loads(PINS.read_text())[case]
    np.testing.assert_allclose(got["terms"], pinned["terms"], atol=2e-5)
    np.testing.assert_allclose(got["gradients"], pinned["gradients"], rtol=5e-4)
    np.testing.assert_allclose(got["moved"], pinned["moved"], rtol=5e-4, atol=5e-6)


def test_the_schedules_are_as_pinned():
    for step, pinned in json.loads(PINS.read_text())["schedules"].items():
        assert rates_at(int(step) / 4950, Condition(name="x")) == pytest.approx(pinned, rel=1e-7)
