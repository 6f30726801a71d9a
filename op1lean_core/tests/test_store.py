"""Run files and stores: what opens, and what is refused with which words."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from op1lean_core import open_store, paths
from op1lean_core.store.file import MAX_BYTES, encode_run, read_run
from op1lean_core.store.run import Imported
from op1lean_core.tests.helpers import bundled_run, contents, copy_runs, relabelled, save_run


def with_weights(label, **changes):
    run = bundled_run(label)
    weights = {name: weight for name, weight in (run.weights | changes).items() if weight is not None}
    return encode_run(replace(run, weights=weights))


def with_record(run, **changes):
    return replace(run, record=run.record.model_copy(update=changes))


def good():
    return (paths.RUNS / "handover-s0.safetensors").read_bytes()


SPOILED = {
    "is empty": lambda: b"",
    "is truncated": lambda: good()[:-100],
    "is not a run file": lambda: b"hello",
    "Git LFS pointer": lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "fails its own digest": lambda: good()[:-1000] + bytes([good()[-1000] ^ 1]) + good()[-999:],
    "changed after it was written": lambda: good().replace(b"handover-s0", b"handover-s7"),
    "has no op1lean record": lambda: safetensors.numpy.save({"x": np.zeros(1)}),
    "format version 2": lambda: safetensors.numpy.save({}, {"op1lean": json.dumps({"format": 2})}),
    "label: must be safe": lambda: encode_run(with_record(bundled_run("handover-s0"), label="../x")),
    "'2/up' is missing": lambda: with_weights("handover-s0", **{"2/up": None}),
    "'bias' is unexpected": lambda: with_weights("handover-s0", bias=np.zeros(1)),
    "'s_z' has shape (2,), but should have (1,)": lambda: with_weights("handover-s0", s_z=np.ones(2)),
    "'s_z' is not finite": lambda: with_weights("handover-s0", s_z=np.array([np.nan])),
    "'s_z' is int64": lambda: with_weights("handover-s0", s_z=np.array([1], np.int64)),
    "'readout' is missing": lambda: with_weights("handover-s0", readout=None),
    "'readout' is unexpected": lambda: with_weights("handover-tied-s0", readout=np.ones((256, 64))),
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


def other_steps(run):
    return with_record(run, provenance=run.record.provenance.model_copy(update={"steps": 20}))


def imported(run):
    return replace(with_record(run, provenance=Imported(steps=4950, experiment="ex-1", artifacts={})), trace={})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: relabelled(run, "handover", 1, tau=0.2), "tau 0.2 against 0.1"),
        (other_steps, "steps 20 against 4950"),
        (imported, "origin imported from ex-1 against trained"),
        (lambda run: relabelled(run, "Handover", 1), "name Handover against handover"),
        (lambda run: with_record(run, seed=0), "the same condition and seed"),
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
    run.weights["0/out"] = run.weights["0/out"].T
    assert (read_run(save_run(tmp_path, run)).weights["0/out"] == run.weights["0/out"]).all()


def test_a_run_gives_the_same_bytes_each_time():
    assert encode_run(bundled_run("handover-s0")) == good()


def test_the_bundled_runs_are_full_length_in_one_precision_and_within_their_size_limits():
    runs = open_store().with_followups.runs
    assert {(run.record.provenance.steps, run.record.provenance.precision) for run in runs} == {(4950, "bfloat16")}
    assert all(sum(array.nbytes for array in run.trace.values()) < 30_000 for run in runs)
    assert sum(path.stat().st_size for path in paths.FIXTURES.rglob("*")) < 55e6
