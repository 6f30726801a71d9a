"""Five training steps against the source project's JAX code. Needs OP1LEAN_REFERENCE; see docs/development.md."""

import json

import numpy as np
import pytest
import torch

from op1lean_core.conditions import Condition
from op1lean_core.loss.schedules import Moment, rates_at
from op1lean_core.model.ngpt import weight_shapes
from op1lean_core.training.batches import Batch
from op1lean_core.training.engine import Engine, choose_engine, fast_and_repeatable
from op1lean_core.training.step import Trainer

TOLERANCES = {
    torch.float32: {"terms": [5e-6, 1e-6, 1e-6], "grad": (1e-4, 5e-7), "after": (1e-3, 3e-6)},
    torch.bfloat16: {"terms": [2e-3, 3e-4, 3e-4], "grad": (0.25, 3e-4), "after": (0.35, 5e-4)},
}


@pytest.fixture(scope="module")
def steps(reference):
    with np.load(reference / "steps.npz") as arrays:
        return dict(arrays)


def reference_weights(reference, tied):
    ref = reference / f"store/refs/reports/m2/ex-2.2.11/checkpoints/handover{'-tied' * tied}-s0.json"
    sha = json.loads(ref.read_text())["children"][0]["sha256"]
    with (reference / "store/cas" / sha[:2] / sha).open("rb") as file:
        file.readline()
        return {name: torch.tensor(np.load(file)) for name in weight_shapes(tied, 4)}


def reference_batch(steps, i):
    pulled, line = steps["pulled"][i], steps["line"][i]
    labelled = sorted({(w, line[w, p]) for w, p in np.argwhere(pulled)})
    positions, mask = np.zeros((len(labelled), 6), int), np.zeros((len(labelled), 6), bool)
    for row, (w, number) in enumerate(labelled):
        at = np.flatnonzero(pulled[w] & (line[w] == number))
        positions[row, : len(at)], mask[row, : len(at)] = at, True
    window = np.array([w for w, _ in labelled], int)
    inputs, targets = steps["inputs"][i].astype(int), steps["targets"][i].astype(int)
    return Batch(inputs, targets, window, positions, mask, None, None, None)


def check_tensors(got, steps, prefix, tolerances, origin=None):
    names = [key.removeprefix(prefix) for key in steps if key.startswith(prefix)]
    for name in names:
        expected = steps[prefix + name]
        error = np.linalg.norm(got[name].numpy(force=True) - expected)
        if expected.ndim == 2:
            error /= np.linalg.norm(expected - (origin[name].numpy() if origin else 0))
        assert error < tolerances[expected.ndim == 1], prefix + name
    assert names


@pytest.mark.parametrize(
    ("compiled", "products", "tied"),
    [(False, torch.float32, False), (False, torch.float32, True), (True, choose_engine("cpu", 1).products, False)],
    ids=["own", "tied", "as this machine trains"],
)
def test_five_steps_match_the_source(reference, steps, compiled, products, tied):
    start, tolerance, prefix = reference_weights(reference, tied), TOLERANCES[products], "tied/" * tied
    condition = Condition(name="x", readout="tied" if tied else "own")
    trainer = Trainer(start, condition, Engine(torch.device("cpu"), products, compiled))
    with fast_and_repeatable():
        for i, expected in enumerate(steps[prefix + "terms"]):
            terms, _ = trainer.step(reference_batch(steps, i), Moment(0, 1e-3, {"anchor": 0.1, "anti": 0.15}))
            terms = np.array(list(terms.values()))
            assert (abs(terms - expected) < tolerance["terms"]).all(), (i, terms - expected)
            if i == 0:
                gradients = {name: weight.grad for name, weight in trainer.weights.items()}
                check_tensors(gradients, steps, prefix + "grad/", tolerance["grad"])
    if not tied:
        check_tensors(trainer.weights, steps, "after/", tolerance["after"], start)


def test_the_schedules_match_the_source(steps):
    expected = np.stack([steps[name] for name in ("learning_rate", "anchor_weight", "anti_weight")], 1)
    assert abs(np.array([rates_at(i / 4950, Condition(name="x")) for i in range(4950)]) - expected).max() < 1e-7
