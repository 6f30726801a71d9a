"""M4: a recipe that removes the lean, and keeps what the anchor is for."""

from collections.abc import Iterator
from itertools import pairwise

from op1lean_core import (
    REDNESS,
    TEXT,
    Cells,
    Judgement,
    MissingError,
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
    listing,
    project_out,
    rates_at,
    within,
)
from op1lean_core.studies.followups.f2_order import non_red_lean
from op1lean_core.studies.followups.f5_cost import PLAIN, intact, scored
from op1lean_core.studies.followups.placements import PLACEMENTS, placed_alpha
from op1lean_core.studies.mechanism.arms import (
    CONTAINED,
    DEFINED,
    FIVE_SLICES,
    FLAT_ANTI,
    N_CONTEXT,
    N_FIRST,
    RECIPES,
    RED_CONTEXT,
    RED_FIRST,
    TIGHT,
    fared,
    leans,
)
from op1lean_core.studies.report.common import HANDOVER, INTERVALS
from op1lean_core.studies.report.runs import mean_accuracy

M4 = Observation(
    "M4",
    "The recipe",
    "Does pulling only where the evidence is in view, with an anti term that doesn't fade, remove the lean?",
    "The lean should go in both placements, while red stays on the axis, taking e₁ away removes red and nothing else, "
    "and the task is learned as well. A recipe that misses any of these has not been shown to work.",
)
COMPARED = (HANDOVER, FLAT_ANTI, *RECIPES)
KEPT, HARM, ACCURACY = "red accuracy without e₁", "change in non-red accuracy", "held-out accuracy"
BANDS = {
    f"{low:g} to {high:g}": ((low < REDNESS) | (low == 0)) & (high >= REDNESS) & (REDNESS < 0.8)
    for low, high in pairwise([0, 0.2, 0.4, 0.6, 0.8])
} | {"0.8 to 1": REDNESS >= 0.8}


@M4.seed_table(
    "criteria",
    "What each recipe is judged on",
    f"{DEFINED} Without e₁, it is projected out at every position and slice, and accuracy is the expected exact match "
    "on mix's probe lines: red lines have a red operand, and non-red lines two non-red ones.",
    "seed mean",
    ("quantity",),
)
def criteria(run: Run) -> dict[str, float]:
    if run.condition.name not in COMPARED:
        return {}
    lines, groups = scored()
    edited, plain = run.exact_match(lines, project_out()), groups[PLAIN]
    harm = (edited - intact(run))[plain].mean()
    return leans(run) | {KEPT: edited[~plain].mean(), HARM: harm, ACCURACY: mean_accuracy(run)}


differences = M4.differences("differences", criteria, HANDOVER)


@M4.seed_table(
    "bands",
    "α at op1, by band of redness",
    "After the last block. A band includes its upper end, except that a redness of 0.8 is in the last: so the first "
    "band is the non-red colors, and the last the red ones.",
    "α at op1",
    ("placed", "redness"),
)
def bands(run: Run) -> Cells:
    if run.condition.name not in COMPARED:
        return {}
    return cells(
        [[alpha[band].mean() for band in BANDS.values()] for alpha in placed_alpha(run)[:, -1]], PLACEMENTS, BANDS
    )


@M4.seed_table(
    "curves",
    "N and the anti weight over training",
    "N is read with op1 first, from the trace, which imported runs lack. The anti weight follows from the recipe.",
    "seed mean",
    ("curve", "step"),
)
def curves(run: Run) -> Cells:
    if run.condition.name not in COMPARED or not run.trace:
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


@M4.figure(bands, "α at op1 by band of redness, first and in context: seed means, in bands of their range.")
def _bands(plot: Plot) -> None:
    for ax, placed in zip(plot.panels(2, 2, 2.8, share=True), PLACEMENTS, strict=True):
        plot.bands(bands, placed, ax=ax).set_title(placed)


@M4.figure(curves, "N over training, above the anti weight: seed means, in bands of their range.")
def _curves(plot: Plot) -> None:
    for ax, curve in zip(plot.panels(2, height=2.3), (N_FIRST, "anti weight"), strict=True):
        plot.bands(curves, curve, ax=ax).set_ylabel(curve)


@M4.finding
def recipes_finding(store: Store) -> str:
    if CONTAINED not in store.conditions:
        raise MissingError(f"the store has no {CONTAINED} runs")
    ours, theirs = (
        listing(criteria.say(store, name, n) for n in (N_FIRST, N_CONTEXT)) for name in (CONTAINED, HANDOVER)
    )
    said = [
        f"The recipe {CONTAINED}, which pulls only where the evidence is in view and keeps the anti term up, "
        f"{recipes.row(store, CONTAINED)['outcome']}. Its non-red colors lean {ours}, first and "
        f"in context, against handover's {theirs}. {fared(_judged(store, CONTAINED))}"
    ]
    if TIGHT in store.conditions:
        said.append(
            f"With a rising anti term, {TIGHT} {recipes.row(store, TIGHT)['outcome']}. {fared(_judged(store, TIGHT))}"
        )
    return " ".join(said)
