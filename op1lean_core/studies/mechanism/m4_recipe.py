"""M4: a recipe that removes the lean, and keeps what the anchor is for."""

from collections.abc import Iterator
from itertools import pairwise

from op1lean_core import (
    REDNESS,
    TEXT,
    Cells,
    Judgement,
    Observation,
    Plot,
    Region,
    Row,
    Run,
    Store,
    Verdict,
    above,
    below,
    cells,
    project_out,
    rates_at,
    within,
)
from op1lean_core.studies.followups.f2_order import non_red_lean
from op1lean_core.studies.followups.f5_cost import PLAIN, intact, scored
from op1lean_core.studies.followups.placements import (
    DEFINED,
    FIRST,
    FIVE_SLICES,
    N_CONTEXT,
    N_FIRST,
    PLACEMENTS,
    RED_CONTEXT,
    RED_FIRST,
    leans,
    placed_alpha,
)
from op1lean_core.studies.gates import Gates
from op1lean_core.studies.mechanism.arms import CONTAINED, FLAT_ANTI, RECIPES, TIGHT, fared
from op1lean_core.studies.report.common import HANDOVER, INTERVALS, all_of, answered, estimate
from op1lean_core.studies.report.runs import mean_accuracy

M4 = Observation(
    "M4",
    "The recipe",
    "Does pulling only where the evidence is in view, with an anti term that doesn't fade, remove the lean?",
    "The lean should go in both placements, while red stays on the axis, taking e₁ away removes red on mix and spares "
    "the other colors, and the task is learned as well. Those criteria are ours. The source project's gates, which "
    "read every op, were added beside them after the runs.",
)
COMPARED = (HANDOVER, FLAT_ANTI, *RECIPES)
KEPT, HARM, ACCURACY = "red accuracy without e₁", "change in non-red accuracy", "held-out accuracy"
BANDS = {
    f"{low:g} to {high:g}": ((low < REDNESS) | (low == 0)) & (high >= REDNESS) & (REDNESS < 0.8)
    for low, high in pairwise([0, 0.2, 0.4, 0.6, 0.8])
} | {"0.8 to 1": REDNESS >= 0.8}
NEAR_RED = "0.6 to 0.8"


@M4.seed_table(
    "criteria",
    "What each recipe is judged on",
    f"{DEFINED} Without e₁, it is projected out at every position and slice, and accuracy is the expected exact match "
    "on mix's probe lines: red lines have a red operand, and non-red lines two non-red ones.",
    "seed mean",
    ("quantity",),
    only=COMPARED,
)
def criteria(run: Run) -> dict[str, float]:
    lines, groups = scored()
    edited, plain = run.exact_match(lines, project_out()), groups[PLAIN]
    harm = (edited - intact(run))[plain].mean()
    return leans(run) | {KEPT: edited[~plain].mean(), HARM: harm, ACCURACY: mean_accuracy(run)}


differences = M4.differences("differences", criteria, HANDOVER)


def alpha_by_band(run: Run) -> Cells:
    means = [[alpha[band].mean() for band in BANDS.values()] for alpha in placed_alpha(run)[:, -1]]
    return cells(means, PLACEMENTS, BANDS)


@M4.seed_table(
    "bands",
    "α at op1, by band of redness",
    "After the last block. A band includes its upper end, except that a redness of 0.8 is in the last: so the first "
    "band is the non-red colors, and the last the red ones.",
    "α at op1",
    ("placed", "redness"),
    only=COMPARED,
)
def bands(run: Run) -> Cells:
    return alpha_by_band(run)


@M4.seed_table(
    "curves",
    "N and the anti weight over training",
    "N is read with op1 first, from the trace, which imported runs lack. The anti weight follows from the recipe.",
    "seed mean",
    ("curve", "step"),
    only=COMPARED,
)
def curves(run: Run) -> Cells:
    if not run.trace:
        return {}
    steps = run.trace["step"].astype(int).tolist()
    anti = [rates_at(step / steps[-1], run.condition).anti for step in steps]
    return cells([non_red_lean(run), anti], [N_FIRST, "anti weight"], steps)


def _regions(n: float) -> dict[str, Region]:
    return {
        FIVE_SLICES: below(0.1),
        N_FIRST: within(n),
        N_CONTEXT: within(n),
        RED_FIRST: above(0.9),
        RED_CONTEXT: above(0.9),
        KEPT: below(0.1),
        HARM: above(-0.02),
    }


for _quantity in N_FIRST, N_CONTEXT:
    M4.expect(f"{FLAT_ANTI}: {_quantity} falls", criteria, FLAT_ANTI, _quantity, rule=below(-0.1), baseline=HANDOVER)
for _recipe, _n in (CONTAINED, 0.1), (TIGHT, 0.06):
    for _quantity, _region in _regions(_n).items():
        M4.expect(f"{_recipe}: {_quantity} is {_region}", criteria, _recipe, _quantity, rule=_region)
    M4.expect(f"{_recipe}: {ACCURACY} stays", criteria, _recipe, ACCURACY, rule=within(0.02), baseline=HANDOVER)


def _judged(store: Store, recipe: str) -> list[Judgement]:
    return [each for each in M4.judgements(store) if recipe in each.conditions]


def outcome(verdicts: list[Verdict]) -> str:
    if Verdict.CONTRADICTED in verdicts:
        return "fails"
    if Verdict.CANNOT_CHECK in verdicts:
        return "can't be judged"
    return "is not shown to meet every criterion" if Verdict.UNRESOLVED in verdicts else "removes the lean"


@M4.table(
    "recipes",
    "Each recipe on all of its criteria",
    "A recipe removes the lean only if every one of its expectations in M4-claims is supported. It fails if any is "
    "contradicted.",
    ("recipe",),
    {"criteria": 0, "supported": 0, "unresolved": 0, "contradicted": 0, "outcome": TEXT},
)
def recipes(store: Store) -> Iterator[Row]:
    for recipe in RECIPES:
        verdicts = [each.verdict for each in _judged(store, recipe)]
        counts = {str(v): verdicts.count(v) for v in (Verdict.SUPPORTED, Verdict.UNRESOLVED, Verdict.CONTRADICTED)}
        yield {"recipe": recipe, "criteria": len(verdicts), **counts, "outcome": outcome(verdicts)}


@M4.figure(criteria, f"The recipes beside handover. {INTERVALS} Shading is the region that contained must lie in.")
def _criteria(plot: Plot) -> None:
    shown = (N_FIRST, N_CONTEXT, RED_FIRST, RED_CONTEXT, KEPT, HARM)
    panels = {quantity: [quantity] for quantity in shown}
    plot.intervals(criteria, panels, [HANDOVER], _regions(0.1), one_scale=False, columns=2)


gates = Gates(M4, COMPARED)


@M4.figure(bands, "α at op1 by band of redness, first and in context: seed means, in bands of their range.")
def _bands(plot: Plot) -> None:
    for ax, placed in zip(plot.panels(2, 2, 2.8, share=True), PLACEMENTS, strict=True):
        plot.bands(bands, placed, ax=ax).set_title(placed)


@M4.figure(
    curves,
    "N over training, above the anti weight: seed means, in bands of their range. Over the last tenth of training "
    "every recipe turns both the anchor and the anti term down to a tenth, which is the fall at the end.",
)
def _curves(plot: Plot) -> None:
    for ax, curve in zip(plot.panels(2, height=2.3), (N_FIRST, "anti weight"), strict=True):
        plot.bands(curves, curve, ax=ax).set_ylabel(curve)


def anti_term(store: Store) -> str:
    both = N_FIRST, N_CONTEXT
    falls = all_of(*(differences.lies(store, below(0), FLAT_ANTI, n) for n in both))
    first, in_context = (estimate(differences, store, FLAT_ANTI, n) for n in both)
    return (
        f"{answered(falls, 'The fading anti term matters', 'The fading anti term does not explain it')}: keeping it up "
        f"changes the non-red lean by {first} with op1 first, and by {in_context} in context."
    )


def recipe(store: Store) -> str:
    """What contained does, by our criteria and by the source project's gates, and what it gives up."""
    first, in_context = (estimate(criteria, store, CONTAINED, n) for n in (N_FIRST, N_CONTEXT))
    near_red = (estimate(bands, store, name, FIRST, NEAR_RED) for name in (CONTAINED, HANDOVER))
    return (
        f"The recipe {CONTAINED} {recipes.row(store, CONTAINED)['outcome']}. It pulls only where a label's evidence is "
        f"in view and keeps the anti term up, and its non-red lean is {first} with op1 first and {in_context} in "
        f"context. By the source project's gates, {gates.say(store, CONTAINED)}. Colors that are nearly red have an α "
        f"of {next(near_red)} under it, against {next(near_red)} on handover."
    )


@M4.finding
def _finding(store: Store) -> str:
    said = [recipe(store), fared(_judged(store, CONTAINED))]
    if TIGHT in store.conditions:
        said.append(f"With a rising anti term, {TIGHT} {recipes.row(store, TIGHT)['outcome']}.")
        said.append(fared(_judged(store, TIGHT)))
    return " ".join(said)
