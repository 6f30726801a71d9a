"""Make a CI run's artifacts apply: all of its studies', in a clone that saves its text files differently."""

import codecs
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from op1lean_core.errors import InputError
from op1lean_core.files import write_whole


def with_nested(sources: Iterable[Path], scratch: Path) -> list[Path]:
    """Each check of a CI run has a folder of its own, and pytest-regressions looks into none but the top one."""
    found = []
    for number, source in enumerate(sources):
        top = source
        if source.is_file() and zipfile.is_zipfile(source):
            shutil.unpack_archive(source, top := scratch / str(number), "zip")
        found += sorted({index.parent for index in top.rglob("index-*.json")}) or [source]
    return found


def match_line_endings(root: Path, sources: Iterable[Path]) -> None:
    """pytest-regressions replaces only a snapshot that is, byte for byte, the one that CI saw.

    So give those bytes to each snapshot that it is about to replace, and that differs only in how it was saved.
    """
    try:
        from pytest_regressions._artifacts import _Candidate  # It is private, so nothing else may depend on it.
    except ImportError as error:
        raise InputError("--regen-from needs pytest-regressions 3.0. Install that, or use --force-regen.") from error
    for candidate in (found for source in sources for found in _Candidate.from_dir_or_zip(source)):
        path = (root / candidate.reference).resolve()
        if candidate.expected is not None and path.is_relative_to(root.resolve()) and path.is_file():
            local = path.read_bytes()
            if local not in (candidate.expected, candidate.obtained) and _plain(local) == _plain(candidate.expected):
                write_whole({path: candidate.expected})


def _plain(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip()
