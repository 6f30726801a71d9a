"""M5: whether the same happens when the anchored concept is an op."""

import numpy as np

from op1lean_core import ANSWER, OPS, Observation, Plot, Run, Store, above, below, listing, probe_lines
from op1lean_core.studies.followups.placements import BOTH, placed_alpha
from op1lean_core.studies.mechanism.arms import DIFFERENCE, DIFFERENCE_WHOLE, OP_ARMS, UNTRIED, fared
from op1lean_core.studies.report.common import CONTROL, INTERVALS, answered, estimate
from op1lean_core.studies.report.runs import mean_accuracy

M5 = Observation(
    "M5",
    "Another concept",
    "Do colors lean when the anchored concept is an op, and do cut lines cause that too?",
    "No color is evidence for an op, so any lean at op1 is stray. If cut lines make it, pulling only whole lines "
    "lowers it, and the op is still anchored.",
)
LEAN, CONTEXT_LEAN, MARGIN = "lean first", "lean in context", "margin"


def margin(run: Run, op: str) -> float:
    """How far an op's lines stand out on e₁ from all the ops', at the best prompt role, averaged over the slices."""
    alpha = np.stack([run.read_roles(probe_lines(each), roles=range(ANSWER)).alpha.mean(1) for each in OPS])
    return (alpha[OPS.index(op)] - alpha.mean(0)).max(-1).mean()


@M5.seed_table(
    "arms",
    "The lean and the op's margin",
    f"The lean is α at op1 after the last block, over all colors. {BOTH} The margin is, per slice, the mean α on "
    "difference's probe lines less that on all eleven ops', at the prompt role where that is largest; then the mean "
    "over the slices. Accuracy is held out.",
    "seed mean",
    ("quantity",),
    only=(CONTROL, *OP_ARMS),
)
def arms(run: Run) -> dict[str, float]:
    first, in_context = placed_alpha(run)[:, -1].mean(-1)
    return {LEAN: first, CONTEXT_LEAN: in_context, MARGIN: margin(run, "difference"), "accuracy": mean_accuracy(run)}


differences = M5.differences("differences", arms, DIFFERENCE)

for _arm in OP_ARMS:
    M5.expect(f"{_arm}: the op is anchored", arms, _arm, MARGIN, rule=above(0.5), note=UNTRIED)
M5.expect(
    f"{DIFFERENCE_WHOLE}: the lean is lower",
    arms,
    DIFFERENCE_WHOLE,
    LEAN,
    rule=below(0),
    baseline=DIFFERENCE,
    note=UNTRIED,
)


@M5.figure(arms, f"The colors' lean in both placements, the op's margin, and held-out accuracy. {INTERVALS}")
def _arms(plot: Plot) -> None:
    plot.intervals(arms, references=[CONTROL], one_scale=False)


@M5.finding
def _finding(store: Store) -> str:
    first, in_context = (estimate(arms, store, DIFFERENCE, quantity) for quantity in (LEAN, CONTEXT_LEAN))
    answer = answered(arms.lies(store, above(0), DIFFERENCE, LEAN), "They lean", "They don't lean")
    margins = listing(f"{estimate(arms, store, arm, MARGIN)} on {arm}" for arm in OP_ARMS)
    return (
        f"{answer}: with the op difference anchored, the lean is {first} with op1 first, and {in_context} in context. "
        f"Pulling only whole lines changes the first by {estimate(differences, store, DIFFERENCE_WHOLE, LEAN)}. The "
        f"op's margin is {margins}. {fared(M5.judgements(store))}"
    )
