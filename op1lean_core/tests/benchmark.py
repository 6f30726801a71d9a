"""Time each interface against its goal: `tox -e bench [-- PART...]`. It needs a git clone and an idle machine."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from op1lean_core import paths

RELEASE = "df090a4"
"""0.1.0, which the goals for the checks and for training are measured against."""
TURNS = 5
TABLES_ONLY = ("-k", "test_observations")
CHECKS, OP1LEAN = ("-m", "pytest", "checks"), ("-m", "op1lean_core")
READ = """
import time, numpy as np, op1lean_core as o
run = o.open_store()["handover", 0]
lines = o.training_lines()[:{count}]
run.read(lines[:1]).alpha
start = time.perf_counter()
run.read(lines, {edits}).{array}
print(time.perf_counter() - start)
"""


def timed(*command, cwd=paths.ROOT):
    """The seconds, peak GB and output of a fresh Python process, with all the processes that it starts."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        process = psutil.Popen([sys.executable, *map(str, command)], cwd=cwd, stdout=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        output.seek(0)
        if process.returncode:
            sys.exit(output.read())
        return seconds, peak / 1e9, output.read()


def show(what, seconds, peak, goal=""):
    print(f"{what:52}{seconds:8.3f} s {peak:5.2f} GB   {goal and 'goal: ' + goal}", flush=True)
    return seconds


def report(what, goal, *command, cwd=paths.ROOT):
    return show(what, *timed(*command, cwd=cwd)[:2], goal)


def released(scratch):
    subprocess.run(["git", "clone", "-q", "--no-checkout", paths.ROOT, scratch / "released"], check=True)
    subprocess.run(["git", "checkout", "-q", RELEASE], cwd=scratch / "released", check=True)
    return scratch / "released"


def training(scratch):
    """A step's share of a sweep's time is the slope between two sweeps, which leaves out start-up and compiling."""
    eager = float(timed("-m", "op1lean_core.tests.benchmark", "--step", "plain", cwd=released(scratch))[2])
    show("0.1.0's step, eager and in float32", eager, 0)
    sweeps = [
        timed(*OP1LEAN, "train", "handover", "--seeds", 2, "--steps", steps, "--store", scratch / str(number))
        for number, steps in enumerate([300, 300, 1300])  # The first fills the compiler's cache.
    ]
    step = (sweeps[2][0] - sweeps[1][0]) / 2000
    print(f"a step, over a sweep of two runs: {1e3 * step:.1f} ms, {eager / step:.2f} times as fast", end="")
    print(f", {sweeps[2][1]:.2f} GB; start-up {sweeps[1][0] - 600 * step:.0f} s   goal: 4.4 times, 2 GB", flush=True)


def checks(scratch):
    """The two releases take turns, so that a slow spell of the machine falls on both."""
    old = released(scratch)
    for options, part in ((), 3 / 4), (("--followups",), 1 / 2):
        what = " ".join(["pytest checks", *options])
        turns = np.array([[timed(*CHECKS, *options, cwd=cwd)[:2] for cwd in (old, paths.ROOT)] for _ in range(TURNS)])
        seconds, peaks = turns.T
        before = show(f"{what}, in 0.1.0", np.median(seconds[0]), peaks[0].max())
        show(what, np.median(seconds[1]), peaks[1].max(), f"{part * before:.1f} s, 1 GB")
        print(f"its part of 0.1.0's time, turn by turn: {np.round(seconds[1] / seconds[0], 2)}", flush=True)
    report("pytest checks -k E3", "4 s", *CHECKS, "-k", "E3")
    runs = len(list(paths.FIXTURES.glob("*/*.safetensors")))
    report(f"pytest checks --study=mechanism, {runs} runs", f"{runs / 2} s, 1 GB", *CHECKS, "--study=mechanism")


def reading(scratch):
    cases = [
        (1, "alpha", "()"),
        (60_000, "alpha", "()"),
        (60_000, "alpha", "o.project_out()"),
        (60_000, "states", "()"),
    ]
    for count, array, edits in cases:
        _, peak, seconds = timed("-c", READ.format(count=count, array=array, edits=edits))
        show(f"run.read({count:,} lines{', edited' * (edits != '()')}).{array}", float(seconds), peak)


def interfaces(scratch):
    report("op1lean --help", "0.5 s", *OP1LEAN, "--help")
    report("op1lean show E1", "", *OP1LEAN, "show", "E1")
    report("op1lean compare E1 --baseline handover", "", *OP1LEAN, "compare", "E1", "--baseline", "handover")
    report("op1lean export", "", *OP1LEAN, "export", "--out", scratch)

    study = scratch / "study"
    timed(*OP1LEAN, "new", study)
    timed(*OP1LEAN, "train", "--seeds", 2, "--steps", 2, cwd=study)
    timed(*OP1LEAN, "check", "--regen-all", cwd=study)
    report("op1lean check, a new study of two runs", "5 s", *OP1LEAN, "check", cwd=study)


def page(scratch):
    script = "from op1lean_core.selection import select\nfor each in select(None, followups=True):\n"
    script += "    for table in each.study.tables(): table.grid(each.store)"
    tables = report("the tables alone, with the follow-ups", "", "-c", script)
    command = (*OP1LEAN, "report", "--followups", "--out", scratch / "page.html")
    report("op1lean report --followups", f"{tables + 10:.1f} s", *command)
    print(f"the page: {(scratch / 'page.html').stat().st_size / 1e6:.1f} MB   goal: 5 MB")


def importing(scratch):
    from op1lean_core import open_store
    from op1lean_core.tests.source_store import artifacts_of, publish

    publish(scratch / "source", [artifacts_of(run) for run in open_store().conditions["handover"]])
    report(
        "op1lean import, handover's runs on mix",
        "",
        *OP1LEAN,
        "import",
        scratch / "source",
        "--store",
        scratch / "runs",
    )


def scale(scratch):
    """On a store for timing alone: copies of each bundled run, nudged apart so that they pass as different runs."""
    from op1lean_core import open_store
    from op1lean_core.tests.helpers import relabelled, save_run

    for name, runs in open_store().conditions.items():
        for seed, run in enumerate(runs * 10):
            weights = run.weights | {"s_z": run.weights["s_z"] + 1e-6 * seed}
            save_run(scratch, relabelled(replace(run, weights=weights), name, seed))
    command = (*CHECKS, f"--store={scratch}", "--regen-all", *TABLES_ONLY)
    report("the observation checks, on 540 stand-ins", "ten times the 54 runs', 2 GB", *command)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, checks, reading, interfaces, page, importing, scale)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
