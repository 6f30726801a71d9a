"""Ways to call the harness as a user does, and to make small stores of the bundled runs."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from op1lean_core import Condition, Store, paths
from op1lean_core.model.ngpt import weight_shapes
from op1lean_core.store.file import encode_run, read_run

RUNS = paths.FIXTURES / "runs"
RELEASED = Path(__file__).parent / "data/release-0.1.0"
"""A format 1 run and some of its snapshots, as 0.1.0 wrote them. They stay for good."""
FORMAT_2 = RELEASED.with_name("release-0.3.0")
"""The same of format 2, from a trial of two steps."""
TABLES_ONLY = ("-k", "test_observations")
OP1LEAN = (sys.executable, "-m", "op1lean_core")
_NOT_INHERITED = ("CI", "GITHUB_STEP_SUMMARY", "PYTEST_ADDOPTS")


def call(*command, cwd=paths.ROOT, env=(), **more):
    environment = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED} | dict(env)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    return subprocess.run(list(map(str, command)), cwd=cwd, env=environment, **streams, **more)


def run_checks(store, *options, **where):
    return call(sys.executable, "-m", "pytest", "checks", "-q", "-rf", f"--store={store}", *options, **where)


def op1lean(*words, **where):
    return call(*OP1LEAN, *words, **where)


def failed(result):
    """The names of the tables, or else the tests, that failed."""
    ids = [line.split()[1].rpartition("::")[2] for line in result.stdout.splitlines() if line.startswith("FAILED ")]
    return {name.removeprefix("test_table[")[:-1] if name.startswith("test_table[") else name for name in ids}


def bundled_file(label):
    (path,) = paths.FIXTURES.glob(f"*/{label}.safetensors")
    return path


def copy_runs(folder, *labels):
    folder.mkdir(parents=True, exist_ok=True)
    for label in labels:
        shutil.copy(bundled_file(label), folder)
    return folder


def bundled_run(label):
    return read_run(bundled_file(label))


def store_of(*runs):
    return Store(Path("nowhere"), [bundled_run(run) if isinstance(run, str) else run for run in runs])


def with_record(run, **changes):
    return replace(run, record=run.record.model_copy(update=changes))


def with_steps(run, steps):
    return with_record(run, provenance=run.record.provenance.model_copy(update={"steps": steps}))


def relabelled(run, name, seed=0, **keys):
    """A run's weights under another condition's name, to stand in for a user's own."""
    condition = Condition(**run.condition.model_dump() | {"name": name, **keys})
    run = with_record(
        run, label=f"{name}-s{seed}", seed=seed, model_seed=condition.first_seed + seed, condition=condition
    )
    return replace(run, file=f"{run.label}.safetensors")


def with_weights(run, changes):
    return replace(
        run, weights={name: weight for name, weight in (run.weights | changes).items() if weight is not None}
    )


def deepened(run, name, blocks, seed=0):
    """A stand-in of another depth, whose blocks are a run's own over again."""
    weights = {
        key: run.weights[re.sub(r"^\d+", lambda b: str(int(b[0]) % 4), key)] for key in weight_shapes(False, blocks)
    }
    slices = np.arange(blocks + 1) % 5
    trace = run.trace | {"alpha": run.trace["alpha"][:, slices], "pull": run.trace["pull"][..., slices]}
    return relabelled(replace(run, weights=weights, trace=trace), name, seed, blocks=blocks)


def save_run(folder, run):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / run.file).write_bytes(encode_run(run))
    return folder / run.file


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copied_project(folder):
    """A copy of the project, without its runs."""
    for name in "op1lean_core", "checks", "fixtures":
        shutil.copytree(paths.ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.safetensors", "__pycache__"))
    for name in "conftest.py", "pyproject.toml":
        shutil.copy(paths.ROOT / name, folder)
    return folder


def swap(monkeypatch, original, replacement):
    """Replace a function in every loaded module of the project that has it, under whatever name."""
    for module in list(sys.modules.values()):
        if str(vars(module).get("__file__")).startswith((str(paths.CHECKS), str(paths.ROOT / "op1lean_core"))):
            for name, value in list(vars(module).items()):
                if value is original:
                    monkeypatch.setattr(module, name, replacement)


def edit(project, old, new):
    """Change a study's file, and give the line."""
    source = (project / "study.py").read_text(encoding="utf-8")
    assert old in source
    (project / "study.py").write_text(source.replace(old, new), encoding="utf-8")
    return source[: source.index(old)].count("\n") + 1


def plotted(ax, gid, axis=1):
    return [list(line.get_data()[axis]) for line in ax.lines if line.get_gid() == gid]
