"""From lines as people write them to token ids."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from op1lean_core.errors import InputError, unknown
from op1lean_core.grammar.vocabulary import NEWLINE_TOKEN, WORDS

Lines = str | Iterable[str] | Iterable[Iterable[str]] | Iterable[Iterable[int]] | np.ndarray
_IDS = {word: token for token, word in enumerate(WORDS)} | {"⏎": NEWLINE_TOKEN}
_LINE_END = re.compile(r"⏎[ \r]*\n?|\n")


def tokens(lines: Lines) -> np.ndarray:
    """(line, position) ids of lines of one length, each given as text, as a list of words, or as ids."""
    if hasattr(lines, "__array__"):
        lines = np.asarray(lines.cpu() if hasattr(lines, "cpu") else lines)
    if not isinstance(lines, np.ndarray) or lines.dtype.kind in "OU":
        rows = [_ids(line) for line in ([lines] if isinstance(lines, str) else lines)]
        if len(lengths := sorted({np.size(row) for row in rows})) > 1:
            raise InputError(f"The lines have {lengths[0]} to {lengths[-1]} words. Read each length by itself.")
        lines = np.array(rows)
    ids = np.atleast_2d(lines)
    if not ids.size:
        raise InputError("There is nothing to read: give at least one line of one word.")
    if ids.ndim != 2 or ids.dtype.kind not in "iu":
        raise InputError(f"Token ids are whole numbers by line and position, not {ids.dtype} of shape {ids.shape}.")
    if (stray := ids[(ids < 0) | (ids >= len(WORDS))]).size:
        raise InputError(f"There is no token {stray[0]}. Ids run from 0 to {len(WORDS) - 1}.")
    return ids.astype(np.int64)


def _ids(line: Any) -> Any:
    """In a list of words, each is one position, and the empty word is padding."""
    if isinstance(line, str):
        words = _LINE_END.sub(" ⏎ ", line).split()
    elif isinstance(line, Iterable) and not hasattr(line, "__array__"):
        words = list(line)
    else:
        words = np.asarray(line).tolist()
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        return words
    for word in words:
        if word not in _IDS:
            raise unknown("word", word, [known for known in _IDS if known.strip()])
    return [_IDS[word] for word in words]
