"""A study: a value that says which conditions to train, where the runs are, and what to observe on them."""

import re
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path

from op1lean_core.analysis.claims import Claim, Expectation, claims_table
from op1lean_core.analysis.observation import Figure, Observation, Say, judged
from op1lean_core.analysis.published import Published, PublishedCell, read_published
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import Judgement
from op1lean_core.conditions import RECIPE_STEPS, Entry, read_conditions
from op1lean_core.errors import InputError, StudyError, unknown
from op1lean_core.loss.terms import Term, named_terms, own_terms
from op1lean_core.loss.vetting import TermRecord, vet
from op1lean_core.paths import AnyPath, user_path
from op1lean_core.sharing import FrozenDict
from op1lean_core.store.folder import Store
from op1lean_core.store.record import Expected
from op1lean_core.user_code import blaming, caller


class Study:
    """docs/python.md describes the arguments. A relative path starts at the folder of the file that makes the study."""

    def __init__(
        self,
        name: str,
        title: str,
        question: str,
        observations: Iterable[Observation],
        *,
        conditions: AnyPath | Iterable[Entry] | Mapping[str, Entry] = (),
        runs: AnyPath = "runs",
        snapshots: AnyPath = "snapshots",
        published: AnyPath | Iterable[Published] = (),
        source: str = "the source",
        extends: "Study | None" = None,
        steps: int = RECIPE_STEPS,
        finding: Say | None = None,
        terms: Iterable[Term] = (),
        glossary: Mapping[str, str] | None = None,
        inside: bool = False,
    ) -> None:
        home = Path(sys._getframe(1).f_globals.get("__file__", "notebook")).resolve().parent
        self.name, self.title, self.question, self.source = name, title, question, source
        self.inside = inside
        self.extends, self.steps, self.finding, self.declared = extends, steps, finding, caller()
        self.runs, self.snapshots = home / user_path(runs), home / user_path(snapshots)
        check_names("study", [name])
        if extends is not None and not isinstance(extends, Study):
            raise InputError(f'extends: must be a study, as in load_study("report"), and not {extends!r}.')
        if inside and extends is None:
            raise InputError("inside: needs `extends`, the study in whose store it keeps its runs.")
        if not isinstance(steps, int) or steps < 1:
            raise InputError(f"steps: must be a whole number above 0, not {steps!r}.")

        if isinstance(conditions, str | PathLike):
            conditions = read_conditions(home / user_path(conditions))
        entries = _all_of(Entry, "conditions", conditions.values() if isinstance(conditions, Mapping) else conditions)
        self.conditions: Mapping[str, Entry] = FrozenDict({entry.name: entry for entry in entries})
        if len(self.conditions) < len(entries):
            raise InputError("conditions: two have the same name. Put what differs between them in their names.")

        self.terms: dict[str, Term] = (extends.terms if extends else {}) | named_terms(terms)
        for entry in entries:
            own_terms(entry, self.terms)
        self.glossary: dict[str, str] = (extends.glossary if extends else {}) | dict(glossary or {})

        self.observations: list[Observation] = _all_of(Observation, "observations", observations)
        if not any(observation.tables or observation.claims for observation in self.observations):
            raise InputError(f"The study {name} has no table, so there is nothing to check. List an observation.")
        if not any(observation.inventory for observation in self.observations):
            self.observations.append(Observation("runs", "The runs", "Which runs does the store hold?"))
            self.observations[-1].list_runs(files="")
        self.files = next(observation.inventory[0] for observation in self.observations if observation.inventory)

        if isinstance(published, str | PathLike):
            published = read_published(home / user_path(published))
        self.published: list[Published] = _all_of(Published, "published", published)
        self._claims: dict[Observation, list[Claim]] = {observation: [] for observation in self.observations}
        for number in self.published:
            with blaming(number.declared):
                self._place(number)
        self._tables = {observation: self._with_claims(observation) for observation in self.observations}
        self._parts = [part for observation in self.observations for part in observation.parts()]
        check_names("observation", [observation.name for observation in self.observations])
        check_names("table", [table.name for table in self.tables()])
        check_names("figure", [figure.name for figure in self.figures()])

    @property
    def lineage(self) -> list["Study"]:
        """This study, the one that it extends, and so on."""
        return [self, *(self.extends.lineage if self.extends else ())]

    @property
    def listed(self) -> dict[str, Entry]:
        """Its conditions, after those of the studies that it extends."""
        return {**(self.extends.listed if self.extends else {}), **self.conditions}

    @property
    def baselines(self) -> list[str]:
        """The conditions that its differences and expectations are taken from."""
        named = (getattr(part, "baseline", None) for part in self._parts)
        return list(dict.fromkeys(name for name in named if isinstance(name, str)))

    def check_whole(self) -> None:
        """Refuse a table, claim or figure that came too late to be checked."""
        for observation in self.observations:
            if late := next((part for part in observation.parts() if part not in self._parts), None):
                advice = f"is added to {observation.name} after the study was made. Put it above Study(...)."
                raise StudyError(f"{late.declared}: this {advice}")

    def vetted(self, condition: Entry) -> Mapping[str, TermRecord]:
        """The terms of its own that a condition names, as a run would record them."""
        return {name: vet(name, term, condition.condition) for name, term in own_terms(condition, self.terms).items()}

    def expected(self, condition: str) -> tuple[Expected, ...]:
        """What it, and any study that it extends, expects of a condition."""
        claims = [claim for study in self.lineage for each in study.observations for claim in each.claims]
        return tuple(each.record for each in claims if isinstance(each, Expectation) and each.condition == condition)

    def tables(self, observation: Observation | None = None) -> list[Table]:
        """All its tables or one observation's, each observation's claims last."""
        return [table for each in ([observation] if observation else self.observations) for table in self._tables[each]]

    def figures(self) -> list[Figure]:
        return [figure for observation in self.observations for figure in observation.figures]

    def judgements(self, observation: Observation, store: Store) -> list[Judgement]:
        """The verdicts on an observation's published numbers, statements and expectations."""
        numbers = [judgement for claim in self._claims[observation] for judgement in judged(store, claim)]
        return numbers + observation.judgements(store)

    def _place(self, number: Published) -> None:
        """File a published number with the observation that has its table."""
        homes = {table.name: (each, table) for each in self.observations for table in each.tables}
        if number.table not in homes:
            raise unknown("table", number.table, homes)
        observation, table = homes[number.table]
        self._claims[observation].append(PublishedCell(number, table))

    def _with_claims(self, observation: Observation) -> list[Table]:
        kinds = {claim.kind for claim in (*self._claims[observation], *observation.claims)}
        if not kinds:
            return list(observation.tables)
        claims = claims_table(f"{observation.name}-claims", kinds, partial(self.judgements, observation))
        return [*observation.tables, claims]

    def __repr__(self) -> str:
        return f"<study {self.name}: {', '.join(observation.name for observation in self.observations)}>"


def check_names(kind: str, names: list[str]) -> None:
    """Refuse names unless each can be a file name of its own on every platform."""
    taken = {"readme"}
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,99}", name) or name.lower() in taken:
            raise InputError(f"Rename {kind} {name!r}: names are letters, digits and hyphens, and unique in any case.")
        taken.add(name.lower())


def _all_of(kind: type, argument: str, values: object) -> list:
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, kind) else [values]
    for value in listed:
        if not isinstance(value, kind):
            made_by = "condition" if kind is Entry else kind.__name__
            raise InputError(f"{argument}: must list values made by {made_by}(), and not {value!r}.")
    return listed
