import os
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from hypothesis import settings

from op1lean_core import open_store
from op1lean_core.cli import main
from op1lean_core.tests.helpers import (
    TABLES_ONLY,
    bundled_run,
    copy_runs,
    relabelled,
    run_checks,
    save_run,
    with_weights,
)

settings.register_profile("harness", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("harness")
if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has one core, for itself and for the commands that it calls.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def reference():
    """The folder of values from the source project's JAX code, which is not part of this repository."""
    if not os.environ.get("OP1LEAN_REFERENCE"):
        pytest.skip("OP1LEAN_REFERENCE is not set")
    return Path(os.environ["OP1LEAN_REFERENCE"])


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A store of three runs with its snapshots, to be read only."""
    folder = copy_runs(tmp_path_factory.mktemp("recorded"), "handover-s0", "handover-s1", "handover-slot-s0")
    result = run_checks(folder, "--regen-all", *TABLES_ONLY)
    assert result.returncode == 0, result.stdout
    return folder


@pytest.fixture(scope="session")
def three(recorded):
    return open_store(recorded)


@pytest.fixture
def small(recorded, tmp_path):
    """A copy of that store, under a path with a space and an accent."""
    return shutil.copytree(recorded, tmp_path / "my runs é")


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    """A new study, as the working folder, with handover-tied's weights standing in for five runs of its arm."""
    folder = tmp_path / "My Study é"
    assert cli("new", folder)[0] == 0
    for seed in range(5):
        run = relabelled(bundled_run(f"handover-tied-s{seed}"), "my-arm", seed, readout="own", anti=(2.5, 1.0))
        save_run(folder / "runs", with_weights(run, {"readout": run.weights["embedding"]}))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cluster(tmp_path):
    from distributed import LocalCluster

    def start(workers):
        where = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "scratch")}
        return LocalCluster(n_workers=workers, threads_per_worker=1, **where)

    with patch.dict(os.environ):  # Dask sets OMP_NUM_THREADS for the whole process.
        yield start


@pytest.fixture
def cli(capsys):
    """Call the command line in this process, for its exit status and all that it printed."""

    def run(*words):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, words)))
        return stopped.value.code, "".join(capsys.readouterr())

    return run
