"""E4: what the axis contributes to the next token."""

from collections.abc import Iterator
from itertools import compress

from op1lean_core import (
    ROLES,
    Cells,
    Evidence,
    Observation,
    Plot,
    Region,
    Row,
    Run,
    Store,
    above,
    below,
    between,
    cells,
    number,
    within,
)
from op1lean_core.studies.report.common import (
    COLUMNS,
    CONTROL,
    HANDOVER,
    REPORTED,
    SLOT,
    TIED,
    before_syntax,
    estimate,
    foremost,
    mix_means,
)

E4 = Observation(
    "E4",
    "What e₁ contributes",
    "How much of the prediction that a syntax word comes next is read from the axis?",
    "If the model reads the axis as a vote for syntax, taking e₁ out of the logits lowers the log-odds of a syntax "
    "word, and by more where the readout gap is wider.",
)


@E4.seed_table(
    "contribution",
    "e₁'s contribution to the log-odds, by role",
    "The syntax-against-color log-odds, less the same log-odds once the e₁ term is taken out of every logit. "
    "In nats, averaged over mix's probe lines. Nothing is renormalised.",
    "e₁'s contribution (nats)",
    ("role",),
    digits=2,
)
def contribution(run: Run) -> Cells:
    return cells(mix_means(run).contribution, ROLES)


@E4.seed_table(
    "log-odds",
    "Syntax-against-color log-odds, by role",
    "The log-sum-exp of the 13 syntax words' logits less that of the 216 colors', in nats, averaged over mix's "
    "probe lines.",
    "log-odds (nats)",
    ("role",),
    digits=2,
)
def log_odds(run: Run) -> Cells:
    return cells(mix_means(run).log_odds, ROLES)


@E4.table(
    "margin",
    "The part of the margin that e₁ supplies",
    "Seed means in nats, at the roles that a syntax word follows, and the contribution as a fraction of the log-odds.",
    ("condition", "role"),
    {"log-odds": 2, "without e₁": 2, "fraction": 3},
)
def margin(store: Store) -> Iterator[Row]:
    for name, runs in store.conditions.items():
        for role in compress(ROLES, before_syntax(runs[0])):
            whole, part = log_odds.value(store, name, role), contribution.value(store, name, role)
            labels = {"condition": name, "role": role}
            yield labels | {"log-odds": whole, "without e₁": whole - part, "fraction": part / whole}


def _fraction(store: Store, name: str, region: Region) -> list[Evidence]:
    fraction = contribution.value(store, name, "op1") / log_odds.value(store, name, "op1")
    return [Evidence("fraction at op1", fraction, (name,), region)]


@E4.statement(
    "e₁ gives more than half of the margin on handover",
    "above 0.5",
    [HANDOVER],
    margin,
    "e₁ gives more than half of the log-odds at op1 on handover",
    unit="e₁'s part of the log-odds",
)
def _half(store: Store) -> list[Evidence]:
    return _fraction(store, HANDOVER, above(0.5))


@E4.statement(
    "It gives about a third on handover-slot",
    "in 0.25..0.42",
    [SLOT],
    margin,
    "e₁ gives about a third of the log-odds at op1 on handover-slot",
    unit="e₁'s part of the log-odds",
)
def _third(store: Store) -> list[Evidence]:
    return _fraction(store, SLOT, between(0.25, 0.42))


@E4.statement(
    "It gives a fraction of a nat on tied and control",
    "within ±1",
    [CONTROL, TIED],
    contribution,
    "e₁ contributes a fraction of a nat at op1 on handover-tied and control",
)
def _small(store: Store) -> list[Evidence]:
    return contribution.evidence(store, within(1), [CONTROL, TIED], ["op1"])


@E4.statement(
    "On tied it goes the other way",
    "below 0",
    [TIED],
    contribution,
    "with a tied readout, e₁'s contribution to the log-odds is negative at op2 and the answer",
)
def _reversed(store: Store) -> list[Evidence]:
    return contribution.evidence(store, below(0), [TIED], ["op2", "answer"])


@E4.statement(
    "op1's log-odds are about +8", "in 7..9", REPORTED, log_odds, "the log-odds at op1 are about +8 on every condition"
)
def _eight(store: Store) -> list[Evidence]:
    return log_odds.evidence(store, between(7, 9), REPORTED, ["op1"])


@E4.figure(contribution, f"The log-odds that a syntax word comes next, and the part owed to e₁. {COLUMNS}")
def _contribution(plot: Plot) -> None:
    for ax, table in zip(plot.panels(2, height=2.6), (log_odds, contribution), strict=True):
        plot.seed_columns(table, ax=ax)


@E4.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    part = contribution.value(store, name, "op1") / log_odds.value(store, name, "op1")
    return (
        f"On {name}, {number(round(100 * part))}% of it, where the whole log-odds at op1 are "
        f"{estimate(log_odds, store, name, 'op1')} nats. At op1, e₁'s contribution in nats is "
        f"{contribution.say_each(store, 'op1', interval=True)}."
    )
