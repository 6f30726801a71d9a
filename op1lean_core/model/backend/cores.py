"""Give each core whole chunks, which is faster than splitting each small operation between the cores."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import torch

from op1lean_core.torch_settings import measuring, one_thread, plain_float32

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """Threads that outlive a pass keep their buffers warm. A forked process has none of them, so it makes its own."""
    # A new thread takes up torch's count of threads, which is then 1, when it first asks for it.
    return ThreadPoolExecutor(os.cpu_count(), "op1lean", torch.get_num_threads)


def on_every_core(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Do the work on this thread, and on as many more as torch may use. Each takes the next item that is left."""
    left, results = enumerate(items), {}

    def take_items() -> None:
        try:
            with measuring():
                for place, item in left:
                    results[place] = work(item)
        finally:
            deque(left, maxlen=0)  # An error or a Ctrl-C stops the other threads too.

    with plain_float32(), one_thread() as cores:
        helping = [_helpers(os.getpid()).submit(take_items) for _ in range(min(cores, len(items)) - 1)]
        try:
            take_items()
        finally:
            wait(helping)
        for helper in helping:
            helper.result()
    return [results[place] for place in range(len(items))]
