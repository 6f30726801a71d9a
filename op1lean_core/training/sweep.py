"""Train the runs that a store lacks, and store each as it finishes."""

import tempfile
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import closing
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress

from op1lean_core.errors import InputError, first_line
from op1lean_core.files import RUN_SUFFIX
from op1lean_core.store.file import decode_run
from op1lean_core.store.folder import Store, adding_to
from op1lean_core.training.engine import find_device
from op1lean_core.training.plan import still_to_do
from op1lean_core.training.run import Job
from op1lean_core.training.workers import Cluster, News, Processes, Trained, Workers


def sweep(folder: Path, jobs: list[Job], at_once: int | None, scheduler: str | None) -> bool:
    """Do the jobs, and say whether the store got every run. A job that fails costs no other."""
    workers: Workers
    if scheduler:
        workers = Cluster(scheduler, at_once)
    else:
        # Single-threaded runs side by side get the most from a CPU.
        fastest = torch.get_num_threads() if find_device(jobs[0].device).type == "cpu" else 1
        workers = Processes(min(at_once or fastest, len(jobs)))
    console = Console(markup=False, highlight=False, soft_wrap=True, emoji=False)
    with closing(workers):
        _check_writable(folder)
        with Progress(console=console, speed_estimate_period=3600, refresh_per_second=1) as progress:
            return _Sweep(folder, jobs, workers, progress).finish()


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder, prefix=".").close()
    except OSError as error:
        raise InputError(f"{folder}: can't be written ({error.strerror}). Name another --store.") from error


class _Sweep:
    def __init__(self, folder: Path, jobs: list[Job], workers: Workers, progress: Progress) -> None:
        self._folder, self._workers, self._progress = folder, workers, progress
        self._waiting, self._count = deque(jobs), len(jobs)
        self._total = sum(job.steps for job in jobs)
        self._bar = progress.add_task("training", total=self._total)
        self._running: dict[Trained, Job] = {}
        self._steps: dict[str, int] = {}
        self._said: set[str] = set()
        self._ended = self._failed = 0

    def finish(self) -> bool:
        while self._waiting or self._running:
            self._start_jobs()
            for future in wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                self._take(future, self._running.pop(future))
            self._hear(self._workers.news())
        if self._failed:
            self._progress.console.print(f"{self._failed} of {self._count} runs failed. The others are stored.")
        return not self._failed

    def _start_jobs(self) -> None:
        store = None
        while self._waiting and len(self._running) < self._workers.capacity:
            job = self._waiting.popleft()
            try:
                # Another sweep or an import may have added to the store since this one was planned.
                store = store or Store.so_far(self._folder)
                wanted = still_to_do(store, [job])
            except InputError as error:
                self._end(job, str(error), failed=True)
                continue
            if wanted:
                self._running[self._workers.submit(job)] = job
            else:
                self._end(job, "is in the store already")

    def _take(self, future: Trained, job: Job) -> None:
        try:
            content, setback = future.result()
            self._hear([(job.label, setback)])
            run = decode_run(content, job.label + RUN_SUFFIX)
            with adding_to(self._folder) as store:
                if wanted := still_to_do(store, [job]):
                    store.add([run])
        except BrokenExecutor:
            self._end(job, "its process died", failed=True)
        except Exception as error:
            self._end(job, first_line(error), failed=True)
        else:
            self._end(job, "" if wanted else "reached the store from elsewhere first, and that one stays")

    def _hear(self, news: Iterable[News]) -> None:
        for label, item in news:
            if isinstance(item, int):
                self._steps[label] = max(item, self._steps.get(label, 0))
            elif isinstance(item, str) and item and item not in self._said:
                self._said.add(item)
                self._progress.console.print(item)
        self._progress.update(self._bar, completed=sum(self._steps.values()))

    def _end(self, job: Job, remark: str, failed: bool = False) -> None:
        self._steps[job.label] = job.steps
        self._ended, self._failed = self._ended + 1, self._failed + failed
        done = sum(self._steps.values())
        minutes = (self._progress.tasks[0].elapsed or 0) / done * (self._total - done) / 60
        stored = f"run {self._ended} of {self._count}, about {minutes:.0f} min left"
        self._progress.console.print(f"{job.label}: {'failed: ' * failed}{remark or stored}")
