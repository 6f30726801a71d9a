"""Where the bundled checks and fixtures are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
FIXTURES = ROOT / "fixtures"
RUNS = FIXTURES / "runs"
FOLLOWUPS = FIXTURES / "followups"
CHECKS = ROOT / "checks"
SNAPSHOTS = CHECKS / "snapshots"
