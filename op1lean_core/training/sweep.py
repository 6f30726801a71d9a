"""Train the runs that a store lacks, and store each as it finishes."""

import tempfile
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from contextlib import closing
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress

from op1lean_core.errors import InputError, first_line
from op1lean_core.files import RUN_SUFFIX, write_whole
from op1lean_core.machine import free_memory, usable_cores
from op1lean_core.store.file import decode_run
from op1lean_core.store.folder import Store, adding_to
from op1lean_core.training.engine import cannot_train, find_device
from op1lean_core.training.plan import still_to_do
from op1lean_core.training.run import Job, train_run
from op1lean_core.training.workers import Cluster, News, Pending, Processes, Workers

_WORKER_BYTES = 10**9
_SET_ASIDE = "set-aside"


def sweep(folder: Path, jobs: list[Job], at_once: int | None, scheduler: str | None) -> None:
    """Do the jobs, and raise at the end unless the store got every run. A job that fails costs no other."""
    workers = Cluster(scheduler, at_once) if scheduler else _processes(jobs, at_once)
    console = Console(markup=False, highlight=False, soft_wrap=True, emoji=False)
    with closing(workers):
        _check_writable(folder)
        with Progress(console=console, speed_estimate_period=3600, refresh_per_second=1) as progress:
            _Sweep(folder, jobs, workers, progress).finish()


def _processes(jobs: list[Job], at_once: int | None) -> Processes:
    """Single-threaded runs side by side get the most from a CPU."""
    cores, device = min(torch.get_num_threads(), usable_cores()), find_device(jobs[0].device)
    if device.type not in ("cpu", "cuda"):  # Others may lack an operation, or its repeatable form.
        try:
            train_run(replace(jobs[0], steps=1))
        except (RuntimeError, TypeError) as error:
            raise cannot_train(jobs[0].device, error) from error
    fastest = min(cores, max(free_memory() // _WORKER_BYTES, 1)) if device.type == "cpu" else 1
    return Processes(min(at_once or fastest, len(jobs)), cores)


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder, prefix=".").close()
    except OSError as error:
        raise InputError(f"{folder}: can't be written ({error.strerror}). Name another --store.") from error


def _set_aside(path: Path, content: bytes) -> Path:
    """In a folder inside the store, which reading ignores, or else among the temporary files."""
    place = Path(_SET_ASIDE, sha256(content).hexdigest()[:8], path.name)
    try:
        write_whole({(kept := path.parent / place): content})
    except InputError:
        write_whole({(kept := Path(tempfile.mkdtemp(prefix="op1lean-"), path.name)): content})
    return kept


class _Sweep:
    def __init__(self, folder: Path, jobs: list[Job], workers: Workers, progress: Progress) -> None:
        self._folder, self._workers, self._progress = folder, workers, progress
        self._waiting, self._count = deque(jobs), len(jobs)
        self._total = sum(job.steps for job in jobs)
        self._bar = progress.add_task("training", total=self._total)
        self._running: dict[Pending, Job] = {}
        self._steps: dict[str, int] = {}
        self._said: set[str] = set()
        self._ended = self._failed = 0

    def finish(self) -> None:
        try:
            while self._waiting or self._running:
                self._start_jobs()
                wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED)
                self._take_finished()
                self._hear(self._workers.news())
        finally:
            self._take_finished()
        if self._failed:
            raise InputError(f"{self._failed} of {self._count} runs failed. The others are stored.")

    def _start_jobs(self) -> None:
        store = None
        while self._waiting and len(self._running) < self._workers.capacity:
            job = self._waiting.popleft()
            try:
                # Another sweep or an import may have added to the store since this one was planned.
                store = Store.so_far(self._folder) if store is None else store
                wanted = still_to_do(store, [job])
            except InputError as error:
                self._end(job, str(error), failed=True)
                continue
            if wanted:
                self._running[self._workers.submit(job)] = job
            else:
                self._end(job, "is in the store already")

    def _take_finished(self) -> None:
        for future in [future for future in self._running if future.done()]:
            job = self._running[future]
            if error := CancelledError("it was cancelled") if future.cancelled() else future.exception():
                self._end(job, "its process died" if isinstance(error, BrokenExecutor) else first_line(error), True)
            else:
                content, setback = future.result()
                self._hear([(job.label, setback)])
                self._store(job, content)
            del self._running[future]

    def _store(self, job: Job, content: bytes) -> None:
        """A finished run is never lost: one that the store can't take is set aside."""
        path = self._folder / (job.label + RUN_SUFFIX)
        try:
            with adding_to(self._folder) as store:
                if still_to_do(store, [job]):
                    store.add([decode_run(content, path.name)])
                    return self._end(job, "")
            remark, failed = "reached the store from elsewhere first, and that one stays.", False
        except (InputError, OSError) as error:
            remark, failed = first_line(error), True
        if not (path.is_file() and path.read_bytes() == content):
            remark += f" The finished run is kept as {_set_aside(path, content)}."
        return self._end(job, remark, failed)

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
        self._progress.console.print(f"{job.label}: failed: {remark}" if failed else f"{job.label}: {remark or stored}")
