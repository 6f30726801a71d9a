"""Run files and stores: what opens, and what is refused with which words."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from op1lean_core import InputError, open_store
from op1lean_core.store.file import MAX_BYTES, encode_run, read_run
from op1lean_core.store.record import Imported, Record
from op1lean_core.tests.helpers import (
    FORMAT_2,
    RELEASED,
    RUNS,
    bundled_file,
    bundled_run,
    contents,
    copy_runs,
    relabelled,
    save_run,
    with_record,
    with_steps,
    with_weights,
)


def file_with(label, **changes):
    return encode_run(with_weights(bundled_run(label), changes))


def good():
    return (RUNS / "handover-s0.safetensors").read_bytes()


SPOILED = {
    "is empty": lambda: b"",
    "is truncated": lambda: good()[:-100],
    "is not a run file": lambda: b"hello",
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "fails its own digest": lambda: good()[:-1000] + bytes([good()[-1000] ^ 1]) + good()[-999:],
    "changed after it was written": lambda: good().replace(b"handover-s0", b"handover-s7"),
    "has no op1lean record": lambda: safetensors.numpy.save({"x": np.zeros(1)}),
    "format version 4": lambda: safetensors.numpy.save({}, {"op1lean": json.dumps({"format": 4})}),
    "label: must be safe": lambda: encode_run(with_record(bundled_run("handover-s0"), label="../x")),
    "'2/up' is missing": lambda: file_with("handover-s0", **{"2/up": None}),
    "'bias' is unexpected": lambda: file_with("handover-s0", bias=np.zeros(1)),
    "'s_z' has shape (2,), but should have (1,)": lambda: file_with("handover-s0", s_z=np.ones(2)),
    "'s_z' is not finite": lambda: file_with("handover-s0", s_z=np.array([np.nan])),
    "'s_z' is int64": lambda: file_with("handover-s0", s_z=np.array([1], np.int64)),
    "'embedding' has values past": lambda: file_with("handover-s0", embedding=np.full((256, 64), 1e25)),
    "'embedding' has a row near 0": lambda: file_with("handover-s0", embedding=np.full((256, 64), 1e-25)),
    "model_seed is not": lambda: encode_run(with_record(bundled_run("handover-s0"), model_seed=7)),
    "'readout' is missing": lambda: file_with("handover-s0", readout=None),
    "'readout' is unexpected": lambda: file_with("handover-tied-s0", readout=np.ones((256, 64))),
    "'trace/step' is missing": lambda: encode_run(replace(bundled_run("handover-s0"), trace={})),
}


def refusal(cli, folder):
    before = contents(folder)
    status, output = cli("show", "runs", "--store", folder)
    assert (status, output.count("\n")) == (2, 1)
    assert contents(folder) == before
    return output


@pytest.mark.parametrize("cause", SPOILED)
def test_a_spoiled_file_is_refused_by_name_and_cause(cli, tmp_path, cause):
    (tmp_path / "bad.safetensors").write_bytes(SPOILED[cause]())
    output = refusal(cli, tmp_path)
    assert "bad.safetensors" in output
    assert cause in output


def test_a_file_past_the_size_limit_is_refused_unread(cli, tmp_path, monkeypatch):
    with (tmp_path / "huge.safetensors").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    monkeypatch.delattr("pathlib.Path.read_bytes")
    status, output = cli("show", "runs", "--store", tmp_path)
    assert (status, "past the limit" in output) == (2, True)


def test_an_empty_or_missing_store_is_an_error(cli, tmp_path):
    assert "holds no .safetensors file" in refusal(cli, tmp_path)
    assert "is not a folder" in refusal(cli, tmp_path / "nowhere")


def imported(run):
    return replace(with_record(run, provenance=Imported(steps=4950, experiment="ex-1", artifacts={})), trace={})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: relabelled(run, "handover", 1, tau=0.2), "tau 0.2 against 0.1"),
        (lambda run: with_steps(run, 20), "steps 20 against 4950"),
        (lambda run: relabelled(run, "handover", 1, first_seed=200), "first_seed 200 against 100"),
        (imported, "origin imported from ex-1 against trained"),
        (lambda run: relabelled(run, "Handover", 1), "name Handover against handover"),
        (lambda run: with_record(run, seed=0, model_seed=100), "the same condition and seed"),
        (lambda run: relabelled(bundled_run("handover-s0"), "handover", 1), "the same weights"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(cli, tmp_path, change, cause):
    save_run(copy_runs(tmp_path, "handover-s0"), change(bundled_run("handover-s1")))
    output = refusal(cli, tmp_path)
    assert cause in output
    assert "handover-s0.safetensors" in output


def test_a_transposed_array_is_stored_unscrambled(tmp_path):
    run = bundled_run("control-s0")
    run = with_weights(run, {"0/out": run.weights["0/out"].T})
    assert (read_run(save_run(tmp_path, run)).weights["0/out"] == run.weights["0/out"]).all()


def test_a_run_gives_the_same_bytes_each_time():
    assert encode_run(bundled_run("upright-s0")) == bundled_file("upright-s0").read_bytes()


def test_a_format_1_file_opens_with_its_digest_and_counts_as_trained(cli, tmp_path):
    store = shutil.copytree(RELEASED, tmp_path / "runs")
    (run,) = open_store(store)
    assert (run.record.format, run.model_seed, run.condition.changes()) == (1, 100, {"readout": "tied"})
    assert run.digest[:16] in (store / "snapshots/runs.md").read_text(encoding="utf-8")
    assert "already has" in cli("train", "handover-tied", "--store", store, "--seeds", 1, "--steps", 2)[1]
    assert contents(store) == contents(RELEASED)


def test_a_format_2_file_opens_with_its_digest_and_counts_as_trained(cli, tmp_path):
    store = shutil.copytree(FORMAT_2, tmp_path / "runs")
    (run,) = open_store(store)
    assert (run.record.format, run.model_seed, run.record.expected, run.checkpoints) == (2, 7, None, [])
    assert run.condition.changes() == {"readout": "tied", "crops": "whole", "anti": (2.5, 1), "first_seed": 7}
    assert run.digest[:16] in (store / "snapshots/runs.md").read_text(encoding="utf-8")
    assert "already has" in cli("train", "--conditions", store / "conditions.toml", "--store", store, "--steps", 2)[1]
    assert contents(store) == contents(FORMAT_2)


@pytest.mark.parametrize(("experiment", "model_seed"), [("ex-2.2.11", 103), ("ex-2.2.9", None)])
def test_a_format_1_import_has_a_model_seed_only_if_it_is_the_reports(experiment, model_seed):
    provenance = {"origin": "imported", "steps": 4950, "experiment": experiment, "artifacts": {}}
    fields = {"format": 1, "label": "a-s3", "seed": 3, "condition": {"name": "a"}, "provenance": provenance}
    assert Record.model_validate_json(json.dumps(fields)).model_seed == model_seed


def test_a_run_is_found_by_condition_and_seed(three):
    assert three["handover", 1].label == "handover-s1"
    for key, cause in (("handover", 2), "It has 0, 1"), (("handovr", 0), "Did you mean"), ("handover", "and seed"):
        with pytest.raises(InputError, match=cause):
            three[key]
