"""Statements that someone published, expectations of one's own, and the table that shows their verdicts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from op1lean_core.analysis.comparing import difference
from op1lean_core.analysis.grids import TEXT, Row
from op1lean_core.analysis.regions import Region, Rule
from op1lean_core.analysis.rule_text import spelled_out
from op1lean_core.analysis.seeds import Estimate, SeedTable
from op1lean_core.analysis.stated import stated
from op1lean_core.analysis.tables import Table, watching
from op1lean_core.analysis.verdicts import (
    MIN_SEEDS,
    Evidence,
    Judgement,
    Kind,
    Verdict,
    Weighed,
    fewest_seeds,
    hidden_note,
    joined,
    obstacle,
    origins_note,
    runs_of,
    standing,
    too_few,
    unlike,
)
from op1lean_core.errors import InputError, MissingError
from op1lean_core.store.folder import Store
from op1lean_core.store.record import Expected
from op1lean_core.user_code import caller

MOST_SEEDS = 1000


class Claim(Protocol):
    @property
    def declared(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    def judge(self, store: Store) -> Iterable[Judgement]: ...


@dataclass(frozen=True, eq=False)
class Statement:
    """Something published in words, and our rule for it. With no `test`, nothing in a store bears on it."""

    claim: str
    rule: str
    conditions: tuple[str, ...]
    test: Callable[[Store], Iterable[Evidence]] | None
    table: Table | None = None
    says: str = ""
    note: str = ""
    unit: str = ""
    declared: str = field(default_factory=caller)
    kind = Kind.STATEMENT

    def judge(self, store: Store) -> Iterator[Judgement]:
        readings: tuple[Weighed, ...] = ()
        verdict, note = Verdict.CANNOT_CHECK, self.note
        with watching() as reads:
            if self.test and all(name in store.conditions for name in self.conditions):
                try:
                    readings = tuple(_weighed(store, list(self.test(store)), reads.seeds))
                    verdict = Verdict.DIFFERS if any(r.meets is False for r in readings) else Verdict.REPRODUCED
                except MissingError as error:
                    note = joined(str(error), note)
        seeds = fewest_seeds(store, [*self.conditions, *reads.seeds], reads.seeds)
        verdict, note = standing(store, self.conditions, seeds, verdict, note)
        says, table = self.says or self.claim, self.table.name if self.table else ""
        unit = self.unit or getattr(self.table, "quantity", "")
        yield Judgement(
            self.kind, self.claim, says, self.rule, self.conditions, table, verdict, readings, note, "", unit
        )


@dataclass(frozen=True, eq=False)
class Statements:
    """Statements that depend on what a store holds, such as one for each of its conditions."""

    make: Callable[[Store], Iterable[Statement]]
    declared: str = field(default_factory=caller)
    kind = Kind.STATEMENT

    def judge(self, store: Store) -> Iterator[Judgement]:
        for statement in self.make(store):
            yield from statement.judge(store)


def _weighed(store: Store, found: list[Evidence], read: Mapping[str, int]) -> Iterator[Weighed]:
    if not any(evidence.region for evidence in found):
        raise InputError("A statement must return some evidence with a region, or it could never differ.")
    for evidence in found:
        if not unlike(runs_of(store, evidence.conditions)):
            region, value, seeds = evidence.region, evidence.value, fewest_seeds(store, evidence.conditions, read)
            meets, miss = (value in region, region.miss(value)) if region else (None, None)
            yield Weighed(evidence.name, value, seeds, meets, miss, where=evidence.where)


@dataclass(frozen=True, eq=False)
class Expectation:
    """Where the 95% interval of a seed table's cell should lie: of its own value, or of its difference."""

    claim: str
    table: SeedTable
    condition: str
    at: tuple[object, ...]
    rule: Region | Rule | Callable[[Store], Region | Rule]
    baseline: str | None = None
    also_reads: tuple[str, ...] = ()
    note: str | Callable[[Store], str] = ""
    declared: str = field(default_factory=caller)
    kind = Kind.EXPECTATION

    def judge(self, store: Store) -> Iterator[Judgement]:
        conditions = (*([self.baseline] if self.baseline else []), self.condition, *self.also_reads)
        rule = "" if callable(self.rule) else self._in_words(self.rule)
        unjudged = Judgement(self.kind, self.claim, self.claim, rule, conditions, self.table.name, Verdict.CANNOT_CHECK)
        when, in_words = stated(self.record, store.conditions.get(self.condition, ()))
        unit = f"the change in {self.table.quantity} from {self.baseline}" if self.baseline else self.table.quantity
        unjudged = replace(unjudged, when=when, stated=in_words, unit=unit)
        if reason := obstacle(store, conditions):
            self._check_labels(store)
            yield replace(unjudged, note=reason)
            return
        try:
            yield self._judged(store, unjudged)
        except MissingError as error:
            yield replace(unjudged, note=str(error))

    @cached_property
    def record(self) -> Expected:
        """As a run that is trained now records it."""
        at = tuple(map(str, self.at))
        return Expected(table=self.table.name, at=at, baseline=self.baseline, rule=spelled_out(self.rule))

    def _check_labels(self, store: Store) -> None:
        """A trial should show a misspelt label too. Only a step can be absent just because the runs are short."""
        if "step" not in self.table.labels:
            with suppress(MissingError):
                self.table.row(store, self.condition, *self.at)

    def _in_words(self, rule: Region | Rule) -> str:
        return f"less {self.baseline}: {rule}" if self.baseline else str(rule)

    def _judged(self, store: Store, unjudged: Judgement) -> Judgement:
        ours = self.table.by_run(store, self.condition, *self.at)
        estimate, method = Estimate.of(ours.values()), ""
        if self.baseline:
            found = difference(ours, self.table.by_run(store, self.baseline, *self.at))
            estimate = found.estimate
            method = found.note if found.pairs else "Welch's interval over all the runs: too few share a model seed"
        rule = self.rule(store) if callable(self.rule) else self.rule
        verdict = decide(rule, estimate)

        more, outlook = estimate.row(), ""
        del more["seeds"], more["mean"]
        if isinstance(rule, Rule) and rule.bar is not None:
            more["bar"] = rule.bar
        if verdict is Verdict.UNRESOLVED and estimate.interval():
            enough = seeds_to_resolve(rule, estimate)
            more |= {"seeds to resolve": enough} if enough else {}
            outlook = self._outlook(store, estimate, enough)

        meets = {Verdict.SUPPORTED: True, Verdict.CONTRADICTED: False}.get(verdict)
        miss = rule.miss(estimate.mean) if isinstance(rule, Region) else None
        name = ", ".join(map(str, self.at)) or self.table.quantity
        where = ", ".join([self.condition, *map(str, self.at)])
        runs = origins_note(runs_of(store, unjudged.conditions)), hidden_note(store, unjudged.conditions)
        own_note = self.note(store) if callable(self.note) else self.note
        note = joined(too_few(estimate.fewest()), outlook, method, *runs, own_note)
        reading = Weighed(name, estimate.mean, estimate.seeds, meets, miss, more, where)
        return replace(unjudged, rule=self._in_words(rule), verdict=verdict, readings=(reading,), note=note)

    def _outlook(self, store: Store, estimate: Estimate, enough: int | None) -> str:
        """What more seeds of the condition can't do alone."""
        if not enough and estimate.against:
            baseline = f"these {estimate.against.seeds} runs of {self.baseline}"
            return f"{MOST_SEEDS:,} such seeds would not resolve it against {baseline}: both sides would have to grow"
        if not enough:
            return f"{MOST_SEEDS:,} such seeds would not resolve it"
        if self.baseline and not estimate.against:
            first = store.recipe(self.condition).condition.first_seed
            partners = sum((run.model_seed or 0) >= first for run in store.conditions[self.baseline])
            if enough > partners:
                return f"both sides would have to grow, since {self.baseline} has {partners} runs to pair with"
        return ""


def decide(rule: Region | Rule, estimate: Estimate, seeds: int | None = None) -> Verdict:
    """The verdict on an estimate, or the one that so many seeds would give with its mean, SD and baseline."""
    if estimate.fewest(seeds) >= MIN_SEEDS and (ends := estimate.interval(seeds)):
        if rule.supports(*ends):
            return Verdict.SUPPORTED
        if rule.contradicts(*ends):
            return Verdict.CONTRADICTED
    return Verdict.UNRESOLVED


def seeds_to_resolve(rule: Region | Rule, estimate: Estimate) -> int | None:
    counts = range(estimate.seeds, MOST_SEEDS + 1)
    return next((seeds for seeds in counts if decide(rule, estimate, seeds) is not Verdict.UNRESOLVED), None)


_CAPTIONS = {
    Kind.NUMBER: "A number is reproduced if ours is within the tolerance of the published one.",
    Kind.STATEMENT: "A statement is tested on seed means by our rule for it, with a row for each value that it reads. "
    "Where one differs, only the readings that break the rule carry the verdict.",
    Kind.EXPECTATION: "An expectation is supported if its 95% interval meets the rule, contradicted if it clearly "
    f"breaks it, and unresolved otherwise or with fewer than {MIN_SEEDS} seeds. Seeds to resolve is the count at which "
    "the same mean and SD would give a verdict. Stated says whether each run recorded this expectation, with this "
    "rule, when it was trained. The intervals are not corrected for their number.",
}


def claims_table(name: str, kinds: set[Kind], judge: Callable[[Store], Iterable[Judgement]]) -> Table:
    """A row for each reading of each claim, with the columns that these kinds of claim need."""
    published, expected = bool(kinds - {Kind.EXPECTATION}), Kind.EXPECTATION in kinds
    value = "ours" if published else "mean"
    columns = (
        ({"published": TEXT} if published else {})
        | {"our rule": TEXT, value: 3}
        | (dict.fromkeys(["difference", "tolerance"], 3) if published else {})
        | (dict.fromkeys(["95% low", "95% high", "bar"], 3) if expected else {})
        | {"seeds": 0, "meets rule": TEXT, "verdict": TEXT}
        | ({"stated": TEXT, "seeds to resolve": 0} if expected else {})
        | {"note": TEXT}
    )
    title = " and ".join(["Published claims"] * published + ["expectations"] * expected).capitalize()
    caption = " ".join([*(text for kind, text in _CAPTIONS.items() if kind in kinds), "A verdict fails no check."])

    def rows(store: Store) -> Iterator[Row]:
        for judgement in judge(store):
            yield from _rows(judgement, value)

    return Table(name, title, caption, ("claim", "reading"), columns, rows, declared="")


def _rows(judgement: Judgement, value: str) -> Iterator[Row]:
    words = {"claim": judgement.claim, "published": judgement.published, "our rule": judgement.rule}
    words["stated"] = judgement.stated
    common = {column: text for column, text in words.items() if text} | {"note": judgement.note}
    verdict = {"verdict": str(judgement.verdict)}
    if not judgement.readings:
        yield common | verdict | {"reading": "none", "seeds": 0}
    for reading in judgement.readings:
        row = common | {"reading": reading.name, value: reading.value, **reading.more}
        if reading.seeds is not None:
            row["seeds"] = reading.seeds
        if reading.meets is not None:
            row["meets rule"] = "yes" if reading.meets else "no"
        yield row if judgement.verdict.against and reading.meets is not False else row | verdict
