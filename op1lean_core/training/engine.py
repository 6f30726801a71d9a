"""The fastest way that this machine can take a step: its device, precision and compiler."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from op1lean_core.allocator import keep_freed_memory
from op1lean_core.errors import InputError

_ONE_AT_A_TIME = threading.Lock()
_WORTH_COMPILING = 300
"""Fewer steps than this are over before the compiler would be."""


@dataclass(frozen=True)
class Engine:
    device: torch.device
    products: torch.dtype
    compiled: bool


def choose_engine(name: str | None, steps: int) -> Engine:
    """CUDA where there is one, bfloat16 products where they are fast, and compiled where there is a compiler."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Can't train on device {name!r}: {str(error).splitlines()[0]}. Try --device cpu.") from error
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return Engine(device, torch.bfloat16 if fast else torch.float32, steps >= _WORTH_COMPILING and _can_compile(device))


def _can_compile(device: torch.device) -> bool:
    try:
        torch.compile(lambda x: x.sin() + 1)(torch.zeros(2, device=device))
    except RuntimeError:
        return False
    return True


@contextmanager
def fast_and_repeatable() -> Iterator[None]:
    """Process settings for training: sums in a fixed order, and no page faults for each step's buffers.

    These and the compiler belong to the whole process, so threads take turns.
    """
    keep_freed_memory()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with _ONE_AT_A_TIME:
        before = torch.are_deterministic_algorithms_enabled()
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        try:
            yield
        finally:
            torch.use_deterministic_algorithms(before)
