"""Reproduce the op1 lean report from stored runs.

The two calls here import the rest on first use, so that the command line starts at once.
"""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from op1lean_core.store.folder import Store

__version__ = "0.2.0"


def open_store(path: str | PathLike[str] | None = None) -> "Store":
    """Read and verify a folder of runs, by default the bundled ones."""
    from op1lean_core.paths import RUNS
    from op1lean_core.store.folder import Store

    return Store.open(RUNS if path is None else path)


def table(name: str, store: "Store", *, per_run: bool = False) -> "pd.DataFrame":
    """A table as a tidy, unrounded frame. An observation's name gives its first table.

    With `per_run`, a table of seed means gives the values that they are the means of.
    """
    from op1lean_core.observations.registry import find_tables

    return find_tables(name, followups=True, per_run=per_run)[0].grid(store).tidy()
