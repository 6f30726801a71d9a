"""F1: arms that change one thing about handover, compared with it seed by seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from op1lean_core.grammar.colors import NON_RED, RED
from op1lean_core.observations import e3_readout, e4_contribution, runs
from op1lean_core.observations.followups import rules
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import lean, op1_alpha
from op1lean_core.observations.seeds import Cells, summarise, summary_columns
from op1lean_core.observations.tables import TEXT, Row
from op1lean_core.observations.verdicts import (
    CANNOT_CHECK,
    CONTROL,
    HANDOVER,
    SLOT,
    UNRESOLVED,
    joined,
    obstacle,
    origins_note,
    too_few,
)
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

F1 = Observation("F1", "The arms", "Which single change to handover removes the lean?", followup=True)
LEAN, RED_ALPHA, AT_OP1, AT_ANSWER = "lean", "red α at op1", "contribution at op1", "contribution at the answer"


@F1.seed_table(
    "arms",
    "Each arm's values",
    "α is at op1 after the last block. e₁'s contributions are in nats, as in E4. Accuracy is the held-out expected "
    "exact match, averaged over the ops.",
    "value of the quantity",
    ("quantity",),
)
def arms(run: Run) -> Cells:
    if run.condition.name == CONTROL:
        return {}
    alpha, contribution = op1_alpha(run)[-1], e4_contribution.contribution.measure(run)
    return {
        (LEAN,): lean(run),
        ("non-red lean",): alpha[NON_RED].mean(),
        (RED_ALPHA,): alpha[RED].mean(),
        ("readout gap",): e3_readout.gap.measure(run)[()],
        (AT_OP1,): contribution["op1",],
        (AT_ANSWER,): contribution["answer",],
        ("accuracy",): float(np.mean(list(runs.accuracy.measure(run).values()))),
    }


def paired(store: Store, condition: str, quantity: str) -> tuple[np.ndarray, np.ndarray]:
    """A condition's values and handover's, over the seeds that both have."""
    arm, base = ({run.record.seed: run for run in store.conditions.get(name, ())} for name in (condition, HANDOVER))
    pairs = [[arms.measure(runs[seed])[quantity,] for seed in arm if seed in base] for runs in (arm, base)]
    return np.array(pairs[0]), np.array(pairs[1])


@F1.table(
    "differences",
    "Paired differences from handover",
    "An arm's value less handover's at the same seed, which gives both the same starting weights, with a paired "
    "t interval. The intervals are not corrected for the number of arms.",
    ("condition", "quantity"),
    {**summary_columns(3), "note": TEXT},
)
def differences(store: Store) -> Iterator[Row]:
    for row in arms.grid(store).rows:
        name, quantity = row["condition"], row["quantity"]
        arm, base = paired(store, name, quantity)
        if name != HANDOVER and len(arm):
            note = origins_note(store, (name, HANDOVER))
            yield {"condition": name, "quantity": quantity, **summarise(arm - base), "note": note}


Evidence = Callable[[Store, np.ndarray, np.ndarray], tuple[np.ndarray, float]]
"""From an arm's and handover's paired values, to the sample that is judged and its bar."""


def _change(bar: float) -> Evidence:
    return lambda store, arm, base: (arm - base, bar)


def _against_half(store: Store, arm: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, float]:
    return arm, base.mean() / 2


def _against_slot(store: Store, arm: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, float]:
    slot, handover = paired(store, SLOT, LEAN)
    return arm - base, (handover - slot).mean()


@dataclass(frozen=True)
class Expectation:
    arm: str
    claim: str
    quantity: str
    rule: rules.Rule
    evidence: Evidence
    also_reads: tuple[str, ...] = ()

    def judge(self, store: Store) -> Row:
        conditions = (self.arm, *self.also_reads)
        row: Row = {"claim": f"{self.arm}: {self.claim}", "reading": self.quantity}
        unpaired = [name for name in conditions if not len(paired(store, name, self.quantity)[0])]
        if (reason := obstacle(store, (HANDOVER, *conditions))) or unpaired:
            return row | {
                "seeds": 0,
                "verdict": CANNOT_CHECK,
                "note": reason or f"{unpaired[0]} shares no seed with handover",
            }

        sample, bar = self.evidence(store, *paired(store, self.arm, self.quantity))
        row |= summarise(sample) | {"bar": bar, "verdict": UNRESOLVED}
        note = too_few(len(sample))
        if "sd" in row:
            case = (self.rule, bar, row["mean"], row["sd"], len(sample))
            row["verdict"], enough = rules.decide(*case), rules.seeds_to_resolve(*case)
            if enough is None:
                note = joined(note, f"{rules.MOST_SEEDS:,} such seeds would not resolve it")
            elif enough > len(sample):
                row["seeds to resolve"] = enough
        return row | {"note": joined(note, origins_note(store, (HANDOVER, *conditions)))}


_SPAN = "the answer position is what the whole-line span adds"
EXPECTATIONS = (
    Expectation("readout-clean", "the lean falls toward tied's", LEAN, rules.falls, _change(0.1)),
    Expectation("readout-clean", "e₁'s contribution goes with it", AT_OP1, rules.below, _against_half),
    Expectation("readout-clean", "red is untouched", RED_ALPHA, rules.unmoved, _change(0.1)),
    Expectation("no-answer", _SPAN, LEAN, rules.undoes, _against_slot, (SLOT,)),
    Expectation("prompt-span", _SPAN, LEAN, rules.undoes, _against_slot, (SLOT,)),
    Expectation("skip-cut", "the route through cut lines is small", LEAN, rules.unmoved, _change(0.1)),
    Expectation("newline-mask", "the readout's use of e₁ at the answer changes", AT_ANSWER, rules.moves, _change(0.5)),
)


@F1.table(
    "claims",
    "What the report expects of the arms",
    "The mean is the paired change from handover, except for readout-clean's contribution, where it is the arm's own "
    "value and the bar is half of handover's. For the span arms the bar is handover's lean less handover-slot's. "
    "Seeds to resolve is the count at which the same mean and SD would give a verdict. "
    "The intervals are not corrected for the five arms.",
    ("claim", "reading"),
    {
        "seeds": 0,
        "mean": 3,
        "95% low": 3,
        "95% high": 3,
        "bar": 3,
        "verdict": TEXT,
        "seeds to resolve": 0,
        "note": TEXT,
    },
)
def claims(store: Store) -> Iterator[Row]:
    return (expectation.judge(store) for expectation in EXPECTATIONS)


files = F1.table("runs", "Every run that the follow-ups read", runs.files.caption, ("file",), runs.RUN_COLUMNS)(
    runs.files.compute
)
