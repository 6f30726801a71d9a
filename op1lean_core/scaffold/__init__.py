"""`op1lean new`: the files of a working study."""

import re
from pathlib import Path

from op1lean_core.errors import InputError
from op1lean_core.files import write_whole

_TEMPLATES = {
    "study.py": "study.py.txt",
    "conditions.toml": "conditions.toml.txt",
    "pyproject.toml": "pyproject.toml.txt",
    "README.md": "README.md.txt",
    ".gitattributes": "gitattributes.txt",
    ".gitignore": "gitignore.txt",
    ".github/workflows/checks.yml": "checks.yml.txt",
}
_OPTIONAL = (".gitattributes", ".gitignore")
"""A new repository often has these already, and keeps its own."""


def scaffold(folder: Path) -> None:
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:40].strip("-")
    name = name if name not in ("", "readme", "report", "followups", "mechanism") else f"my-{name or 'study'}"
    files = {}
    for file, template in _TEMPLATES.items():
        if not (path := folder / file).exists():
            files[path] = (Path(__file__).parent / "files" / template).read_bytes().replace(b"{{name}}", name.encode())
        elif file not in _OPTIONAL:
            raise InputError(f"{path}: exists, and a new study would replace it. Name another folder.")
    write_whole(files)
