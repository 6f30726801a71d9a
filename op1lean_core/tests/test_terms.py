"""A loss of one's own: from a study's file or a script to a worker, and what is refused before any run starts."""

import os
import re
import sys
from itertools import islice

import numpy as np
import pytest
import torch

from op1lean_core import Condition, open_store, paths
from op1lean_core.loss.schedules import moment_at
from op1lean_core.loss.vetting import vet
from op1lean_core.tests.helpers import bundled_run, call, contents, op1lean
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import Engine
from op1lean_core.training.step import Trainer

STUDY = """import torch
import helpers
from op1lean_core import *

def off_e2(step):
    return helpers.SCALE * (step.states[..., 1].square().mean(0) * step.visible).sum() / step.visible.sum()

Q = Observation("Q", "", "")
seeds = Q.seed_table("seed", "", "", "seed")(lambda run: run.seed)
Q.expect("Any", seeds, "mine", rule=above(-1))
arm = condition("mine", runs=1, terms={"off_e2": [2.5, 0.3]})
study = Study("s", "", "", [Q], terms=[off_e2], conditions=[arm], steps=2)
"""
BODY = STUDY.splitlines()[5].removeprefix("    return ")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text('[tool.op1lean]\nstudy = "study.py"')

    def study(old="", new="", scale=1):
        (tmp_path / "study.py").write_text(STUDY.replace(old, new))
        (tmp_path / "helpers.py").write_text(f"SCALE = {scale}")

    study()
    return study


def test_it_trains_alike_here_and_on_dask_and_is_known_again_by_its_values(cli, cluster, write, tmp_path):
    with cluster(1) as dask:
        assert cli("train", "--store", "there", "--scheduler", dask.scheduler_address)[0] == 0
    assert cli("train")[0] == 0
    (there,), (here,) = open_store("there"), open_store("runs")
    assert there.trace["off_e2"] == pytest.approx(here.trace["off_e2"], rel=1e-4)
    assert (here.trace["loss"].shape, 0 < here.trace["off_e2"][0] < 0.1) == ((2, 3), True)
    assert BODY in here.record.terms["off_e2"].source

    write("def off_e2(step):", "def off_e2(step):  # Only a comment.")
    assert "already has" in cli("train")[1]
    assert "another recipe" not in cli("show", "Q-claims")[1]
    write(scale=1.01)
    assert "the term off_e2 gives other values" in cli("train", "--seeds", 2)[1]
    assert "mine has another recipe here" in cli("show", "Q-claims")[1]


def test_a_script_with_no_main_guard_trains_a_term_of_its_own_twice(write, tmp_path):
    script = STUDY.replace("    return helpers", "    import helpers\n    return helpers")
    (tmp_path / "script.py").write_text(script + "train(study)\ntrain(study)\nprint(open_store(study=study))")
    result = call(sys.executable, "script.py", cwd=tmp_path, env={"PYTHONPATH": os.pathsep.join(sys.path)})
    assert (result.returncode, "already has" in result.stdout, "mine (1)" in result.stdout) == (0, True, True), (
        result.stdout
    )


def test_a_lock_that_a_library_makes_in_a_worker_is_not_reported_as_leaked(write, tmp_path):
    lock = "    import multiprocessing\n    multiprocessing.held = multiprocessing.RLock()\n"
    write("    return helpers", lock + "    return helpers")
    result = op1lean("train", cwd=tmp_path)
    assert (result.returncode, "leaked" in result.stdout) == (0, False), result.stdout


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        (BODY, "step.state.sum()", 6, "AttributeError"),
        (BODY, "step.alpha.log().mean()", 5, "The term off_e2 is not finite"),
        (BODY, "step.labelled(step.alpha).mean()", 5, "not finite, on a step with 0 labelled line"),
        (BODY, "(step.alpha * 0).sqrt().mean()", 5, "has a gradient that is not finite"),
        (BODY, "step.alpha.detach().mean()", 5, "has no gradient"),
        (BODY, "step.alpha.sign().mean()", 5, "has no gradient"),
        (BODY, "step.alpha.mean().item()", 5, "has no gradient"),
        (BODY, "step.alpha.mean(0)", 5, "one number, and not shape (64, 64)"),
        (BODY, "None", 5, "and not NoneType"),
        ('{"off_e2"', '{"of_e2"', 12, "There is no term 'of_e2'. Did you mean off_e2"),
        ("terms=[off_e2]", "terms=[lambda step: 0]", 12, "must list functions made with def"),
        ("off_e2", "absolute", 12, "the name absolute is taken"),
    ],
)
def test_a_faulty_term_is_refused_before_any_run_at_its_own_line(cli, write, tmp_path, old, new, line, cause):
    write(old, new)
    before = contents(tmp_path)
    status, output = cli("train")
    assert (status, output.count("\n"), f"study.py:{line}: " in output, cause in output) == (2, 1, True, True), output
    assert contents(tmp_path) == before


def test_the_fixed_steps_never_change_since_runs_store_values_on_them():
    def of_everything(step):
        pull = (step.labelled(step.states)[..., :3].sum(-1) * step.pulled).sum() / 50
        return pull + step.done * (step.alpha * step.tokens / 200).square().mean() + step.weights["3/up"][0, :9].sum()

    record = vet("x", of_everything, Condition(name="x"))
    pinned = (-0.033264, -0.141274, 0.030661, -0.069806, 3.001, 3.024897, 3.000001, 3.084801)
    assert record.values + record.slopes == pytest.approx(pinned, rel=1e-5)


def test_a_threshold_far_up_the_axis_is_part_of_a_term():
    low, high = (
        vet("x", lambda step, bar=bar: (step.alpha - bar).relu().mean(), Condition(name="x")) for bar in (0.9, 0.91)
    )
    assert not low.same_as(high)


def one_step(condition, own):
    batch = max(islice(batches(condition, 0), 40), key=lambda batch: batch.pulled.any(1).sum())
    run = bundled_run("handover-s0")
    trainer = Trainer(run.model().weights, condition, Engine(torch.device("cpu"), torch.float32, False), own)
    terms, _ = trainer.step(batch, moment_at(0.05, condition))
    return terms, trainer.weights["embedding"].grad, batch, run.read(batch.inputs).states


def documented_plane(source_changes=("", "")):
    page = (paths.ROOT / "docs/training.md").read_text(encoding="utf-8")
    (source,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "plane_anchor" in block)
    exec(source.replace(*source_changes), scope := {})
    return scope["plane"].condition, {name: scope[name] for name in ("plane_anchor", "plane_anti")}


def test_the_docs_plane_is_the_sources_with_no_key_for_it():
    condition, own = documented_plane()
    assert all(vet(name, term, condition) for name, term in own.items())
    terms, _, batch, states = one_step(condition, own)
    length, pooled = np.hypot(states[..., 0], states[..., 1]), []
    for window, positions, pulled in zip(batch.window, batch.positions, batch.pulled, strict=True):
        pooled += [-0.1 * np.log(np.exp((at[positions[pulled]] - 1) / 0.1).mean()) for at in length[:, window]]
    expected = {"plane_anchor": np.mean(pooled) / 2, "plane_anti": np.mean(length[:, batch.inputs > 0] ** 2)}
    assert terms == pytest.approx(expected | {"task": terms["task"], "anchor": 0, "anti": 0}, abs=2e-5)


def test_with_alpha_for_the_length_those_terms_give_handovers_own_gradient():
    on_axis = one_step(*documented_plane(("step.states[..., :2].norm(dim=-1)", "step.states[..., 0]")))[1]
    assert on_axis.numpy() == pytest.approx(one_step(Condition(name="x"), {})[1].numpy(), abs=1e-6)
