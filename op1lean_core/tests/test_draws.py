"""The recipe's pins on starting weights, windows and labels."""

from itertools import islice

import numpy as np
import pytest

from op1lean_core.conditions import bundled_conditions
from op1lean_core.grammar.corpus import corpus
from op1lean_core.training.batches import batches
from op1lean_core.training.start import children, starting_weights
from op1lean_core.training.step import rescale

CONDITIONS = {name: entry.condition for name, entry in bundled_conditions().items()}


def first_batches(name, count):
    return list(islice(batches(CONDITIONS[name], 100), count))


def test_starting_weights_are_the_pinned_draws():
    assert children(np.array([0, 100], np.uint32), 1).tolist() == [[701046466, 2104227382]]
    weights = starting_weights(100, False, 4)
    rescale(weights)
    pins = {
        "embedding": [0.0409785, 0.1779657, 0.2006587],
        "0/qkv": [-0.2265912, 0.1693419, 0.1871931],
        "3/down": [-0.1760798, -0.1437898, 0.1650076],
    }
    for name, pin in pins.items():
        assert weights[name][0, :3].tolist() == pytest.approx(pin, abs=1e-7)
    assert weights["readout"].equal(weights["embedding"])
    assert [weights[gain].item() for gain in ("2/s_qk", "2/s_u", "s_z")] == [1 / 8, 1, 1 / 8]


@pytest.mark.parametrize(
    ("name", "pins"),
    [
        ("handover", {0: (1242303, 1352615), 99: (1503912, 1356940), 4949: (1298551, 1380250)}),
        ("handover-slot", {99: (359176, 1232685)}),
    ],
)
def test_windows_start_where_the_recipe_pins_them(name, pins):
    for step, batch in zip(range(max(pins) + 1), batches(CONDITIONS[name], 100), strict=False):
        for window, start in enumerate(pins.get(step, ())):
            assert (batch.inputs[window, 20:] == corpus().ravel()[start + 20 : start + 64]).all()


def test_the_first_epoch_pulls_the_pinned_lines():
    epoch = first_batches("handover", 99)
    lines = [
        (step, window, (positions[0] + 5) // 6)
        for step, batch in enumerate(epoch)
        for window, positions in zip(batch.window, batch.positions, strict=True)
    ]
    assert (len(lines), sum(batch.pulled.sum() for batch in epoch)) == (103, 578)
    assert lines[:3] == [(0, 0, 2), (2, 17, 7), (2, 58, 5)]


def test_a_padded_window_has_one_pad_target_fewer_than_pad_inputs():
    for batch in first_batches("handover", 20):
        pads = (batch.inputs == 0).sum(1)
        assert ((batch.targets == 0).sum(1) == np.maximum(pads - 1, 0)).all()
        assert (batch.inputs[:, 1:] == batch.targets[:, :-1]).all()


@pytest.mark.parametrize("arm", ["control", "no-answer", "prompt-span", "skip-cut", "readout-clean", "newline-mask"])
def test_an_arm_sees_handovers_windows(arm):
    assert (first_batches(arm, 120)[-1].inputs == first_batches("handover", 120)[-1].inputs).all()


def test_skip_cut_drops_the_pull_of_lines_cut_before_the_answer_and_still_counts_them():
    dropped = 0
    for arm, base in zip(first_batches("skip-cut", 300), first_batches("handover", 300), strict=True):
        cut = ~base.pulled[:, 4:].any(1)
        assert (arm.pulled == base.pulled & ~cut[:, None]).all()
        dropped += cut.sum()
    assert dropped > 5
