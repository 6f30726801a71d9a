import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from op1lean_core import open_store
from op1lean_core.cli import main
from op1lean_core.tests.helpers import TABLES_ONLY, copy_runs, run_checks

settings.register_profile("harness", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("harness")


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
def cli(capsys):
    """Call the command line in this process, for its exit status and all that it printed."""

    def run(*words):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, words)))
        return stopped.value.code, "".join(capsys.readouterr())

    return run
