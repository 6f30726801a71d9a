"""Ways to call the harness as a user does, and to make small stores of the bundled runs."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

from op1lean_core import paths
from op1lean_core.conditions import bundled_conditions
from op1lean_core.store.file import encode_run, read_run

ARMS = [name for name, entry in bundled_conditions().items() if entry.followup]
TABLES_ONLY = ("-k", "test_observations")
_NOT_INHERITED = ("CI", "GITHUB_STEP_SUMMARY", "PYTEST_ADDOPTS")


def call(*command, cwd=paths.ROOT, env=()):
    environment = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED} | dict(env)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    return subprocess.run(list(map(str, command)), cwd=cwd, env=environment, **streams)


def run_checks(store, *options, **where):
    return call(sys.executable, "-m", "pytest", "checks", "-q", "-rf", f"--store={store}", *options, **where)


def op1lean(*words, **where):
    return call(sys.executable, "-m", "op1lean_core", *words, **where)


def failed(result):
    """The names of the tables, or else the tests, that failed."""
    ids = [line.split()[1].rpartition("::")[2] for line in result.stdout.splitlines() if line.startswith("FAILED ")]
    return {name.removeprefix("test_table[")[:-1] if name.startswith("test_table[") else name for name in ids}


def copy_runs(folder, *labels):
    folder.mkdir(parents=True, exist_ok=True)
    for label in labels:
        shutil.copy(paths.RUNS / f"{label}.safetensors", folder)
    return folder


def bundled_run(label):
    return read_run(paths.RUNS / f"{label}.safetensors")


def relabelled(run, name, seed=0, **switches):
    """A run's weights under another condition's name, to stand in for a user's own."""
    condition = run.condition.model_copy(update={"name": name, **switches})
    record = run.record.model_copy(update={"label": f"{name}-s{seed}", "seed": seed, "condition": condition})
    return replace(run, record=record, file=f"{record.label}.safetensors")


def save_run(folder, run):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / run.file).write_bytes(encode_run(run))
    return folder / run.file


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edited_project(folder, edits=()):
    """A copy of the project without its runs, with each (file, old, new) edit made to its code."""
    for name in "op1lean_core", "checks", "fixtures":
        shutil.copytree(paths.ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.safetensors", "__pycache__"))
    for name in "conftest.py", "pyproject.toml":
        shutil.copy(paths.ROOT / name, folder)
    for file, old, new in edits:
        path = folder / "op1lean_core" / file
        source = path.read_text(encoding="utf-8")
        assert old in source
        path.write_text(source.replace(old, new), encoding="utf-8")
    return folder
