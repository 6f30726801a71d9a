"""F5: what it costs to take the axis out of op1's state."""

import numpy as np
from torch import Tensor

from op1lean_core import measure
from op1lean_core.grammar.colors import NON_RED, RED
from op1lean_core.grammar.probes import probe_lines
from op1lean_core.grammar.vocabulary import OP1, colors_of
from op1lean_core.model.ngpt import AXIS, unit
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.store.run import Run

F5 = Observation(
    "F5", "What the lean costs", "Does removing e₁ at op1 harm only red lines, or the others too?", followup=True
)


def project_out(h: Tensor) -> Tensor:
    """(feature, sequence, position) states, with e₁ taken out of op1's and its length restored."""
    edited = h.clone()
    edited[AXIS, :, OP1] = 0
    edited[..., OP1] = unit(edited[..., OP1])
    return edited


@F5.seed_table(
    "cost",
    "Accuracy with e₁ projected out at op1",
    "Expected exact match on mix's probe lines, intact and with e₁ projected out of op1's state at every slice. "
    "A line is red or non-red by its redder operand, so about half the red lines have their red at op2, "
    "which is not edited.",
    "expected exact match",
    ("lines", "model"),
    digits=4,
)
def cost(run: Run) -> Cells:
    model, lines = run.model(), probe_lines("mix")
    operands = colors_of(lines)[:2]
    groups = {"non-red": lines[NON_RED[operands].all(0)], "red": lines[RED[operands].any(0)]}
    intact = np.array([measure.exact_match(model, group).mean() for group in groups.values()])
    edited = np.array([measure.exact_match(model, group, project_out).mean() for group in groups.values()])
    return cells(np.stack([intact, edited, edited - intact], 1), groups, ["intact", "edited", "change"])
