"""`op1lean train`, on runs of a few steps."""

from itertools import islice

import numpy as np
import pytest
import torch

from op1lean_core import load_study, open_store
from op1lean_core.conditions import Condition, bundled_conditions
from op1lean_core.grammar.colors import NON_RED, RED
from op1lean_core.grammar.vocabulary import SYNTAX_TOKENS, TOKEN_GROUPS, colors_of
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs
from op1lean_core.training import sweep
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import choose_engine
from op1lean_core.training.plan import plan, still_to_do
from op1lean_core.training.run import Job


def test_a_sweep_goes_round_the_conditions_seed_by_seed(tmp_path):
    entries = [entry for entry in bundled_conditions().values() if not entry.followup]
    jobs = plan(load_study("report"), entries, None, 4950, None)
    labels = [job.label for job in still_to_do(open_store(copy_runs(tmp_path, "control-s0")), jobs)]
    assert labels[:4] == ["handover-tied-s0", "handover-slot-s0", "handover-s0", "control-s1"]
    assert len(labels) == 53


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("handover", "--steps", 3), "steps 3 against 4950"),
        (("control", "--seeds", 10**9), "past the limit of 10,000"),
        (("handovr",), "Did you mean handover"),
        (("control", "--device", "abacus"), "Can't train on device 'abacus'"),
        (("control", "--scheduler", "nowhere://"), "No Dask scheduler answers"),
    ],
)
def test_a_wrong_call_changes_nothing(cli, tmp_path, words, cause):
    before = contents(copy_runs(tmp_path, "handover-s0"))
    status, output = cli("train", *words, "--store", tmp_path)
    assert (status, cause in output) == (2, True)
    assert contents(tmp_path) == before


def test_a_file_with_the_new_runs_name_is_never_overwritten(cli, tmp_path):
    (copy_runs(tmp_path, "control-s0") / "control-s0.safetensors").rename(tmp_path / "handover-s0.safetensors")
    before = contents(tmp_path)
    status, output = cli("train", "handover", "--store", tmp_path, "--seeds", 1, "--steps", 1)
    assert (status, "holds another run than handover-s0" in output) == (2, True)
    assert contents(tmp_path) == before


def test_switches_combine_in_a_users_own_arm(cli, tmp_path):
    (tmp_path / "c.toml").write_text("[mine]\nruns = 1\nclean_readout = true\nnewline_mask = true\nskip_cut = true")
    assert cli("train", "--store", tmp_path, "--conditions", tmp_path / "c.toml", "--steps", 2)[0] == 0
    (run,) = open_store(tmp_path).runs
    readout = run.weights["readout"].astype(float)
    assert np.flatnonzero(readout[:, 0] == 0).tolist() == sorted([*TOKEN_GROUPS["non-red"], *SYNTAX_TOKENS])
    assert np.linalg.norm(readout, axis=1) == pytest.approx(1, abs=1e-3)
    assert run.condition.newline_mask
    assert run.trace["step"].tolist() == [0, 2]


def test_a_bundled_trace_counts_the_lines_of_its_own_batches_and_ends_at_its_weights():
    run = bundled_run("handover-s0")
    assert run.trace["step"].tolist() == list(range(0, 4951, 50))
    counts = np.zeros((2, 3))
    for batch in islice(batches(Condition(name="x"), 100), 1000):
        for (op1, op2, answer), drew, pulled in zip(colors_of(batch.lines).T, batch.drew, batch.pulled, strict=True):
            kind = (
                0 if NON_RED[op1] and NON_RED[op2] and RED[answer] else 1 if drew.tolist() == [0, 0, 0, 0, 1, 0] else 2
            )
            counts[int(not pulled.all()), kind] += 1
    assert (run.trace["lines"][:21].sum(0) == counts).all()
    assert (run.trace["pull"] <= run.trace["lines"][..., None] + 1e-6).all()
    assert run.trace["alpha"][-1, :, 0] == pytest.approx(run.op1_alpha().mean(1), abs=1e-3)
    assert run.trace["e1"][-1] == pytest.approx(run.group_e1(), abs=1e-3)


def test_without_fast_bfloat16_training_is_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    assert choose_engine("cpu", 1).products == torch.float32


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        ("[renamed]", "handover-s0"),
        ("[later]\nfirst_seed = 99\nanti_slices = [0, 1, 2, 3, 4]\nterms = { absolute = [0, 0] }", "handover-s0"),
        ("[a]\nanchor_weight = 0\n[b]\nanchor_weight = 0\ntau = 0.3", "a-s0"),
    ],
)
def test_a_run_that_would_repeat_another_is_refused_before_training(cli, tmp_path, text, twin):
    (copy_runs(tmp_path, "handover-s0") / "c.toml").write_text(text)
    status, output = cli("train", "--store", tmp_path, "--conditions", tmp_path / "c.toml")
    assert (status, f"would repeat {twin}" in output) == (2, True)


def test_so_is_one_that_would_repeat_a_run_of_an_extended_study(cli, project):
    (project / "conditions.toml").write_text('["tau-0.1"]\ntau = 0.1')
    assert "tau-0.1-s0 would repeat handover-s0" in cli("train")[1]


def test_a_device_that_cannot_take_a_step_is_refused_at_once(cli, tmp_path, monkeypatch):
    def lacks_an_operation(job):
        raise RuntimeError("index_put_ has no deterministic implementation")

    monkeypatch.setattr(sweep, "find_device", torch.device)
    monkeypatch.setattr(sweep, "train_run", lacks_an_operation)
    status, output = cli("train", "control", "--store", tmp_path, "--device", "mps")
    assert (status, "Can't train on device 'mps': index_put_" in output) == (2, True)


def test_a_container_with_one_core_gets_one_worker(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 8)
    assert sweep._processes([Job(Condition(name="x"), seed, device="cpu") for seed in range(4)], None).capacity == 1
