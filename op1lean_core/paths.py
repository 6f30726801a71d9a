"""Where the bundled files are, inside the package in a wheel and beside it in a checkout; and users' paths."""

import os
from pathlib import Path

from op1lean_core.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parent
FIXTURES = ROOT / "fixtures"
CHECKS = ROOT / "checks"
SNAPSHOTS = CHECKS / "snapshots"
BUNDLED = tuple(sorted(path.parent.name for path in _PACKAGE.glob("studies/*/__init__.py")))
DEFAULT = "report"
"""The bundled studies' names, and the one that is meant where none is named."""

AnyPath = str | os.PathLike[str]


def user_path(given: AnyPath) -> Path:
    """What a path means in every option and call: `~` is the home folder, and an empty one is a mistake."""
    if not os.fspath(given).strip():
        raise InputError("A path is empty. Name a file or folder; the working folder is `.`.")
    return Path(os.path.expanduser(given))  # noqa: PTH111  (pathlib's raises on an unknown user)
