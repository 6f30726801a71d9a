"""The snapshots' contents page, which opens with what was found."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from op1lean_core.analysis import findings
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import nudged
from op1lean_core.paths import DEFAULT
from op1lean_core.report.setting import EXAMPLE, SETTING
from op1lean_core.report.text import escaped, paragraph
from op1lean_core.store.folder import Store

INDEX = "README.md"
_MARK = re.compile(
    r"<!-- op1lean snapshots of the study (?P<name>\S+?)(?: in (?P<file>.+?))?(?P<layout>, layout 3)? -->"
)
_FIRST_HEADING = "# The tables, in order"
"""That of 0.1.0's index, which has no mark."""


def owner(text: str) -> tuple[str, str] | None:
    """The study that an index was recorded for, and its file if the index says."""
    if found := _MARK.search(text):
        return found["name"], unquote(found["file"] or "")
    return (DEFAULT, "") if text.startswith(_FIRST_HEADING) else None


def identity(study: Study) -> tuple[str, str]:
    return study.name, Path(study.declared.rpartition(":")[0]).name


def is_outdated(text: str) -> bool:
    """Whether an earlier release recorded it, in other words."""
    return bool(owner(text)) and not ((found := _MARK.search(text)) and found["layout"])


def index(study: Study, store: Store) -> str:
    return "\n\n".join(_parts(study, store)) + "\n"


def _parts(study: Study, store: Store) -> Iterator[str]:
    outcomes = findings.all_outcomes(study, store)
    verdicts = " ".join([findings.holds(outcomes, study.source), *findings.tally(outcomes, study.source)])
    yield f"# {escaped(study.title)}"
    yield from (paragraph(SETTING[0]), f"    {EXAMPLE}", *map(paragraph, SETTING[1:]))
    yield from map(paragraph, filter(str.strip, [study.question, *findings.answer(study, store), verdicts]))
    for observation in study.observations:
        yield f"## {observation.name}: {escaped(observation.title)}"
        yield paragraph(f"{observation.question} {findings.finding(study, observation, store)}")
        yield "\n".join(f"- [{t.name}]({t.name}.md): {escaped(t.title)}" for t in study.tables(observation))
    yield "## Reading the tables"
    yield paragraph(
        "Each is recomputed from the runs' weights. In a table of seed means, 95% low and high are the mean's t "
        "interval, and min, max and sd are over seeds. A dash is a cell that the runs can't support."
    )
    yield "\n".join(
        f"- {escaped(name)}: {escaped(store.describe(name))}" for name in findings.conditions_read(study, store)
    )
    name, file = identity(study)
    yield f"<!-- op1lean snapshots of the study {name}{f' in {quote(file)}' if file else ''}, layout 3 -->"


def index_changes(study: Study, store: Store, snapshot: str) -> list[str]:
    """Where a stored index differs. A number on a rounding edge may read as it would on either side."""
    old, new = _words(snapshot), _words(index(study, store))
    if old == new:
        return []
    sides = [words for side in (-1, 1) if len(words := _words(index(study, nudged(store, side)))) == len(new)]
    for place, (word, *allowed) in enumerate(zip(old, new, *sides, strict=False)):
        if word not in allowed:
            around = slice(max(place - 6, 0), place + 6)
            return ["the index differs", f"old: … {' '.join(old[around])} …", f"new: … {' '.join(new[around])} …"]
    return ["the index differs at its end"] * (len(old) != len(new))


def _words(text: str) -> list[str]:
    """Backslashes depend on where the lines break."""
    return text.replace("\\", "").split()
