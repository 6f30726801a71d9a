"""Make a CI run's artifacts apply in a clone that saves its text files differently."""

import codecs
from collections.abc import Iterable
from pathlib import Path

from pytest_regressions._artifacts import _Candidate

from op1lean_core.files import write_whole


def match_line_endings(root: Path, sources: Iterable[Path]) -> None:
    """pytest-regressions replaces only a snapshot that is, byte for byte, the one that CI saw.

    So give those bytes to each snapshot that it is about to replace, and that differs only in how it was saved.
    """
    for candidate in (found for source in sources for found in _Candidate.from_dir_or_zip(source)):
        path = (root / candidate.reference).resolve()
        if candidate.expected is not None and path.is_relative_to(root.resolve()) and path.is_file():
            local = path.read_bytes()
            if local not in (candidate.expected, candidate.obtained) and _plain(local) == _plain(candidate.expected):
                write_whole({path: candidate.expected})


def _plain(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip()
