"""The snapshots' contents page, which opens with what was found."""

import re
from collections.abc import Iterator

from op1lean_core.analysis import findings
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import nudged
from op1lean_core.report.text import escaped, paragraph
from op1lean_core.store.folder import Store

INDEX = "README.md"
_MARK = re.compile(r"<!-- op1lean snapshots of the study (\S+) -->")
_HEADING_OF_0_1_0 = "# The tables, in order"


def study_named_in(text: str) -> str | None:
    return found[1] if (found := _MARK.search(text)) else None


def is_from_0_1_0(text: str) -> bool:
    return text.startswith(_HEADING_OF_0_1_0)


def index(study: Study, store: Store) -> str:
    return "\n\n".join(_parts(study, store)) + "\n"


def _parts(study: Study, store: Store) -> Iterator[str]:
    outcomes = findings.all_outcomes(study, store)
    verdicts = " ".join([findings.holds(outcomes, study.source), *findings.tally(outcomes, study.source)])
    yield f"# {escaped(study.title)}"
    yield from map(paragraph, filter(str.strip, [study.question, findings.answer(study, store), verdicts]))
    for observation in study.observations:
        yield f"## {observation.name}: {escaped(observation.title)}"
        yield paragraph(f"{observation.question} {findings.finding(study, observation, store)}")
        yield "\n".join(f"- [{t.name}]({t.name}.md): {escaped(t.title)}" for t in study.tables(observation))
    yield "## Reading the tables"
    yield paragraph(
        "Each is recomputed from the runs' weights. In a table of seed means, 95% low and high are the mean's t "
        "interval, and min, max and sd are over seeds. A dash is a cell that the runs can't support."
    )
    yield "\n".join(f"- {escaped(name)}: {escaped(store.describe(name))}" for name in store.conditions)
    yield f"<!-- op1lean snapshots of the study {study.name} -->"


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
