"""A sweep over processes or Dask: what it stores, and what it leaves when something goes wrong."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext

import psutil
import pytest

from op1lean_core import Condition, InputError, open_store
from op1lean_core.store.file import read_run
from op1lean_core.store.folder import Store
from op1lean_core.tests.helpers import OP1LEAN, bundled_run, call, contents, copy_runs, relabelled, save_run, with_steps
from op1lean_core.training.run import Job
from op1lean_core.training.sweep import sweep
from op1lean_core.training.workers import Processes

BAD_AND_GOOD = "[bad]\nruns = 1\ntau = 1e-45\n[good]\nruns = 2"
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@contextmanager
def started(*words):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    # Under nohup, or in the background of a script, Ctrl-C would start out ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*OP1LEAN, *map(str, words)], env=environment, start_new_session=True, **streams) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            process.kill()


def test_here_and_on_dask_a_failed_job_loses_no_other_and_the_runs_are_the_same(cli, cluster, tmp_path):
    (tmp_path / "c.toml").write_text(BAD_AND_GOOD)
    words = ("train", "--conditions", tmp_path / "c.toml", "--steps", 3, "--store")
    with cluster(1) as dask:
        results = [cli(*words, tmp_path / "there", "--scheduler", dask.scheduler_address)]
    results.append(cli(*words, tmp_path / "here", "--jobs", 2))
    for status, output in results:
        assert (status, output.count("bad-s0: failed: the loss is not finite"), "Traceback" in output) == (2, 1, False)
    for there, here in zip(*(open_store(tmp_path / name) for name in ("there", "here")), strict=True):
        assert there.label == here.label
        assert there.weights["embedding"] == pytest.approx(here.weights["embedding"], abs=1e-3)
    assert [run.label for run in open_store(tmp_path / "here")] == ["good-s0", "good-s1"]


def test_the_same_seed_gives_the_same_file_and_two_sweeps_share_a_store(cli, tmp_path):
    words = ("train", "handover-tied", "--seeds", 2, "--steps", 2, "--jobs", 1, "--store")
    with started(*words, tmp_path / "shared") as other:
        assert cli(*words, tmp_path / "shared")[0] == 0
        assert other.wait() == 0
    assert cli(*words, tmp_path / "alone")[0] == 0
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")
    assert "already has" in cli(*words, tmp_path / "alone")[1]


@pytest.mark.parametrize(("seed", "steps", "succeeds"), [(0, 1, True), (5, 9, False)], ids=["its label", "a recipe"])
def test_a_run_that_arrives_meanwhile_stays_and_the_finished_one_is_set_aside(
    tmp_path, monkeypatch, seed, steps, succeeds
):
    arrival, submit = with_steps(relabelled(bundled_run("handover-s0"), "mine", seed), steps), Processes.submit

    def submit_and_be_overtaken(self, job):
        save_run(tmp_path, arrival)
        return submit(self, job)

    monkeypatch.setattr(Processes, "submit", submit_and_be_overtaken)
    with nullcontext() if succeeds else pytest.raises(InputError, match="1 of 1 runs failed"):
        sweep(tmp_path, [Job(Condition(name="mine"), 0, 1)], None, None)
    assert read_run(*tmp_path.glob("set-aside/*/*")).label == "mine-s0"
    (run,) = open_store(tmp_path)
    assert (run.weights["embedding"] == arrival.weights["embedding"]).all()


@posix
@pytest.mark.parametrize(("stop", "whom"), [("SIGINT", "group"), ("SIGKILL", "sweep"), ("SIGKILL", "worker")])
def test_a_signal_leaves_no_orphan_and_a_usable_store(tmp_path, stop, whom):
    seeds = 4 if whom == "worker" else 50
    with started("train", "handover", "--store", tmp_path, "--steps", 4, "--seeds", seeds, "--jobs", 2) as process:
        assert "run 1 of" in process.stdout.readline()
        family = psutil.Process(process.pid).children(recursive=True)
        worker = next(child for child in family if "spawn_main" in " ".join(child.cmdline()))
        os.kill({"group": -process.pid, "sweep": process.pid, "worker": worker.pid}[whom], getattr(signal, stop))
        output = process.stdout.read()
        status = process.wait()
    deadline = time.monotonic() + 20
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in family):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert "Traceback" not in output
    stored = len(Store.so_far(tmp_path).runs)
    if whom == "worker":
        assert (status, output.count("failed: its process died"), stored) in [(2, 1, 3), (0, 0, 4)]
    else:
        assert (status != 0, 1 <= stored < seeds) == (True, True)


@posix
def test_ctrl_c_while_a_worker_starts_stops_the_sweep(cli, tmp_path, monkeypatch):
    submit = ProcessPoolExecutor.submit

    def interrupted(*args):
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        return submit(*args)

    monkeypatch.setattr(ProcessPoolExecutor, "submit", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        status, _ = cli("train", "handover", "--store", tmp_path, "--steps", 1, "--seeds", 1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (status != 0, contents(tmp_path), multiprocessing.active_children()) == (True, {}, [])


def test_a_file_that_is_copied_in_mid_sweep_costs_no_finished_run(cli, tmp_path, monkeypatch):
    submit = Processes.submit

    def submit_and_copy(self, job):
        shutil.copy(tmp_path / "control-s0.safetensors", tmp_path / "copy.safetensors")
        return submit(self, job)

    monkeypatch.setattr(Processes, "submit", submit_and_copy)
    status, output = cli("train", "handover", "--store", copy_runs(tmp_path, "control-s0"), "--steps", 1, "--seeds", 1)
    (kept,) = tmp_path.glob("set-aside/*/handover-s0.safetensors")
    assert (status, f"is kept as {kept}" in output, read_run(kept).label) == (2, True, "handover-s0")


def test_a_scheduler_with_no_workers_says_so_and_one_that_dies_ends_the_sweep(cluster, tmp_path):
    dask = cluster(0)
    with started("train", "handover", "--store", tmp_path / "runs", "--scheduler", dask.scheduler_address) as process:
        try:
            assert "Waiting for a worker" in process.stdout.readline()
        finally:
            dask.close()
        output = process.stdout.read()
        assert (process.wait(), "is gone" in output, "Traceback" in output) == (2, True, False)


def test_a_store_that_cannot_be_written_is_refused_at_once(cli, tmp_path):
    (tmp_path / "file").write_text("")
    status, output = cli("train", "handover", "--store", tmp_path / "file/runs")
    assert (status, output.count("\n"), "can't be written" in output) == (2, 1, True)


def test_the_longest_name_trains_with_every_further_key(cli, tmp_path):
    keys = (
        'crops = "cut-only"\nanti = [1, 2]\nlate_bias = -1\nfirst_seed = 7\nconcept = "mix"\nbase = "handover-tied"\n'
    )
    (tmp_path / "c.toml").write_text(
        f'[{"a" * 100}]\nruns = 1\n{keys}order = ["op", "op2", "op1", "=", "answer", "newline"]'
    )
    assert cli("train", "--store", tmp_path, "--conditions", tmp_path / "c.toml", "--steps", 2)[0] == 0
    (run,) = open_store(tmp_path)
    assert (run.record.format, run.model_seed) == (3, 7)
    assert run.trace["alpha"][-1, :, 0] == pytest.approx(run.op1_alpha().mean(1), abs=1e-3)
    shown = cli("show", "runs-conditions", "--store", tmp_path)[1]
    assert all(f"{key} = " in shown for key in ("readout", "crops", "anti", "late_bias", "order"))


def test_when_the_compiler_fails_one_line_says_that_training_is_eager_and_why(tmp_path):
    env = {"CXX": str(tmp_path / "missing"), "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    script = (
        "from op1lean_core import Condition\nfrom op1lean_core.training.run import Job, train_run\n"
        "train_run(Job(Condition(name='x'), 0), lambda news: (print(news), exit()))"
    )
    (line,) = call(sys.executable, "-c", script, env=env).stdout.splitlines()
    assert line.startswith("Training eagerly, which is slower, since compiling failed:")
    assert "compiler" in line.partition("failed:")[2]
