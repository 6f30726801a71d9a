"""What was found, in sentences that are computed from the tables and so are true of any store."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from op1lean_core.analysis.observation import Observation, Say
from op1lean_core.analysis.prose import capital, counted, listing, number, quote
from op1lean_core.analysis.seeds import SeedTable
from op1lean_core.analysis.study import Study
from op1lean_core.analysis.tables import with_nudge
from op1lean_core.analysis.verdicts import MIN_SEEDS, Judgement, Kind, Verdict, Weighed
from op1lean_core.errors import InputError, MissingError, blaming
from op1lean_core.store.folder import Store

_COUNTED = {
    Verdict.DIFFERS: ("differs", "differ"),
    Verdict.CANNOT_CHECK: ("can't be checked", "can't be checked"),
}


class Outcome(NamedTuple):
    """A verdict for a summary, in plain values that can pass between processes. Only one against has a `story`."""

    observation: str
    expected: bool
    reads_runs: bool
    verdict: str
    story: str
    table: str


def outcomes(study: Study, observation: Observation, store: Store) -> list[Outcome]:
    own = [table.name for table in study.tables()]
    return [
        Outcome(
            observation.name,
            judgement.kind is Kind.EXPECTATION,
            bool(judgement.conditions),
            str(judgement.verdict),
            _story(judgement, study.source) if judgement.verdict.against else "",
            judgement.table if judgement.table in own else f"{observation.name}-claims",
        )
        for judgement in study.judgements(observation, store)
    ]


def all_outcomes(study: Study, store: Store) -> list[Outcome]:
    return [found for observation in study.observations for found in outcomes(study, observation, store)]


def answer(study: Study, store: Store) -> str:
    """What a study found, if it says; and what its store lacks."""
    said = _said(study.finding, store, study.declared) if study.finding else ""
    return " ".join(filter(None, [said, shortfalls(store, study.listed)]))


def finding(study: Study, observation: Observation, store: Store) -> str:
    """An observation's answer to its question, and the conditions that its claims need and the store lacks."""
    said = _said(observation.says or partial(_by_default, observation), store, observation.declared)
    needed = dict.fromkeys(name for each in observation.judgements(store) for name in each.conditions)
    absent = [name for name in needed if name not in store.conditions and f"no {name} runs" not in said]
    return f"{said} The store has no {listing(absent, 'or')} runs." if absent else said


def shortfalls(store: Store, listed: Iterable[str]) -> str:
    """How a store falls short of what its study lists."""
    sentences = []
    if absent := [name for name in listed if name not in store.conditions]:
        sentences.append(f"The store has no {listing(absent, 'or')} runs.")
    if few := [name for name, runs in store.conditions.items() if len(runs) < MIN_SEEDS]:
        sentences.append(f"There are fewer than {MIN_SEEDS} seeds of {listing(few)}, too few for a verdict.")
    lengths = {name: store.recipe(name).steps for name in store.conditions}
    if odd := [f"{name} ran {counted(steps, 'step')}" for name, steps in lengths.items() if steps != store.steps]:
        sentences.append(f"Claims are judged at {counted(store.steps, 'step')}, but {listing(odd)}.")
    if other := [name for name in store.conditions if not store.as_listed(name)]:
        sentences.append(f"The recipe here is not the listed one for {listing(other)}.")
    return " ".join(sentences)


def tally(found: list[Outcome], source: str) -> list[str]:
    """Whether the published claims hold, those that read no runs apart; and how the study's own expectations fared."""
    on_runs = [each.verdict for each in found if not each.expected and each.reads_runs]
    on_none = [each.verdict for each in found if not each.expected and not each.reads_runs]
    expected = [each.verdict for each in found if each.expected]
    sentences = []
    if on_runs:
        sentences.append(f"Of {source}'s {counted(len(on_runs), 'claim')} about runs, {_counts(on_runs)}.")
    if on_none:
        sentences.append(f"Of {source}'s {counted(len(on_none), 'claim')} that no run bears on, {_counts(on_none)}.")
    if expected:
        sentences.append(f"Of {counted(len(expected), 'expectation')} stated here, {_counts(expected)}.")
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
    return " ".join(text.split())


def _by_default(observation: Observation, store: Store) -> str:
    """For an observation with no finding of its own: its expectations' verdicts, or else its first cell."""
    if observation.files and not observation.claims:
        return f"They read {counted(len(store.runs), 'run')} of {counted(len(store.conditions), 'condition')}."
    if expected := [each for each in observation.judgements(store) if each.kind is Kind.EXPECTATION]:
        return " ".join(_outcome(judgement, store) for judgement in expected)
    for table in observation.tables:
        if isinstance(table, SeedTable) and (rows := table.grid(store).rows):
            at = {axis: rows[0][axis] for axis in table.labels[1:]}
            opening = f"For {listing(f'{axis} {label}' for axis, label in at.items())}, the" if at else "The"
            return f"{opening} seed mean of {table.quantity} is {table.say_each(store, *at.values())}."
    filled = [table.name for table in observation.tables if table.grid(store).rows]
    return f"The values are in {listing(filled)}." if filled else "The store has no runs that its tables could read."


def _outcome(judgement: Judgement, store: Store) -> str:
    if not judgement.readings:
        return f"“{judgement.claim}” can't be checked: {judgement.note}."
    (reading,) = judgement.readings
    ends = [with_nudge(store, reading.more[end]) for end in ("95% low", "95% high") if end in reading.more]
    value = quote(with_nudge(store, reading.value), (ends[0], ends[1]) if ends else None, 3, interval=True)
    seeds = counted(reading.seeds or 0, "seed")
    return f"“{judgement.claim}” is {judgement.verdict}: on {seeds} we read {value}, for the rule “{judgement.rule}”."


def _value(reading: Weighed) -> str:
    ends = [number(reading.more[end]) for end in ("95% low", "95% high") if end in reading.more]
    details = ["95% interval " + " to ".join(ends)] * bool(ends) + [counted(reading.seeds or 0, "seed")] * bool(
        reading.seeds
    )
    return number(reading.value) + f" ({', '.join(details)})" * bool(details)


def _story(judgement: Judgement, source: str) -> str:
    """Why a verdict is against a claim: whose words it is, our rule, the readings that break it, and by how much."""
    broken = [reading for reading in judgement.readings if reading.meets is False]
    if judgement.kind is Kind.NUMBER:
        (reading,) = broken
        away, tolerance = (number(abs(reading.more[column])) for column in ("difference", "tolerance"))
        return (
            f"For “{judgement.says}”, {source} gives {judgement.published}, but we read {_value(reading)}, which is "
            f"{away} away where our tolerance is {tolerance}."
        )
    readings = "; ".join(
        f"“{reading.name}” is {_value(reading)}" + (f", which misses by {number(reading.miss)}" if reading.miss else "")
        for reading in broken
    )
    whose = (
        f"We expected “{judgement.says}”"
        if judgement.kind is Kind.EXPECTATION
        else f"{capital(source)} says that {judgement.says}"
    )
    return f"{whose}; our rule for that is “{judgement.rule}”, but {readings}."
