"""Where the bundled checks and fixtures are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
FIXTURES = ROOT / "fixtures"
RUNS = FIXTURES / "runs"
FOLLOWUPS = FIXTURES / "followups"
CHECKS = ROOT / "checks"
SNAPSHOTS = CHECKS / "snapshots"


def companion(store: Path, name: Literal["followups", "snapshots"]) -> Path:
    """The folder that goes with a store: the bundled one for the bundled runs, or else one of that name inside it."""
    return {"followups": FOLLOWUPS, "snapshots": SNAPSHOTS}[name] if store.resolve() == RUNS else store / name
