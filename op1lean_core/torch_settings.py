"""Borrow torch's global settings, and give them back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from op1lean_core.user_code import changed


@contextmanager
def plain_float32() -> Iterator[None]:
    """Full float32 arithmetic, whatever the caller has asked of torch."""
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        if products.fp32_precision not in ("none", "ieee"):
            undo.enter_context(changed(products, "fp32_precision", "ieee"))
        yield


@contextmanager
def one_thread() -> Iterator[int]:
    """Keep each operation on the thread that calls it, and give how many threads torch had.

    Torch's helper threads spin for milliseconds after a small operation, on the cores that a pass is about to use.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


@contextmanager
def measuring() -> Iterator[None]:
    """On this thread: no gradients, no autocast, and new tensors on the CPU."""
    with ExitStack() as undo, torch.inference_mode(), torch.autocast("cpu", enabled=False):
        if torch.get_default_device().type != "cpu":  # Naming a device slows every operation.
            undo.enter_context(torch.device("cpu"))
        yield
