"""Time each interface against its goal: `tox -e bench [-- PART...]`. It needs an idle machine."""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from op1lean_core import open_store, paths
from op1lean_core.tests.helpers import relabelled, save_run, with_weights
from op1lean_core.tests.source_store import artifacts_of, publish

TABLES_ONLY = ("-k", "test_observations")
CHECKS, OP1LEAN = ("-m", "pytest", "checks"), ("-m", "op1lean_core")
READ = """
import time, numpy as np, op1lean_core as o
run = o.open_store()["handover", 0]
lines = o.training_lines()[:60_000]
run.read(lines[:1]).alpha
start = time.perf_counter()
run.read(lines, {edits}).alpha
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


def in_a_process(module):
    print(timed("-m", f"op1lean_core.tests.benchmarks.{module}")[2], end="", flush=True)


def training(scratch):
    in_a_process("steps")
    report(
        "op1lean train, two runs of 300 steps",
        "2 GB",
        *OP1LEAN,
        "train",
        "handover",
        "--seeds",
        2,
        "--steps",
        300,
        "--store",
        scratch,
    )


def checks(scratch):
    report("pytest checks", "1 GB", *CHECKS)
    report("pytest checks -k E3", "4 s", *CHECKS, "-k", "E3")
    for option in "--followups", "--study=mechanism", "--study=adoption":
        runs = len(open_store(study=option.rpartition("=")[2].strip("-")))
        goal = f"{0.3 * runs:.0f} s, 1 GB" if "adoption" in option else "1 GB"
        report(f"pytest checks {option}, {runs} runs", goal, *CHECKS, option)


def reading(scratch):
    in_a_process("reading")
    for edits in "()", "o.project_out()", "lambda h, number: h / 2":
        _, peak, seconds = timed("-c", READ.format(edits=edits))
        show(f"α of 60,000 lines, edits={edits}", float(seconds), peak)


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
    script = "from op1lean_core.options import select\nfor each in select(None, alias=True):\n"
    script += "    for table in each.study.tables(): table.grid(each.store)"
    tables = report("the tables alone, with the follow-ups", "", "-c", script)
    command = (*OP1LEAN, "report", "--followups", "--out", scratch / "page.html")
    report("op1lean report --followups", f"{tables + 10:.1f} s", *command)
    print(f"the page: {(scratch / 'page.html').stat().st_size / 1e6:.1f} MB   goal: 5 MB")


def importing(scratch):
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

    for name, runs in open_store().conditions.items():
        for seed, run in enumerate(runs * 4):
            save_run(scratch, relabelled(with_weights(run, {"s_z": run.weights["s_z"] + 1e-6 * seed}), name, seed))
    command = (*CHECKS, f"--store={scratch}", "--regen-all", *TABLES_ONLY)
    report("the observation checks, on 216 stand-ins", "four times the 54 runs', 2 GB", *command)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, checks, reading, interfaces, page, importing, scale)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
