"""The source project's gates: its pinned values, each gate's rule, and a user's own arm at them."""

import re

import numpy as np
import pytest

from op1lean_core import COLOR_NAMES, OPS, Observation, paths
from op1lean_core.report.drift import parse, read_snapshot
from op1lean_core.studies import gate_statistics, gates
from op1lean_core.studies.mechanism import m6_what_writes
from op1lean_core.tests.helpers import bundled_run, edit, store_of


def test_likeness_and_the_removal_lines_are_as_pinned():
    likeness = gate_statistics.likeness()
    picked = [likeness[COLOR_NAMES.index(name)] for name in ("cf30", "cc00")]
    assert [*picked, likeness.sum()] == pytest.approx([0.80682, 0.71554, 27.10819], abs=1e-5)
    counts = [len(gate_statistics.removal_lines(op)) for op in OPS]
    assert counts == [365, 387, 384, 386, 382, 403, 390, 401, 333, 377, 389]


def test_handovers_snapshots_are_the_values_that_were_computed_independently():
    rows = [
        row
        for name in ("values", "kept")
        for row in parse(read_snapshot(paths.SNAPSHOTS / f"adoption/A1-{name}.md"))[1]
    ]
    pins = {"margin": 0.427, "grade": 0.889, "contrast": 0.846, "selectivity": 0.005, "ᾱ": 0.260}
    pins |= {"mix": 0.020, "darken": 0.177, "hue-hsv": 0.223}
    assert {row[1]: float(row[3]) for row in rows if row[0] == "handover" and row[1] in pins} == pins


@pytest.mark.parametrize("missed", [None, *gates.GATES])
def test_a_recipe_is_adopted_only_if_it_passes_every_gate_on_every_op(monkeypatch, missed):
    def at(gate, good, bad):
        return bad if gate == missed else good

    def accuracy(run):
        return {
            (op,): 0.5 + at("task", 0.01, 0.03) * (op == "darken" and run.condition.name != "control") for op in OPS
        }

    for name, stand_in in {
        "margin_and_contrast": lambda run: (at("margin", 0.34, 0.33), at("contrast", 0.21, 0.19)),
        "grade": lambda run: at("grade", 0.71, 0.70),
        "selectivity": lambda run: at("selectivity", 0.04, 0.06),
        "kept_by_op": lambda run: dict.fromkeys(OPS, 0.0) | {"darken": at("removal", 0.19, 0.21)},
        "leans": lambda run: dict.fromkeys(["ᾱ", "N first", "N in context"], at("containment", 0.09, 0.11)),
        "mean_accuracy": lambda run: 0.5,
    }.items():
        monkeypatch.setattr(gates, name, stand_in)
    monkeypatch.setitem(vars(gates.accuracy), "measure", accuracy)
    judged = gates.Gates(Observation("G", "", ""))
    store = store_of("control-s0", "whole-s0", *(f"contained-s{seed}" for seed in range(5)))
    row = judged.outcomes.row(store, "contained")
    assert (row["misses"], row["outcome"]) == ((missed, gates.REFUSED) if missed else ("", gates.ADOPTED))
    assert "fewer than 5 seeds" in judged.say(store, "whole")


def test_the_docs_lines_put_a_users_arm_through_the_gates(cli, project):
    page = (paths.ROOT / "docs/adoption.md").read_text(encoding="utf-8")
    (source,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    edit(project, "study = Study(", f"{source}\nstudy = Study(")
    edit(project, "[Q1]", "[Q1, G]")
    assert re.search(r"\| my-arm +\| +\d \| would not be adopted \| .*containment", cli("show", "G-adopted")[1])
    edit(project, 'gates("G", ["my-arm"])', 'gates("G", ["my-amr"])')
    assert "Did you mean my-arm" in cli("show", "G-adopted")[1]


def test_what_writes_the_lean_adds_up_and_a_heads_write_is_what_it_adds():
    run = bundled_run("handover-s0")
    (changes, writes), zeroed = m6_what_writes._writes(run), m6_what_writes.zeroed.measure(run)
    non_red = m6_what_writes.NON_RED
    for place, placed in enumerate(["first", "in context"]):
        alpha = run.op1_alpha(in_context=bool(place))[:, non_red].mean(1)
        assert changes[place].sum(0) == pytest.approx(np.diff(alpha), abs=1e-5)
        silent = run.with_weights(
            {f"{b}/out": run.weights[f"{b}/out"] * (np.arange(64) > 0)[:, None] for b in range(4)}
        )
        assert zeroed[placed, "attention"] == pytest.approx(silent.op1_alpha(bool(place))[-1, non_red].mean(), abs=1e-5)
    reading = run.read(np.array(COLOR_NAMES)[non_red, None])
    h, out = reading.states[:-1, :, 0], reading["attention_out"][:, :, 0]
    carried = (
        0.75 * h[..., 0] / np.linalg.norm(0.75 * h + 0.25 * out / np.linalg.norm(out, axis=-1, keepdims=True), axis=-1)
    )
    assert writes[0].sum(-1) == pytest.approx((reading["mid"][:, :, 0, 0] - carried).mean(1), abs=1e-5)
