"""E4: what the axis contributes to the next token."""

from collections.abc import Iterator

from op1lean_core.grammar.vocabulary import ROLES
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import mix_means
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.tables import Row
from op1lean_core.observations.verdicts import CONTROL, HANDOVER, REPORTED, SLOT, TIED, Finding, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E4 = Observation(
    "E4", "What e₁ contributes", "How much of the prediction that a syntax word comes next is read from the axis?"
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
    for name in store.conditions:
        for role in "op1", "op2", "answer":
            whole, part = log_odds.mean(store, name, role), contribution.mean(store, name, role)
            yield {
                "condition": name,
                "role": role,
                "log-odds": whole,
                "without e₁": whole - part,
                "fraction": part / whole,
            }


@E4.statement("e₁ gives more than half of the margin on handover", "above 0.5", (HANDOVER,))
def _half(store: Store) -> Finding:
    return within({"fraction at op1": margin.grid(store).find(HANDOVER, "op1")["fraction"]}, low=0.5)


@E4.statement("It gives about a third on handover-slot", "in 0.25..0.42", (SLOT,))
def _third(store: Store) -> Finding:
    return within({"fraction at op1": margin.grid(store).find(SLOT, "op1")["fraction"]}, 0.25, 0.42)


@E4.statement("It gives a fraction of a nat on tied and control", "within ±1", (CONTROL, TIED))
def _small(store: Store) -> Finding:
    return within(contribution.means(store, [CONTROL, TIED], ["op1"]), -1, 1)


@E4.statement("On tied it goes the other way", "below 0", (TIED,))
def _reversed(store: Store) -> Finding:
    return within(contribution.means(store, [TIED], ["op2", "answer"]), high=0)


@E4.statement("op1's log-odds are about +8", "in 7..9", REPORTED)
def _eight(store: Store) -> Finding:
    return within(log_odds.means(store, REPORTED, ["op1"]), 7, 9)
