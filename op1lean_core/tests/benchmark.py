"""Time each interface against its goal: `tox -e bench [-- PART...]`. Linux or macOS, on an otherwise idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path

from op1lean_core import open_store, paths

TABLES_ONLY = ("-k", "test_observations")


def timed(*command):
    """The seconds, peak GB and output of a fresh Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, command)], cwd=paths.ROOT, stdout=subprocess.PIPE) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output


def report(what, goal, *command):
    seconds, peak, _ = timed(*command)
    print(f"{what:44}{seconds:7.2f} s {peak:5.2f} GB   goal: {goal}", flush=True)
    return seconds


def step_time(plain):
    """Print the median seconds of 100 steps, drawing the batch included."""
    import numpy as np
    import torch

    from op1lean_core.conditions import RECIPE_STEPS, Condition
    from op1lean_core.training.batches import batches
    from op1lean_core.training.engine import Engine, choose_engine, fast_and_repeatable
    from op1lean_core.training.schedules import rates_at
    from op1lean_core.training.step import Trainer

    condition, stamps = Condition(name="handover"), []
    engine = Engine(torch.device("cpu"), torch.float32, False) if plain else choose_engine("cpu", RECIPE_STEPS)
    trainer = Trainer(open_store().conditions["handover"][0].model().weights, condition, engine)
    with nullcontext() if plain else fast_and_repeatable():
        for batch in islice(batches(condition, 0), 110):
            trainer.step(batch, rates_at(0.5, condition.anchor_weight))
            stamps.append(time.perf_counter())
    print(np.median(np.diff(stamps[9:])))


def stand_ins(folder, times):
    """A store for timing alone: copies of each bundled run, nudged apart so that they pass as different runs."""
    from op1lean_core.tests.helpers import relabelled, save_run

    for name, runs in open_store().conditions.items():
        for seed, run in enumerate(runs * times):
            weights = run.weights | {"s_z": run.weights["s_z"] + 1e-6 * seed}
            save_run(folder, relabelled(replace(run, weights=weights), name, seed))
    return f"--store={folder}"


def training(scratch):
    (_, _, plain), (_, peak, tuned) = (timed(__file__, "--step", mode) for mode in ("plain", "tuned"))
    ratio = float(plain) / float(tuned)
    print(f"a step: {1e3 * float(tuned):.1f} ms, {peak:.2f} GB; in eager float32 {1e3 * float(plain):.1f} ms", end="")
    print(f"; {ratio:.1f}x   goal: 2.7x, 2 GB", flush=True)


def checks(scratch):
    command = ("-m", "pytest", "checks")
    report("the observation checks", "19 s, 1 GB", *command, *TABLES_ONLY)
    report("the properties", "10 s", *command, "-k", "not test_observations")
    report("-k E3", "4 s", *command, "-k", "E3")


def interfaces(scratch):
    command, names = ("-m", "op1lean_core"), ["runs", "scope", *(f"E{number}" for number in range(1, 8))]
    report("op1lean --help", "0.5 s", *command, "--help")
    report("op1lean show E1", "none", *command, "show", "E1")
    tables = report("op1lean show, every table", "none", *command, "show", *names)
    report("op1lean report", f"{tables + 10:.1f} s", *command, "report", "--out", scratch / "page.html")
    print(f"the page: {(scratch / 'page.html').stat().st_size / 1e6:.1f} MB   goal: 5 MB")
    report("op1lean export", "none", *command, "export", "--out", scratch)


def importing(scratch):
    from op1lean_core.tests.source_store import artifacts_of, publish

    publish(scratch / "source", [artifacts_of(run) for run in open_store().conditions["handover"]])
    command = ("-m", "op1lean_core", "import", scratch / "source", "--store", scratch / "runs")
    report("op1lean import, handover's runs on mix", "none", *command)


def followups(scratch):
    report("pytest checks --followups", "90 s, 1 GB", "-m", "pytest", "checks", "--followups")
    command, page = ("-m", "op1lean_core"), scratch / "page.html"
    for number in range(1, 6):
        report(f"op1lean show F{number} --followups", "none", *command, "show", f"F{number}", "--followups")
    report("op1lean report --followups", "none", *command, "report", "--followups", "--out", page)
    print(f"the page: {page.stat().st_size / 1e6:.1f} MB   goal: 5 MB")


def scale(scratch):
    store = stand_ins(scratch, 10)
    command = ("-m", "pytest", "checks", store, "--regen-all", *TABLES_ONLY)
    report("the observation checks, on 540 stand-ins", "10 times the above, 2 GB", *command)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, checks, interfaces, importing, followups, scale)}
    if sys.argv[1:2] == ["--step"]:
        step_time(sys.argv[2] == "plain")
    else:
        for name in sys.argv[1:] or parts:
            with tempfile.TemporaryDirectory() as scratch:
                parts[name](Path(scratch))
