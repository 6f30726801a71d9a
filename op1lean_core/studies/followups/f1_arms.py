"""F1: arms that change one thing about handover, compared with it seed by seed."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from op1lean_core import (
    ANSWER,
    NON_RED,
    OP1,
    RED,
    TEXT,
    Cells,
    MissingError,
    Observation,
    Plot,
    Row,
    Rule,
    Run,
    Store,
    listing,
    probe_lines,
    within,
)
from op1lean_core.studies.followups.placements import BOTH, PLACEMENTS, placed_alpha
from op1lean_core.studies.report.common import CONTROL, HANDOVER, INTERVALS, REPORTED, SLOT, mix_means
from op1lean_core.studies.report.e3_readout import gap
from op1lean_core.studies.report.runs import mean_accuracy

F1 = Observation(
    "F1",
    "The arms",
    "Which single change to handover removes the lean?",
    "The report expects a clean readout to bring the lean toward handover-tied's, a span without the answer to bring "
    "it to handover-slot's, and the route through cut lines to be small.",
)
ARMS = CLEAN, NO_ANSWER, PROMPT, SKIP_CUT, MASK = (
    "readout-clean",
    "no-answer",
    "prompt-span",
    "skip-cut",
    "newline-mask",
)
LEANS = LEAN, CONTEXT_LEAN = "lean", "lean in context"
RED_ALPHA, AT_OP1, AT_ANSWER = "red α at op1", "contribution at op1", "contribution at the answer"


def _contributions(run: Run) -> np.ndarray:
    """At op1 and the answer. E4 reads every role of the report's runs, and an arm need be read at only these."""
    roles = [OP1, ANSWER]
    if run.condition.name in REPORTED:
        return mix_means(run).contribution[roles]
    return run.read_roles(probe_lines("mix"), roles=roles).contribution.mean(0)


@F1.seed_table(
    "arms",
    "Each arm's values",
    "α is at op1 after the last block, with op1 first unless it says in context. e₁'s contributions are in nats, as "
    "in E4. Accuracy is the held-out expected exact match, averaged over the ops.",
    "value of the quantity",
    ("quantity",),
)
def arms(run: Run) -> Cells:
    if run.condition.name == CONTROL:
        return {}
    first, in_context = placed_alpha(run)[:, -1]
    at_op1, at_answer = _contributions(run)
    return {
        (LEAN,): first.mean(),
        (CONTEXT_LEAN,): in_context.mean(),
        ("non-red lean",): first[NON_RED].mean(),
        (RED_ALPHA,): first[RED].mean(),
        ("readout gap",): gap.measure(run)[()],
        (AT_OP1,): at_op1,
        (AT_ANSWER,): at_answer,
        ("accuracy",): mean_accuracy(run),
    }


differences = F1.differences("differences", arms, HANDOVER)
_ENDS = {"mean": "", "95% low": ", low", "95% high": ", high"}


@F1.table(
    "placements",
    "The change in the lean, in both placements",
    f"Each condition's lean less handover's, from F1-differences, with the ends of its 95% interval. {BOTH} "
    "The report's expectations are about the first; none was fixed for the second.",
    ("condition",),
    {"seeds": 0} | {placed + end: 3 for placed in PLACEMENTS for end in _ENDS.values()} | {"note": TEXT},
)
def placements(store: Store) -> Iterator[Row]:
    for name in store.conditions:
        if differences.has(store, name, LEAN):
            row = {"condition": name}
            for placed, quantity in zip(PLACEMENTS, LEANS, strict=True):
                found = differences.row(store, name, quantity)
                row |= {column: found[column] for column in ("seeds", "note") if column in found}
                row |= {placed + end: found[column] for column, end in _ENDS.items() if column in found}
            yield row


F1.list_runs()

_FALLS = Rule("below 0", lambda low, high: high < 0, lambda low, high: low > -0.1 and high >= 0, 0.1)
_UNMOVED = Rule("within ±bar", within(0.1).supports, within(0.1).contradicts, 0.1)
_MOVES = Rule("excludes 0", lambda low, high: low > 0 or high < 0, within(0.5).supports, 0.5)


def _below_half(store: Store) -> Rule:
    """The bar is half of handover's value, over the seeds that readout-clean shares with it."""
    handover, seeds = arms.by_run(store, HANDOVER, AT_OP1), {run.model_seed for run in store.conditions[CLEAN]}
    values = [value for run, value in handover.items() if run.model_seed in seeds] or list(handover.values())
    bar = sum(values) / len(values) / 2
    return Rule("below the bar, half of handover's", lambda low, high: high < bar, lambda low, high: low > bar, bar)


def _undoes_the_span(store: Store) -> Rule:
    bar = -differences.value(store, SLOT, LEAN)
    text = "below 0 and reaches −bar, which is handover-slot's change"
    return Rule(text, lambda low, high: high < 0 and low <= -bar, lambda low, high: low > -bar / 2, bar)


def _in_context(arm: str, store: Store) -> str:
    if "95% low" not in differences.row(store, arm, CONTEXT_LEAN):
        return ""
    way = {-1: "less than", 0: "not clearly more or less than", 1: "more than"}
    return f"in context it leans {way[differences.sign(store, arm, CONTEXT_LEAN)]} handover"


_SPAN = "the answer position is what the whole-line span adds"
for _arm, _claim, _quantity, _rule, _baseline, _also in (
    (CLEAN, "the lean falls toward tied's", LEAN, _FALLS, HANDOVER, []),
    (CLEAN, "e₁'s contribution goes with it", AT_OP1, _below_half, None, [HANDOVER]),
    (CLEAN, "red is untouched", RED_ALPHA, _UNMOVED, HANDOVER, []),
    (NO_ANSWER, _SPAN, LEAN, _undoes_the_span, HANDOVER, [SLOT]),
    (PROMPT, _SPAN, LEAN, _undoes_the_span, HANDOVER, [SLOT]),
    (SKIP_CUT, "the route through cut lines is small", LEAN, _UNMOVED, HANDOVER, []),
    (MASK, "the readout's use of e₁ at the answer changes", AT_ANSWER, _MOVES, HANDOVER, []),
):
    _note = partial(_in_context, _arm)
    F1.expect(f"{_arm}: {_claim}", arms, _arm, _quantity, rule=_rule, baseline=_baseline, also_reads=_also, note=_note)


@F1.figure(
    differences,
    f"Each condition's lean less handover's, with op1 first and in context. {INTERVALS} The report's own conditions "
    "are below the dotted line.",
)
def _leans(plot: Plot) -> None:
    plot.intervals(differences, {"lean, first": [LEAN], "lean, in context": [CONTEXT_LEAN]}, REPORTED)


@F1.figure(differences, f"What else each condition changes. {INTERVALS}", name="others")
def _others(plot: Plot) -> None:
    panels = {quantity: [quantity] for quantity in (RED_ALPHA, "readout gap", AT_OP1, AT_ANSWER)}
    plot.intervals(differences, panels, REPORTED, one_scale=False)


@F1.finding
def finding(store: Store) -> str:
    names = [name for name in differences.conditions(store) if name not in REPORTED]
    if not (names := [name for name in names if "95% low" in differences.row(store, name, LEAN)]):
        raise MissingError("the store has no arm with two seeds or more that can be compared with handover")

    def ways(quantity: str) -> str:
        changes = {name: f"{name} ({differences.say(store, name, quantity)})" for name in names}
        words = {-1: "lower on", 1: "higher on", 0: "not clearly changed on"}
        by_sign = {sign: [name for name in names if differences.sign(store, name, quantity) == sign] for sign in words}
        return "; ".join(
            f"{words[sign]} {listing(map(changes.get, found))}" for sign, found in by_sign.items() if found
        )

    first, in_context = (arms.say(store, HANDOVER, quantity) for quantity in LEANS)
    return (
        f"With op1 first, handover leans {first}, and the lean is {ways(LEAN)}. "
        f"In context, handover leans {in_context}, and it is {ways(CONTEXT_LEAN)}."
    )
