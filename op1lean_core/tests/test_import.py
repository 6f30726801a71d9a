"""`op1lean import` and `export`."""

import json
import shutil
from copy import deepcopy

import numpy as np
import pytest
import safetensors.numpy

from op1lean_core import open_store, table
from op1lean_core.store import file
from op1lean_core.studies.report.e7_labeller import studied_lines
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, relabelled, save_run, with_weights
from op1lean_core.tests.source_store import artifacts_of, probes, publish, read_back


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
    "another window length: block_size = 32": lambda run: run["config"]["model"].update(block_size=32),
    "newline mask is True": lambda run: run["config"]["model"].update(line_mask_token=1),
    "82 epochs": lambda run: run["config"].update(scheduler={"epochs": 82}),
    "anchors to a plane": lambda run: run["entry"].update(condition="handover-plane"),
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
    about = "source conditions vocab roles n_slices token_groups answer_ops line_groups crop_patterns redness"
    assert list(metrics) == [*about.split(), "grammar_ops", "runs"]
    assert [(c["cond"], c["seeds"], c["span"]) for c in metrics["conditions"]] == [
        ("handover-slot", 1, 4),
        ("handover", 2, 6),
    ]
    run = metrics["runs"][-1]
    assert run["n_lines"]["hue-hsv"] == {"answer-only": 19, "none": 1463}
    assert 0 < run["op1_redness"]["hue-hsv"]["none"] < 0.2
    readout = dict(zip(metrics["vocab"], run["e1_full"]["readout"], strict=True))
    assert (len(readout), readout["="], readout["\n"]) == (229, run["e1"]["readout"]["="], run["e1"]["readout"]["⏎"])
    op1 = studied_lines("difference", "red answer")[:, 0] - 3
    at_op1 = arrays["handover-s1/op1_alpha"][:, op1].mean(1)
    assert arrays["handover-s1/difference/line_alpha"][0] == pytest.approx(at_op1, abs=1e-5)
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


def test_the_model_seed_and_the_mask_are_recorded_as_what_they_are(bring, tmp_path):
    run = artifacts_of(bundled_run("newline-mask-s1"))
    run["config"]["seed"], run["config"]["model"]["line_mask_token"] = 401, 1
    assert bring([run])[0] == 0
    (stored,) = open_store(tmp_path / "store")
    assert (stored.model_seed, stored.condition.changes()) == (401, {"newline_mask": True, "first_seed": 400})


@pytest.mark.parametrize("experiment", ["ex-2.2.11", "ex-2.2.9"])
def test_a_run_imported_in_format_1_counts_as_done(bring, runs, tmp_path, experiment):
    publish(tmp_path / "source", runs[1:], experiment=experiment)
    bring(None, "--experiment", experiment)
    (run,) = open_store(tmp_path / "store")
    record = json.loads(run.record.model_dump_json(exclude={"model_seed", "terms", "checkpoints", "expected"})) | {
        "format": 1
    }
    record["condition"] = dict(list(record["condition"].items())[:9])
    digest = np.frombuffer(file.digest_of(run.weights, json.dumps(record)), np.uint8)
    safetensors.numpy.save_file(
        run.weights | {"digest": digest}, tmp_path / "store" / run.file, {"op1lean": json.dumps(record)}
    )
    before = contents(tmp_path / "store")
    status, output = bring(None, "--experiment", experiment)
    assert (status, "wrote 0" in output, contents(tmp_path / "store")) == (0, True, before)


@pytest.fixture(params=["bundled", "reference"])
def one_run(request, runs, tmp_path):
    """A run's artifacts and the probes, with ex-2.2.11 already in the source store."""
    if request.param == "bundled":
        publish(tmp_path / "source", runs)
        return runs[1], probes()
    shutil.copytree(request.getfixturevalue("reference") / "store", tmp_path / "source", copy_function=shutil.copyfile)
    for folder in (tmp_path / "source").glob("**/"):
        folder.chmod(0o755)
    return read_back(tmp_path / "source", "handover-s0")


@pytest.mark.parametrize(("experiment", "first_seed"), [("ex-2.2.9", 0), ("ex-2.2.12", 100)])
def test_the_named_conditions_of_a_later_experiment_import(bring, one_run, tmp_path, experiment, first_seed):
    run, lines = one_run
    run["entry"].update(label="tau0.3-s2", condition="tau0.3", seed=2, tau=0.3)
    run["config"]["seed"] = first_seed + 2
    others = [{"label": "control-plane-s0", "condition": "control-plane"}]
    publish(tmp_path / "source", [run], lines, experiment, others)
    (tmp_path / "c.toml").write_text('["tau0.3"]\ntau = 0.3\nanti = [1, 1]')
    options = ("--experiment", experiment, "--conditions", tmp_path / "c.toml")
    assert bring(None, *options)[0] == 2
    assert "Did you mean tau0.3" in bring(None, "tau0.4", *options)[1]
    assert bring(None, "tau0.3", *options)[0] == 0
    assert [(run.model_seed, run.condition.anti) for run in open_store(tmp_path / "store")] == [
        (first_seed + 2, (1, 1))
    ]
    assert "no such ref" in bring(None, "tau0.3", *options, "--probes", "ex-0")[1]


def test_a_value_that_is_not_finite_is_never_exported(cli, tmp_path):
    save_run(tmp_path / "runs", with_weights(bundled_run("handover-s0"), {"s_z": np.array([1e38], np.float32)}))
    status, output = cli("export", "--store", tmp_path / "runs", "--out", tmp_path / "out")
    assert (status, "is not finite" in output, (tmp_path / "out").exists()) == (2, True, False)
