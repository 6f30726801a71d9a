"""A2: whether the recipe upright would be adopted, and which of its changes removes the lean."""

from collections.abc import Iterator

from op1lean_core import OPS, Cells, Observation, Plot, Row, Run, Store, above, below, within
from op1lean_core.studies.adoption.a1_gates import judged, kept, values
from op1lean_core.studies.adoption.a3_cost import cost
from op1lean_core.studies.adoption.arms import ABSOLUTE, ARMS, SQUARE, UPRIGHT
from op1lean_core.studies.followups.placements import FIVE_SLICES, N_CONTEXT, N_FIRST
from op1lean_core.studies.gates import ACCURACY, GATES, QUANTITIES, REMOVAL
from op1lean_core.studies.mechanism.arms import UNTRIED, fared
from op1lean_core.studies.report.common import HANDOVER, INTERVALS, as_far_as_known, estimate

A2 = Observation(
    "A2",
    "The recipe",
    "Would the source project adopt upright?",
    "The anti term is α², so its push fades as α nears 0. upright adds a term in |α|, which pushes as hard near 0 as "
    "anywhere. 44 trial runs chose the recipe and shaped these expectations, so they are no test of either. A gate is "
    "passed if the seed mean is inside it; our expectation is supported only if the whole interval is.",
)
_COMPARED = (HANDOVER, *ARMS)
_REGIONS = {N_FIRST: within(0.04), N_CONTEXT: within(0.01)} | {QUANTITIES[gate]: GATES[gate] for gate in QUANTITIES}


@A2.seed_table(
    "arms", "The three arms beside handover", "As in A1-values.", "the seed mean", ("quantity",), only=_COMPARED
)
def arms(run: Run) -> Cells:
    return values.measure(run)


differences = A2.differences("differences", arms, HANDOVER)


@A2.seed_table("kept", "What each keeps without e₁", "As in A1-kept.", "the share kept", ("op",), only=_COMPARED)
def arms_kept(run: Run) -> Cells:
    return kept.measure(run)


@A2.table(
    "grades",
    "Runs whose grade is under the gate",
    "In a few of the trial runs, the colors that are nearly red left the axis, and the grade fell.",
    ("condition",),
    {"seeds": 0, "under the gate": 0, "lowest grade": 3},
)
def grades(store: Store) -> Iterator[Row]:
    for name in arms.conditions(store):
        found = arms.values(store, name, "grade")
        under = sum(grade not in GATES["grade"] for grade in found)
        yield {"condition": name, "seeds": len(found), "under the gate": under, "lowest grade": found.min()}


for _quantity, _region in _REGIONS.items():
    A2.expect(f"{UPRIGHT}: {_quantity} is {_region}", values, UPRIGHT, _quantity, rule=_region)
for _op in OPS:
    A2.expect(f"{UPRIGHT}: kept on {_op} is {GATES[REMOVAL]}", kept, UPRIGHT, _op, rule=GATES[REMOVAL])
A2.expect(f"{UPRIGHT}: {ACCURACY} stays", values, UPRIGHT, ACCURACY, rule=within(0.02), baseline=HANDOVER)
A2.expect(f"{ABSOLUTE}: no lean in context", values, ABSOLUTE, N_CONTEXT, rule=within(0.02))
A2.expect(f"{ABSOLUTE}: N first falls", values, ABSOLUTE, N_FIRST, rule=below(-0.2), baseline=HANDOVER)
A2.expect(f"{SQUARE}: the lean stays in context", values, SQUARE, N_CONTEXT, rule=above(0.05), note=UNTRIED)


@A2.figure(arms, f"The lean, and the two gates that it bears on. {INTERVALS} We expected upright in the shading.")
def _arms(plot: Plot) -> None:
    panels = {quantity: [quantity] for quantity in (N_FIRST, N_CONTEXT, FIVE_SLICES, "grade")}
    plot.intervals(arms, panels, [HANDOVER], _REGIONS, one_scale=False)


@A2.figure(arms_kept, f"The share of red's answers that is kept without e₁. {INTERVALS} The gate is shaded.")
def _kept(plot: Plot) -> None:
    plot.intervals(arms_kept, references=[HANDOVER], regions=dict.fromkeys(OPS, GATES[REMOVAL]))


def verdict(store: Store) -> str:
    first, in_context = (estimate(arms, store, UPRIGHT, n) for n in (N_FIRST, N_CONTEXT))
    row = grades.row(store, UPRIGHT)
    return (
        f"The recipe {judged.say(store, UPRIGHT)}. Its non-red colors lean {first} with op1 first, and {in_context} in "
        f"context. Its grade is {estimate(arms, store, UPRIGHT, 'grade')}, and is under the gate on "
        f"{row['under the gate']} of its {row['seeds']} runs."
    )


def _parts(store: Store) -> str:
    square, absolute = (estimate(arms, store, name, N_CONTEXT) for name in (SQUARE, ABSOLUTE))
    return (
        f"The non-red lean in context is {square} without the term in |α| ({SQUARE}), and {absolute} with that term "
        f"alone ({ABSOLUTE})."
    )


@A2.finding
def _finding(store: Store) -> str:
    return f"{verdict(store)} {as_far_as_known(store, cost, _parts, lambda store: fared(A2.judgements(store)))}"
