"""Reproduce the op1 lean report from stored runs, and run studies of your own.

The names in `public` are this package's own. They are loaded on first use, so that the command line starts at once.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.4.1"

if TYPE_CHECKING:
    from op1lean_core.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name.startswith("_") or find_spec(f"{__name__}.{name}") or name not in __dir__():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.public"), name)

    def __dir__() -> list[str]:
        return [name for name in vars(import_module(f"{__name__}.public")) if not name.startswith("_")]
