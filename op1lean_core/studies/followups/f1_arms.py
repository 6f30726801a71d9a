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
    below,
    joined,
    listing,
    probe_lines,
    within,
)
from op1lean_core.studies.followups.placements import BOTH, PLACEMENTS, placed_alpha
from op1lean_core.studies.report.common import (
    CONTROL,
    HANDOVER,
    INTERVALS,
    REPORTED,
    SLOT,
    UNSURE,
    all_of,
    as_far_as_known,
    estimate,
    mix_means,
)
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


def _note(arm: str, store: Store) -> str:
    noise = "a wider interval reaches this rule's bar sooner, so it rewards noise; it is kept as it was fixed"
    return joined(_in_context(arm, store), noise if arm in (NO_ANSWER, PROMPT) else "")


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
    _says = partial(_note, _arm)
    F1.expect(f"{_arm}: {_claim}", arms, _arm, _quantity, rule=_rule, baseline=_baseline, also_reads=_also, note=_says)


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


def _compared(store: Store) -> list[str]:
    if not (names := [name for name in differences.conditions(store) if name not in REPORTED]):
        raise MissingError("the store has no arm that can be compared with handover")
    return names


def remedy(store: Store) -> str:
    """Whether any arm's lean is near 0 in both placements, and the lowest in each."""
    names = _compared(store)
    gone = {name: all_of(*(arms.lies(store, within(0.1), name, lean) for lean in LEANS)) for name in names}
    answer = "No arm removes the lean" if set(gone.values()) == {False} else UNSURE
    if any(gone.values()):
        answer = f"The lean is gone on {listing(name for name in names if gone[name])}"
    said = []
    for lean, placed in zip(LEANS, ("With op1 first", "In context"), strict=True):
        best = min(names, key=lambda name: arms.value(store, name, lean))
        levels = (estimate(arms, store, name, lean) for name in (HANDOVER, best))
        said.append(f"{placed} it is {next(levels)} on handover, and at its lowest {next(levels)}, on {best}.")
    return " ".join([f"{answer}.", *said])


def labeller(store: Store) -> str:
    """The report's question is half about handover-slot, which leans less."""
    first, in_context = (estimate(differences, store, SLOT, lean) for lean in LEANS)
    only_first = all_of(
        differences.lies(store, below(0), SLOT, LEAN), differences.lies(store, within(0.05), SLOT, CONTEXT_LEAN)
    )
    said = (
        f"The slot labeller (handover-slot) changes the lean by {first} with op1 first, and by {in_context} in context"
    )
    return f"{said}, so the labeller's effect is there only with op1 first." if only_first else f"{said}."


def _changes(store: Store) -> str:
    words, said = {True: "a fall", False: "a rise", None: "unclear"}, []
    for lean, placed in zip(LEANS, ("with op1 first", "in context"), strict=True):
        ways = []
        for way, word in words.items():
            names = [name for name in _compared(store) if differences.lies(store, below(0), name, lean) is way]
            if names:
                ways.append(f"{word} for {listing(f'{n} at {estimate(differences, store, n, lean)}' for n in names)}")
        said.append(f"The change from handover {placed} is {'; '.join(ways)}.")
    return " ".join(said)


@F1.finding
def _finding(store: Store) -> str:
    return f"{remedy(store)} {as_far_as_known(store, _changes, labeller)}"
