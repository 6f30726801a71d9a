"""F5: what it costs to take the axis out of op1's state."""

import numpy as np

from op1lean_core import (
    NON_RED,
    OP1,
    RED,
    Cells,
    Observation,
    Plot,
    Run,
    Store,
    below,
    cells,
    colors_of,
    once,
    probe_lines,
    project_out,
    shared,
    within,
)
from op1lean_core.studies.report.common import CONTROL, INTERVALS, REPORTED, UNSURE, estimate, foremost

F5 = Observation(
    "F5",
    "What the lean costs",
    "Does removing e₁ at op1 harm only red lines, or the others too?",
    "If the non-red colors need their lean, they lose accuracy without it. The control shows what the loss of any one "
    "coordinate costs.",
)
GROUPS = PLAIN, RED_OP1, RED_OP2 = ("non-red", "red at op1", "red at op2 alone")


@shared
def scored() -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Those of mix's probe lines that have two non-red operands or a red one, and each group's mask among them."""
    lines = probe_lines("mix")
    op1, op2, _ = colors_of(lines)
    masks = np.stack([NON_RED[op1] & NON_RED[op2], RED[op1], RED[op2] & ~RED[op1]])
    return lines[masks.any(0)], dict(zip(GROUPS, masks[:, masks.any(0)], strict=True))


@once
def intact(run: Run) -> np.ndarray:
    return run.exact_match(scored()[0])


@F5.seed_table(
    "cost",
    "Accuracy with e₁ projected out at op1",
    "Expected exact match on mix's probe lines, intact and with e₁ projected out of op1's state at every slice. "
    "Non-red lines have two non-red operands. A red op2 is not edited, so the lines whose red is there alone stand "
    "apart.",
    "expected exact match",
    ("lines", "model"),
    digits=4,
)
def cost(run: Run) -> Cells:
    lines, groups = scored()
    before, after = intact(run), run.exact_match(lines, project_out(positions=run.condition.places[OP1]))
    per_line = np.stack([before, after, after - before])
    return cells([per_line[:, mask].mean(1) for mask in groups.values()], groups, ["intact", "edited", "change"])


@F5.figure(cost, f"The change in expected exact match when e₁ is projected out at op1. {INTERVALS}")
def _cost(plot: Plot) -> None:
    for ax in plot.intervals(cost, {group: [group, "change"] for group in GROUPS}, REPORTED, one_scale=False):
        ax.set_xlabel("change")


def harm(store: Store) -> str:
    name = foremost(store)
    red, spared = (
        cost.lies(store, below(-0.1), name, RED_OP1, "change"),
        cost.lies(store, within(0.02), name, PLAIN, "change"),
    )
    harmed = {(True, True): "red lines, and hardly any others", (True, False): "red and non-red lines"}
    harmed |= {(False, True): "neither red nor non-red lines much", (False, False): "non-red lines too"}
    answer = UNSURE if red is None or spared is None else f"Taking e₁ out at op1 harms {harmed[red, spared]}"
    return (
        f"{answer}: on {name}, accuracy changes by {estimate(cost, store, name, RED_OP1, 'change')} where op1 is red, "
        f"and by {estimate(cost, store, name, PLAIN, 'change')} on non-red lines."
    )


@F5.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    said = f"{harm(store)} Where only op2 is red, it changes by {estimate(cost, store, name, RED_OP2, 'change')}."
    if CONTROL not in store.conditions:
        return f"{said} The store has no control runs, which would show what losing any coordinate costs."
    if name == CONTROL:
        return said
    on_control = estimate(cost, store, CONTROL, PLAIN, "change")
    return f"{said} On control, which has no anchor, the same edit changes non-red lines by {on_control}."
