"""The fastest way that this machine can take a step: its device, precision and compiler."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest.mock import patch

import torch

from op1lean_core.errors import InputError, first_line
from op1lean_core.torch_settings import plain_float32
from op1lean_core.user_code import changed

_ONE_AT_A_TIME = threading.Lock()
_WORTH_COMPILING = 300
"""Fewer steps than this are over before the compiler would be."""
_SHAPES = 128
"""A worker compiles again for each depth, readout and mask, and by default it would fail at the ninth."""
_TUNING = {"size_asserts": False, "compile_threads": 1, "cpp.enable_floating_point_contract_flag": "fast"}


@dataclass(frozen=True)
class Engine:
    """`setback` says why a run that should be compiled is not."""

    device: torch.device
    products: torch.dtype
    compiled: bool
    setback: str = ""


def find_device(name: str | None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise cannot_train(name, error) from error
    return device


def cannot_train(name: str | None, error: Exception) -> InputError:
    return InputError(f"Can't train on device {name!r}: {first_line(error)}. Try --device cpu.")


def choose_engine(name: str | None, steps: int) -> Engine:
    """bfloat16 products where they are fast, and compiled where there is a compiler."""
    device = find_device(name)
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    products = torch.bfloat16 if fast else torch.float32
    if steps < _WORTH_COMPILING:
        return Engine(device, products, False)
    if fault := _compiler_fault(device):
        return Engine(device, products, False, f"Training eagerly, which is slower, since compiling failed: {fault}")
    return Engine(device, products, True)


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    known = torch._inductor.list_options()
    options: dict[str, Any] = {name: value for name, value in _TUNING.items() if name in known}
    torch._dynamo.config.recompile_limit = _SHAPES
    return torch.compile(function, dynamic=False, fullgraph=True, options=options)


@cache
def _compiler_fault(device: torch.device) -> str:
    try:
        compiled(lambda x: x.sin() + 1)(torch.zeros(2, device=device))
    except (RuntimeError, OSError) as error:
        lines = str(error).splitlines()
        return next((line.strip() for line in lines if "error:" in line), first_line(error))
    return ""


@contextmanager
def fast_and_repeatable() -> Iterator[None]:
    """Process settings for training: float32, and sums in a fixed order.

    These and the compiler belong to the whole process, so threads take turns.
    """
    with _ONE_AT_A_TIME, plain_float32(), torch.enable_grad(), torch.random.fork_rng([]), ExitStack() as undo:
        undo.enter_context(patch.dict(os.environ, {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"} | dict(os.environ)))
        undo.enter_context(changed(torch.utils.deterministic, "fill_uninitialized_memory", False))
        mode = torch.get_deterministic_debug_mode()
        undo.callback(torch.set_deterministic_debug_mode, mode)
        torch.set_deterministic_debug_mode("error")
        yield
