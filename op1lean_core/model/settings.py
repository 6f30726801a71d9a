"""Borrow torch's global settings, and give them back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


@contextmanager
def changed(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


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
