"""The end of a check run, in words: what was found and what differs, for the terminal and for GitHub's job summary."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from op1lean_core.analysis import findings
from op1lean_core.analysis.findings import Outcome
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError
from op1lean_core.report.text import escaped
from op1lean_core.store.folder import Store

PROPERTY = "op1lean"
Piece = dict[str, Any]
"""What one check adds to the summary, in plain values that can pass between processes."""
WIDTH = 100
JOB_SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's summary if it is over 1 MiB."""
_CUT = "\n\nThe rest is cut. The job's log has it all.\n"


def of_table(study: Study, table: Table, store: Store) -> list[Piece]:
    """An observation's first table brings its finding, and its claims table their verdicts."""
    pieces: list[Piece] = []
    for place, observation in enumerate(study.observations):
        tables, mark = study.tables(observation), {"study": study.name, "place": place}
        if tables[:1] == [table]:
            with suppress(InputError):  # The index, or the table at fault, reports it.
                pieces.append(mark | {"finding": f"{observation.name}: {findings.finding(study, observation, store)}"})
        if table in tables and table not in observation.tables:
            outcomes = [list(found) for found in findings.outcomes(study, observation, store)]
            pieces.append(mark | {"outcomes": outcomes, "source": study.source})
    return pieces


def of_study(study: Study, store: Store) -> list[Piece]:
    """The index brings what holds of the whole study."""
    outcomes = findings.all_outcomes(study, store)
    overall = f"{findings.holds(outcomes, study.source)} {findings.shortfalls(study, store)}".strip()
    return [{"study": study.name, "place": -1, "overall": overall}]


def sections(pieces: list[Piece], studies: list[str]) -> dict[str, list[str]]:
    """The summary's sentences, by title. It speaks only of the checks that ran."""
    found = {}
    for study in studies:
        own = sorted((piece for piece in pieces if piece["study"] == study), key=lambda piece: piece["place"])
        outcomes = [Outcome(*values) for piece in own for values in piece.get("outcomes", ())]
        source = next((piece["source"] for piece in own if "source" in piece), "")
        found[f"{study}: what was found"] = [piece["finding"] for piece in own if "finding" in piece]
        found[f"{study}: what differs"] = [f"{each.story} See {each.table}." for each in outcomes if each.story]
        overall = [piece["overall"] for piece in own if piece.get("overall")]
        found[f"{study}: verdicts"] = [*overall, *findings.tally(outcomes, source)]
    return {title: sentences for title, sentences in found.items() if sentences}


def for_terminal(sentences: list[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from textwrap.wrap(sentence, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)


def as_list(sentences: list[str]) -> str:
    return "\n".join(f"- {escaped(sentence)}" for sentence in sentences)


def verbatim(text: str) -> str:
    return textwrap.indent(text, "    ")


def add_to_job_summary(parts: list[tuple[str, str]]) -> None:
    """Append titled Markdown, as much of it as there is room for."""
    if not parts or not (page := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    content = "".join(f"### {escaped(title)}\n\n{body.rstrip()}\n\n" for title, body in parts).encode(errors="replace")
    with suppress(OSError), Path(page).open("ab") as file:  # A summary that can't be written changes no verdict.
        if len(content) > (room := JOB_SUMMARY_BYTES - file.tell()):
            content = content[: max(room, 0)].decode(errors="ignore").encode() + _CUT.encode() * (room > 0)
        file.write(content)
