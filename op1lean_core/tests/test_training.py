"""`op1lean train`, on runs of a few steps."""

from itertools import islice

import numpy as np
import pytest
import torch

from op1lean_core import open_store
from op1lean_core.conditions import Condition, bundled_conditions
from op1lean_core.grammar.colors import NON_RED, RED
from op1lean_core.grammar.vocabulary import SYNTAX_TOKENS, TOKEN_GROUPS, colors_of
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import choose_engine
from op1lean_core.training.sweep import missing_jobs


def test_a_sweep_goes_round_the_conditions_seed_by_seed(tmp_path):
    entries = [entry for entry in bundled_conditions().values() if not entry.followup]
    labels = [job.label for job in missing_jobs(copy_runs(tmp_path, "control-s0"), entries, None, 4950, None)]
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
