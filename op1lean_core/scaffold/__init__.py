"""`op1lean new`: the files of a working study."""

import json
import re
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from op1lean_core.errors import InputError
from op1lean_core.files import write_whole
from op1lean_core.paths import BUNDLED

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
UNKNOWN = "git+https://HOST/OWNER/op1lean"


def scaffold(folder: Path) -> None:
    name = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower())[:40].strip("-")
    name = name if name not in ("", "readme", *BUNDLED) else f"my-{name or 'study'}"
    files, source = {}, requirement()
    for file, template in _TEMPLATES.items():
        text = (Path(__file__).parent / "files" / template).read_text(encoding="utf-8")
        content = text.replace("{{name}}", name).replace("{{source}}", json.dumps(source)).encode()
        if not (path := folder / file).exists():
            files[path] = content
        elif file not in _OPTIONAL and path.read_bytes() != content:
            raise InputError(f"{path}: exists, and a new study would replace it. Name another folder.")
    write_whole(files)


def requirement() -> str:
    """Where pip can get this op1lean on another machine, from how it was installed here. It has no password."""
    with suppress(PackageNotFoundError, OSError, KeyError, subprocess.CalledProcessError):
        origin = json.loads(distribution("op1lean").read_text("direct_url.json") or "{}")
        url, commit = origin["url"], origin.get("vcs_info", {}).get("commit_id")
        if url.startswith("file:") and (Path(clone := url2pathname(urlsplit(url).path)) / ".git").exists():
            url, commit = _git(clone, "remote", "get-url", "origin"), commit or _git(clone, "rev-parse", "@{upstream}")
        parts = urlsplit(re.sub(r"^(?:ssh://)?git@([^:/]+)[:/]", r"https://\1/", url))
        if parts.scheme in ("http", "https"):
            url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            return f"git+{url}@{commit}" if commit else url
    return UNKNOWN


def _git(clone: str, *words: str) -> str:
    return subprocess.run(["git", "-C", clone, *words], capture_output=True, text=True, check=True).stdout.strip()
