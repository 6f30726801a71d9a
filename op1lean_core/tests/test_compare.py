"""`op1lean compare`, and the differences behind it."""

import io

import pandas as pd
import pytest
from scipy import stats

from op1lean_core import compare, open_store, table
from op1lean_core.tests.helpers import bundled_run, copy_runs, relabelled, save_run, store_of, with_steps


def gaps(store, name):
    return table("E3-gap", store, per_run=True).query("condition == @name")["value"].to_numpy()


def only_row(frame):
    return dict(zip(frame["statistic"], frame["value"], strict=True)) | frame.iloc[0][["method", "note"]].to_dict()


def test_conditions_pair_by_model_seed_and_not_by_label():
    store = store_of(*(f"handover-s{seed}" for seed in range(5)), "whole-s0", "whole-s1")
    row, expected = (
        only_row(compare("E3-gap", store, "handover")),
        stats.ttest_rel(gaps(store, "whole"), gaps(store, "handover")[2:4]),
    )
    assert (row["method"], row["seeds"]) == ("paired", 2)
    assert row["note"] == "leaves out 3 runs with no partner"
    pairs = compare("E3-gap", store, "handover", per_run=True)
    joined = table("E3-gap", store, per_run=True).pivot(index="model_seed", columns="condition", values="value")
    assert pairs.set_index("model_seed")["value"].to_dict() == (joined["whole"] - joined["handover"]).dropna().to_dict()
    assert (row["95% low"], row["95% high"]) == pytest.approx(expected.confidence_interval())


def test_with_no_shared_model_seed_the_interval_is_welchs():
    store = store_of(*(f"handover-s{seed}" for seed in range(4)), "difference-s0", "difference-s1")
    row = only_row(compare("E3-gap", store, "handover"))
    expected = stats.ttest_ind(gaps(store, "difference"), gaps(store, "handover"), equal_var=False)
    assert (row["method"], row["seeds"], row["baseline seeds"]) == ("Welch", 2, 4)
    assert (row["95% low"], row["95% high"]) == pytest.approx(expected.confidence_interval())


@pytest.mark.parametrize(("first_seed", "method", "seeds"), [(101, "paired", 5), (102, "Welch", 6), (105, "Welch", 6)])
def test_a_few_shared_seeds_never_cost_the_other_runs(first_seed, method, seeds):
    arm = [relabelled(bundled_run(f"whole-s{seed}"), "arm", seed, first_seed=first_seed) for seed in range(6)]
    row = only_row(compare("E3-gap", store_of(*arm, *(f"handover-s{seed}" for seed in range(6))), "handover"))
    assert (row["method"], row["seeds"], row["baseline seeds"]) == (method, seeds, seeds)


def test_runs_of_different_lengths_are_not_compared_here_or_in_f1(cli, small):
    save_run(small / "followups", with_steps(bundled_run("skip-cut-s0"), 5))
    for words in ("compare", "E3-gap", "--baseline", "handover"), ("show", "F1-differences"):
        output = cli(*words, "--store", small, "--followups", "--format", "csv")[1]
        rows = pd.read_csv(io.StringIO(output)).query("condition == 'skip-cut'")
        assert (set(rows["statistic"]), set(rows["note"])) == ({"seeds"}, {"not compared: 5 against 4950 steps"})


def test_another_store_is_the_baseline_of_the_same_conditions(cli, three, tmp_path):
    for seed in range(2):
        save_run(tmp_path, relabelled(bundled_run(f"handover-s{seed + 5}"), "handover", seed, tau=0.2))
    output = cli("compare", "E3-gap", "--store", three.path, "--baseline-store", tmp_path, "--format", "csv")[1]
    row = only_row(pd.read_csv(io.StringIO(output)))
    assert row["mean"] == pytest.approx((gaps(three, "handover") - gaps(open_store(tmp_path), "handover")).mean())
    assert row["note"] == "another recipe than the baseline's: tau = 0.1"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("E3-gap",), "Give one baseline"),
        (("E3-gap", "--baseline", "handovr"), "Did you mean handover"),
        (("E5-points", "--baseline", "handover"), "not a table of seed means"),
        (("E3-gap", "--baseline-store", "other"), "no condition of"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(cli, three, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(copy_runs(tmp_path / "other", "control-s0").parent)
    status, output = cli("compare", *words, "--store", three.path)
    assert (status, cause in output) == (2, True)
