"""`op1lean import` and `export`."""

import json
from copy import deepcopy

import numpy as np
import pytest

from op1lean_core import open_store, table
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, relabelled
from op1lean_core.tests.source_store import artifacts_of, probes, publish


@pytest.fixture(scope="module")
def published():
    return [artifacts_of(bundled_run(label)) for label in ("handover-tied-s0", "handover-s1")]


@pytest.fixture
def runs(published):
    return deepcopy(published)


@pytest.fixture
def bring(cli, tmp_path):
    """Publish runs, unless there are none, and import them."""

    def run(runs, *options, lines=None):
        if runs:
            publish(tmp_path / "source", runs, lines)
        before = contents(tmp_path / "source")
        result = cli("import", tmp_path / "source", "--store", tmp_path / "store", *options)
        assert contents(tmp_path / "source") == before
        return result

    return run


def test_runs_keep_their_weights_and_precision_and_a_second_import_writes_nothing(bring, runs, tmp_path):
    status, output = bring(runs)
    assert (status, "Largest disagreement" in output) == (0, True)
    for run, source in zip(open_store(tmp_path / "store").runs, runs, strict=True):
        assert (run.record.recipe.origin, run.trace) == ("imported from ex-2.2.11", {})
        assert all(run.weights[name].tobytes() == weight.tobytes() for name, weight in source["weights"].items())
    status, output = bring(runs)
    assert (status, "wrote 0" in output) == (0, True)


REPUBLISHED = {
    "checkpoint": lambda run: run["weights"]["0/up"].__imul__(1.000001),
    "run table entry": lambda run: run["entry"].update(retention=0.5),
    "eval arrays": lambda run: run["eval"]["mix/alpha"].__iadd__(1e-6),
}


@pytest.mark.parametrize("artifact", REPUBLISHED)
def test_a_republished_artifact_is_named_and_only_replace_overwrites(bring, runs, tmp_path, artifact):
    bring(runs[1:])
    before = contents(tmp_path / "store")
    REPUBLISHED[artifact](runs[1])
    status, output = bring(runs[1:])
    assert (status, f"handover-s1: changed since it was imported: {artifact}." in output) == (1, True)
    assert contents(tmp_path / "store") == before
    assert bring(None, "--replace")[0] == 0
    assert contents(tmp_path / "store") != before
    assert bring(None)[0] == 0


def test_a_run_that_left_the_source_is_named(bring, runs):
    bring(runs)
    status, output = bring(runs[:1])
    assert (status, "handover-s1: is no longer in the source" in output) == (1, True)


WRONG = {
    "rows_readout": lambda run: run["entry"]["rows_readout"].update(cf00=0.5),
    "mix alpha_pos": lambda run: run["entry"]["per_op"]["mix"]["alpha_pos"][4].__setitem__(0, np.nan),
    "mix/alpha:": lambda run: run["eval"]["mix/alpha"].__iadd__(0.003),
    "mix/alpha_lines": lambda run: run["eval"]["mix/alpha_lines"][2, 7].__iadd__(0.03),
}


@pytest.mark.parametrize("value", WRONG)
def test_a_run_that_disagrees_with_its_published_values_is_refused(bring, runs, tmp_path, value):
    WRONG[value](runs[1])
    status, output = bring(runs, "--replace")
    assert status == 1
    assert value in output.partition("handover-s1: refused")[2]
    assert list(contents(tmp_path / "store")) == ["handover-tied-s0.safetensors"]


UNUSABLE = {
    "another vocabulary": lambda run: run["config"]["tokenizer"]["vocabulary"].append("overlay"),
    "another architecture: n_head = 4": lambda run: run["config"]["model"].update(n_head=4),
    "label: must be safe as a file name": lambda run: run["entry"].update(label="../out"),
    "'other' is not known": lambda run: run["entry"].update(condition="other"),
    "the run table's keying": lambda run: run["entry"].update(keying="either"),
    "more tensors than the model": lambda run: run["weights"].update(extra=np.zeros(1)),
    "'s_z' is not finite": lambda run: run["weights"]["s_z"].fill(np.inf),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_source_writes_nothing(bring, runs, tmp_path, cause):
    UNUSABLE[cause](runs[1])
    status, output = bring(runs)
    assert (status, cause in output) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["source"]


@pytest.mark.parametrize("cause", ["is missing", "fails its hash"])
def test_a_lost_or_damaged_blob_is_named(bring, runs, tmp_path, cause):
    publish(tmp_path / "source", runs)
    blob = next((tmp_path / "source/cas").glob("*/*"))
    blob.unlink() if cause == "is missing" else blob.write_bytes(b"other")
    status, output = bring(None)
    assert (status, f"{blob.name} {cause}" in output) == (2, True)


def test_a_blob_past_the_size_limit_is_refused(bring, runs, monkeypatch):
    monkeypatch.setattr("op1lean_core.sca2.source.MAX_BYTES", 1000)
    status, output = bring(runs)
    assert (status, "past the limit of 1,000" in output) == (2, True)


def test_probe_lines_may_differ_only_in_the_hsv_ops_ties(bring, runs):
    lines = probes()
    lines["hue-hsv/tokens"][5, 4] += 7
    status, output = bring(runs, lines=lines)
    assert (status, "hue-hsv probe line 5 is not ours" in output) == (2, True)


def test_other_conditions_come_from_a_file(bring, tmp_path):
    (tmp_path / "c.toml").write_text("[strong]\nanchor_weight = 0.3")
    run = artifacts_of(relabelled(bundled_run("handover-s0"), "strong", 41))
    assert bring([run], "--conditions", tmp_path / "c.toml")[0] == 0
    (stored,) = open_store(tmp_path / "store").runs
    assert (stored.record.seed, stored.condition.anchor_weight) == (41, 0.3)


def test_a_trained_run_is_never_replaced_and_the_source_is_never_the_store(bring, cli, runs, tmp_path):
    before = contents(copy_runs(tmp_path / "store", "handover-s1"))
    assert bring(runs, "--replace")[0] == 2
    assert contents(tmp_path / "store") == before
    assert "inside the source" in cli("import", tmp_path / "source", "--store", tmp_path / "source/runs")[1]


def test_a_file_with_the_new_runs_name_is_never_overwritten(bring, runs, tmp_path):
    store = copy_runs(tmp_path / "store", "control-s0")
    (store / "control-s0.safetensors").rename(store / "handover-s1.safetensors")
    before = contents(store)
    status, output = bring(runs)
    assert (status, "holds another run than handover-s1" in output) == (2, True)
    assert contents(store) == before


def test_export_has_the_reports_layout_and_the_tables_values(cli, three, tmp_path):
    assert cli("export", "--store", three.path, "--out", tmp_path)[0] == 0
    metrics, arrays = json.loads((tmp_path / "metrics.json").read_text()), dict(np.load(tmp_path / "arrays.npz"))
    assert list(metrics["runs"][0]) == ["label", "cond", "seed", "tied", "s_z", "alpha_op1", "alpha_pos", "e1"]
    assert metrics["crop_patterns"]["0-5"] == pytest.approx(0.852833, abs=1e-6)
    shapes = {"op1_alpha": (5, 216), "h1": (5832, 6), "readout_e1": (256,), "hue-hsv/share_crop": (2, 5)}
    assert {name: arrays[f"handover-s1/{name}"].shape for name in shapes} == shapes
    assert arrays["grammar/through/answer"].shape == (11, 216)
    ours = table("E4-contribution", three, per_run=True).query("seed == 1")["value"]
    assert arrays["handover-s1/delta"].mean(0, float) == pytest.approx(ours.to_numpy(), abs=1e-6)


def test_the_reference_store_gives_the_source_projects_values(cli, reference, tmp_path):
    assert cli("import", reference / "store", "--store", tmp_path)[0] == 0
    assert cli("export", "--store", tmp_path, "--out", tmp_path)[0] == 0
    expected = json.loads((reference / "expected.json").read_text(encoding="utf-8"))
    arrays, store = dict(np.load(tmp_path / "arrays.npz")), open_store(tmp_path)
    runs = json.loads((tmp_path / "metrics.json").read_text())["runs"]
    assert {run["label"] for run in runs} == set(expected)
    for run in runs:
        label, theirs = run["label"], expected[run["label"]]
        for name, rows in theirs.pop("e1").items():
            assert run["e1"][name] == pytest.approx(rows, abs=1e-5)
        for name in "logodds", "delta":
            assert arrays[f"{label}/{name}"].mean(0, float) == pytest.approx(theirs.pop(name), abs=1e-4)
        gap, fit = (table(t, store, per_run=True).set_index("condition")["value"] for t in ("E3-gap", "E6-fit"))
        run["gap"], (run["intercept"], run["slope"]) = gap[run["cond"]], fit[run["cond"]]
        for name, value in theirs.items():
            np.testing.assert_allclose(run.get(name, arrays.get(f"{label}/{name}")), value, atol=1e-5, rtol=0)
