"""One type for the verdict on a published number, a statement or an expectation. docs/claims.md gives the rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from op1lean_core.analysis.prose import counted
from op1lean_core.analysis.regions import Region
from op1lean_core.analysis.stated import When
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

MIN_SEEDS = 5


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    DIFFERS = "differs"
    INCONCLUSIVE = "inconclusive"
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    UNRESOLVED = "unresolved"
    CANNOT_CHECK = "cannot check"

    @property
    def against(self) -> bool:
        return self in (Verdict.DIFFERS, Verdict.CONTRADICTED)


class Kind(StrEnum):
    NUMBER = "number"
    STATEMENT = "statement"
    EXPECTATION = "expectation"


@dataclass(frozen=True)
class Evidence:
    """A value that a statement reads from these conditions. With no `region`, it is shown for context alone.

    `where` stands for its name in a sentence.
    """

    name: str
    value: float
    conditions: tuple[str, ...] = ()
    region: Region | None = None
    where: str = ""


@dataclass(frozen=True)
class Weighed:
    """One reading of a claim: whether it meets the rule itself, by how much it doesn't, and its further columns."""

    name: str
    value: float
    seeds: int | None
    meets: bool | None
    miss: float | None = None
    more: Mapping[str, float] = field(default_factory=dict)
    where: str = ""


@dataclass(frozen=True)
class Judgement:
    """`claim` is its label, and `says` puts it so that it stands alone. `table` is the one that it reads.

    `unit` names what its readings are values of. For an expectation, `stated` says `when` in words.
    """

    kind: Kind
    claim: str
    says: str
    rule: str
    conditions: tuple[str, ...]
    table: str
    verdict: Verdict
    readings: tuple[Weighed, ...] = ()
    note: str = ""
    published: str = ""
    unit: str = ""
    when: When | None = None
    stated: str = ""


def joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def fewest_seeds(store: Store, conditions: Iterable[str], read: Mapping[str, int]) -> int | None:
    """`read` has the seeds behind the cells that were read, which a table may have on only some of the runs."""
    return min((read.get(name, len(store.conditions.get(name, ()))) for name in conditions), default=None)


def too_few(seeds: int | None) -> str:
    return f"fewer than {MIN_SEEDS} seeds" if seeds is not None and seeds < MIN_SEEDS else ""


def runs_of(store: Store, conditions: Iterable[str]) -> list[Run]:
    return [run for name in conditions for run in store.conditions.get(name, ())]


def origins_note(runs: Iterable[Run]) -> str:
    origins = sorted({run.record.recipe.origin for run in runs})
    return f"compares runs across origins: {' and '.join(origins)}" if len(origins) > 1 else ""


def hidden_note(store: Store, conditions: Iterable[str]) -> str:
    hidden = {name: store.hidden[name] for name in conditions if name in store.hidden}
    return joined(*(f"leaves out the extended study's {counted(n, 'run')} of {name}" for name, n in hidden.items()))


def unlike(runs: Iterable[Run]) -> str:
    """Why these runs can't be compared with each other, if they can't."""
    steps = dict.fromkeys(str(run.record.provenance.steps) for run in runs)
    return f"not compared: {' against '.join(steps)} steps" if len(steps) > 1 else ""


def obstacle(store: Store, conditions: tuple[str, ...]) -> str:
    """Why a claim that reads these conditions can't be checked on this store, if it can't."""
    for name in store.known(conditions):
        if name not in store.conditions:
            return f"the store has no {name} runs"
        if (steps := store.recipe(name).steps) != store.steps:
            return f"{name} ran {steps} steps, not {store.steps}"
        if not store.as_listed(name):
            return f"{name} has another recipe here"
    return ""


def standing(
    store: Store, conditions: tuple[str, ...], seeds: int | None, verdict: Verdict, note: str
) -> tuple[Verdict, str]:
    """A published claim's verdict and note, once the runs behind it are taken into account."""
    if reason := obstacle(store, conditions):
        verdict = Verdict.CANNOT_CHECK
    elif verdict is not Verdict.CANNOT_CHECK and (reason := too_few(seeds)):
        verdict = Verdict.INCONCLUSIVE
    return verdict, joined(reason, origins_note(runs_of(store, conditions)), hidden_note(store, conditions), note)
