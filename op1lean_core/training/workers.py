"""Where jobs run: in processes on this machine, or on a Dask cluster. A sweep sees the same interface in both."""

import logging
import math
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, Protocol

import torch

from op1lean_core.errors import InputError, first_line
from op1lean_core.training.run import Job, train_run
from op1lean_core.user_code import exit_at_once

Pending = Future[tuple[bytes, str]]
News = tuple[str, int | str]
"""A run's label, and its steps so far or a line to say."""
_PATIENCE = 10
"""Seconds to wait for a scheduler's answer."""


class Workers(Protocol):
    capacity: float

    def submit(self, job: Job) -> Pending: ...

    def news(self) -> Iterator[News]: ...

    def close(self) -> None: ...


class Processes:
    """A process for each run in hand. Each is a pool of its own, since a pool fails all its jobs if one worker dies.

    A process goes on to further runs, which saves it importing and compiling again.
    """

    def __init__(self, count: int, cores: int) -> None:
        self.capacity: float = count
        self._slots = [_Slot(max(cores // count, 1)) for _ in range(count)]

    def submit(self, job: Job) -> Pending:
        return next(slot for slot in self._slots if slot.future is None or slot.future.done()).submit(job)

    def news(self) -> Iterator[News]:
        for slot in self._slots:
            while slot.inbox.poll():
                yield slot.inbox.recv()

    def close(self) -> None:
        for slot in self._slots:
            slot.close()


class _Slot:
    def __init__(self, threads: int) -> None:
        self._threads, self._context = threads, multiprocessing.get_context("spawn")
        self.inbox, self._outbox = self._context.Pipe(duplex=False)
        self.future: Pending | None = None
        self._pool: ProcessPoolExecutor | None = None
        self._processes: set[Any] = set()

    def submit(self, job: Job) -> Pending:
        if self._pool:
            with suppress(BrokenProcessPool):
                self.future = self._pool.submit(_train_here, job)
                return self.future
            self.close()
        others = set(multiprocessing.active_children())
        self._pool = ProcessPoolExecutor(1, self._context, _start_worker, (self._threads, self._outbox))
        try:
            with _starting_a_worker():
                self.future = self._pool.submit(_train_here, job)
        finally:
            self._processes = set(multiprocessing.active_children()) - others
        return self.future

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        if self._pool:
            self._pool.shutdown()


@contextmanager
def _starting_a_worker() -> Iterator[None]:
    """The worker inherits a blocked Ctrl-C, and so leaves that to the sweep, which gets it when this block ends.

    It is also told of no main script, which it would run again.
    """
    with ExitStack() as undo:
        undo.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        if sys.platform != "win32":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


_outbox: Connection


def _start_worker(threads: int, outbox: Connection) -> None:
    global _outbox
    _outbox = outbox
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # Otherwise a library's lock, such as tqdm's, is reported as leaked when it is killed.
        multiprocessing.set_start_method("fork", force=True)
    torch.set_num_threads(threads)
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()


def _end_with_the_sweep() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        exit_at_once(1)


def _train_here(job: Job) -> tuple[bytes, str]:
    return train_run(job, lambda news: _outbox.send((job.label, news)))


class Cluster:
    """A Dask cluster. Its workers send nothing back until a run is done."""

    def __init__(self, address: str, capacity: int | None) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("--scheduler needs Dask. Install op1lean with its `distributed` extra.") from error
        self.capacity, self._address, self._asked = capacity or math.inf, address, -math.inf
        with ExitStack() as undo:
            # Dask logs a traceback for each failure, which the sweep reports in a line.
            for log in map(logging.getLogger, ("distributed", "distributed.client", "tornado.application")):
                undo.callback(log.setLevel, log.level)
                log.setLevel(logging.CRITICAL + 1)
            try:
                self._client = Client(address, timeout=_PATIENCE, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {address}: {first_line(error)}") from error
            undo.callback(self._client.close)
            self._undo = undo.pop_all()
        self._executor = self._client.get_executor(pure=False)

    def submit(self, job: Job) -> Pending:
        self._check_connected()
        return self._executor.submit(train_run, job)

    def news(self) -> Iterator[News]:
        self._check_connected()
        if time.monotonic() - self._asked > _PATIENCE:
            self._asked = time.monotonic()
            with suppress(OSError):  # A scheduler that is lost just now is reported at the next call.
                if not self._client.nthreads():
                    yield "", f"Waiting for a worker to join the scheduler at {self._address}."

    def close(self) -> None:
        self._undo.close()

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise InputError(f"The Dask scheduler at {self._address} is gone. Train again for the runs that are left.")
