"""What was found, in sentences that are computed from the tables and so are true of any store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from op1lean_core.analysis.observation import Observation, Say
from op1lean_core.analysis.prose import capital, counted, listing, number, quote
from op1lean_core.analysis.seeds import SeedTable
from op1lean_core.analysis.stated import When, withdrawn
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import with_nudge
from op1lean_core.analysis.verdicts import MIN_SEEDS, Judgement, Kind, Verdict, Weighed, hidden_note
from op1lean_core.conditions import Entry
from op1lean_core.errors import InputError, MissingError
from op1lean_core.store.folder import Store
from op1lean_core.store.record import Expected
from op1lean_core.store.run import Run
from op1lean_core.user_code import blaming

_COUNTED = {
    Verdict.DIFFERS: ("differs", "differ"),
    Verdict.CANNOT_CHECK: ("can't be checked", "can't be checked"),
}


_STATED = {
    When.BEFORE: "stated before the runs",
    When.NOT_RECORDED: "stated here",
    When.AFTER: "stated after some or all of the runs",
}
_UNDECIDED = (Verdict.INCONCLUSIVE, Verdict.UNRESOLVED)


class Outcome(NamedTuple):
    """A verdict for a summary, in plain values that can pass between processes.

    `expected` says when an expectation was stated. A verdict against has a `story`, and an undecided one a `doubt`.
    """

    observation: str
    claim: str
    expected: str
    reads_runs: bool
    verdict: str
    story: str
    doubt: str
    table: str


def outcomes(study: Study, observation: Observation, store: Store) -> list[Outcome]:
    own = [table.name for table in study.tables()]
    return [
        Outcome(
            observation.name,
            judgement.claim,
            str(judgement.when or ""),
            bool(judgement.conditions),
            str(judgement.verdict),
            _story(judgement, study.source) if judgement.verdict.against else "",
            _doubt(judgement, study.source) if judgement.verdict in _UNDECIDED else "",
            judgement.table if judgement.table in own else f"{observation.name}-claims",
        )
        for judgement in study.judgements(observation, store)
    ]


def all_outcomes(study: Study, store: Store) -> list[Outcome]:
    return [found for observation in study.observations for found in outcomes(study, observation, store)]


def conditions_read(study: Study, store: Store) -> list[str]:
    """Those that its tables or claims read. The lists of runs and conditions don't count: they have everything."""
    read = set()
    for observation in study.observations:
        read |= {name for judgement in study.judgements(observation, store) for name in judgement.conditions}
        for table in observation.tables:
            if table not in observation.inventory and (grid := table.grid(store)).rows:
                named = {row["condition"] for row in grid.rows if "condition" in row}
                read |= (named or set(grid.drawn_from)) | {getattr(table, "baseline", "")}
    return [name for name in store.conditions if name in read] or list(store.conditions)


def answer(study: Study, store: Store) -> list[str]:
    """In paragraphs: what a study found, if it says; and what its store lacks."""
    said = _said(study.finding, store, study.declared) if study.finding else ""
    return [paragraph for paragraph in (*said.split("\n\n"), shortfalls(study, store)) if paragraph]


def finding(study: Study, observation: Observation, store: Store) -> str:
    """An observation's answer to its question, and the conditions that its claims need and the store lacks."""
    said = _said(observation.says or partial(_by_default, observation), store, observation.declared)
    said = " ".join(said.split())
    needed = dict.fromkeys(name for each in observation.judgements(store) for name in each.conditions)
    absent = [name for name in needed if name not in store.conditions and f"no {name} runs" not in said]
    return f"{said} The store has no {listing(absent, 'or')} runs." if absent else said


def shortfalls(study: Study, store: Store) -> str:
    """How a store falls short of what its study lists, or has moved away from it."""
    sentences, present = [], {name: store.conditions[name] for name in conditions_read(study, store)}
    if absent := [name for name in study.listed if name not in store.conditions]:
        sentences.append(f"The store has no {listing(absent, 'or')} runs.")
    if few := [name for name, runs in present.items() if len(runs) < MIN_SEEDS]:
        sentences.append(f"There are fewer than {MIN_SEEDS} seeds of {listing(few)}, too few for a verdict.")
    lengths = {name: store.recipe(name).steps for name in present}
    if odd := [f"{name} ran {counted(steps, 'step')}" for name, steps in lengths.items() if steps != store.steps]:
        sentences.append(f"Claims are judged at {counted(store.steps, 'step')}, but {listing(odd)}.")
    if other := [name for name in store.conditions if not store.as_listed(name)]:
        sentences.append(f"The recipe here is not the listed one for {listing(other)}.")
    if hidden := hidden_note(store, present):
        sentences.append(f"Having runs of its own under the same name, this study {hidden}.")
    for name, entry in study.conditions.items():
        if runs := store.conditions.get(name, ()):
            sentences += _departures(entry, runs, study.expected(name))
    return " ".join(sentences)


def _departures(entry: Entry, runs: Sequence[Run], expected: Sequence[Expected]) -> Iterator[str]:
    if MIN_SEEDS <= len(runs) < entry.runs:
        yield f"The store has {len(runs)} of the {entry.runs} runs that are listed for {entry.name}."
    if (first := runs[0].condition.first_seed) != entry.first_seed:
        yield f"The runs of {entry.name} start at model seed {first}, and not at the listed {entry.first_seed}."
    for old in withdrawn(expected, runs):
        cell = ", ".join([old.table, *old.at, *([f"less {old.baseline}"] if old.baseline else [])])
        rule = f"lie in {old.rule}" if old.rule.startswith(("(", "[")) else "meet another rule"
        yield f"When runs of {entry.name} were trained, “{cell}” was expected to {rule}; the study no longer says so."


def tally(found: list[Outcome], source: str) -> list[str]:
    """Whether the published claims hold, those that read no runs apart; and how the study's own expectations fared."""
    on_runs = [each.verdict for each in found if not each.expected and each.reads_runs]
    on_none = [each.verdict for each in found if not each.expected and not each.reads_runs]
    sentences = []
    if on_runs:
        sentences.append(f"Of {source}'s {counted(len(on_runs), 'claim')} about runs, {_counts(on_runs)}.")
    if on_none:
        sentences.append(f"Of {source}'s {counted(len(on_none), 'claim')} that no run bears on, {_counts(on_none)}.")
    for when, words in _STATED.items():
        if expected := [each.verdict for each in found if each.expected == when]:
            sentences.append(f"Of {counted(len(expected), 'expectation')} {words}, {_counts(expected)}.")
    return sentences


def holds(found: list[Outcome], source: str) -> str:
    """The published claims about runs, in a word. Empty if there are none."""
    n = Counter(each.verdict for each in found if not each.expected and each.reads_runs)
    agree, differ = n[Verdict.REPRODUCED], n[Verdict.DIFFERS]
    if not n:
        return ""
    if 2 * (agree + differ) < n.total():
        return f"These runs can't say whether {source} holds: they decide under half of its claims."
    extent = "holds" if not differ else "mostly holds" if agree >= 3 * differ else "holds only in part"
    return f"{capital(source)} {extent if agree else 'does not hold'} on these runs."


def _counts(verdicts: list[str]) -> str:
    parts = []
    for verdict in Verdict:
        if count := verdicts.count(verdict):
            one, many = _COUNTED.get(verdict, (f"is {verdict}", f"are {verdict}"))
            parts.append(f"{count} {one if count == 1 else many}")
    return listing(parts)


def _said(says: Say, store: Store, declared: str) -> str:
    with blaming(declared):
        try:
            text = says(store)
        except MissingError as error:
            return f"These runs can't answer this: {str(error).rstrip('.')}."
        if not isinstance(text, str):
            raise InputError(f"A finding must return a sentence, and not {text!r}.")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))


def _by_default(observation: Observation, store: Store) -> str:
    """For an observation with no finding of its own: its expectations' verdicts, or else its first cell."""
    if observation.inventory and not observation.claims:
        return f"The store has {counted(len(store.runs), 'run')} of {counted(len(store.conditions), 'condition')}."
    if expected := [each for each in observation.judgements(store) if each.kind is Kind.EXPECTATION]:
        return " ".join(_outcome(judgement, store) for judgement in expected)
    for table in observation.tables:
        if isinstance(table, SeedTable) and (rows := table.grid(store).rows):
            at = {axis: rows[0][axis] for axis in table.labels[1:]}
            opening = f"For {listing(f'{axis} {label}' for axis, label in at.items())}, the" if at else "The"
            return f"{opening} seed mean of {table.quantity} is {table.say_each(store, *at.values(), interval=True)}."
    filled = [table.name for table in observation.tables if table.grid(store).rows]
    return f"The values are in {listing(filled)}." if filled else "The store has no runs that its tables could read."


def _outcome(judgement: Judgement, store: Store) -> str:
    if not judgement.readings:
        return f"“{judgement.claim}” can't be checked: {judgement.note}."
    (reading,) = judgement.readings
    ends = [with_nudge(store, reading.more[end]) for end in ("95% low", "95% high") if end in reading.more]
    value = quote(with_nudge(store, reading.value), (ends[0], ends[1]) if ends else None, 3, interval=True)
    seeds, late = counted(reading.seeds or 0, "seed"), _lateness(judgement)
    return (
        f"“{judgement.claim}” is {judgement.verdict}: on {seeds}, {judgement.unit} is {value}, "
        f"for the rule “{judgement.rule}”.{late}"
    )


def _lateness(judgement: Judgement) -> str:
    return f" It was stated {judgement.stated}." if judgement.when is When.AFTER else ""


def _value(reading: Weighed) -> str:
    details = []
    if "95% low" in reading.more:
        details.append(f"95% interval {number(reading.more['95% low'])} to {number(reading.more['95% high'])}")
    if reading.seeds:
        details.append(counted(reading.seeds, "seed"))
    return f"{number(reading.value)} ({', '.join(details)})" if details else number(reading.value)


def _story(judgement: Judgement, source: str) -> str:
    """Why a verdict is against a claim: whose words it is, our rule, the readings that break it, and by how much."""
    broken, unit = [reading for reading in judgement.readings if reading.meets is False], judgement.unit or "the value"
    certain = "" if judgement.conditions else " No run bears on this, so it is not chance."
    if judgement.kind is Kind.NUMBER:
        (reading,) = broken
        away, tolerance = (number(abs(reading.more[column])) for column in ("difference", "tolerance"))
        return (
            f"For “{judgement.says}”, {source} gives {judgement.published}, but {unit} is {_value(reading)} here, "
            f"which is {away} away where our tolerance is {tolerance}.{certain}"
        )
    readings = []
    for reading in broken:
        miss = f", which misses by {number(reading.miss)}" if reading.miss else ""
        readings.append(f"{_value(reading)} for {reading.where or reading.name}{miss}")
    whose = f"We expected “{judgement.says}”" if judgement.when else f"{capital(source)} says that {judgement.says}"
    rule = f"our rule for that is “{judgement.rule}”"
    return f"{whose}; {rule}, but {unit} is {'; and '.join(readings)}.{certain}{_lateness(judgement)}"


def _doubt(judgement: Judgement, source: str) -> str:
    """What was read for a claim that these runs don't decide, and why they don't."""
    said = []
    if judgement.published:
        said.append(f"{source} gives {judgement.published}")
    if len(judgement.readings) == 1:
        said.append(f"{judgement.unit or 'the value'} is {_value(judgement.readings[0])} here")
    if judgement.when:
        said.append(f"the rule is “{judgement.rule}”")
    return f"“{judgement.claim}”: {'; '.join(filter(None, [*said, judgement.note]))}.{_lateness(judgement)}"
