"""The fastest way that this machine can take a step: its device, precision and compiler."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from op1lean_core.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Engine:
    device: torch.device
    products: torch.dtype
    compiled: bool


def choose_engine(name: str | None = None) -> Engine:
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
    return Engine(device, torch.bfloat16 if fast else torch.float32, _can_compile(device))


def _can_compile(device: torch.device) -> bool:
    try:
        torch.compile(lambda x: x.sin() + 1)(torch.zeros(2, device=device))
    except RuntimeError:
        return False
    return True


@contextmanager
def fast_and_repeatable() -> Iterator[None]:
    """Process settings for training: sums in a fixed order, and no page faults for each step's buffers."""
    if platform.libc_ver()[0] == "glibc":
        for threshold in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(threshold, 1 << 30)
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)
