"""A2: whether the recipe upright would be adopted, and which of its changes removes the lean."""

from op1lean_core import OPS, Observation, above, below, within
from op1lean_core.studies.adoption.gates import ACCURACY, KEPT, REGIONS, kept, values
from op1lean_core.studies.mechanism.arms import N_CONTEXT, N_FIRST, UNTRIED
from op1lean_core.studies.report.common import HANDOVER

A2 = Observation("A2", "The recipe", "Would the source project adopt upright?")
ARMS = UPRIGHT, SQUARE, ABSOLUTE = ("upright", "upright-square", "absolute")

for _quantity, _region in {N_FIRST: within(0.04), N_CONTEXT: within(0.01), **REGIONS}.items():
    A2.expect(f"{UPRIGHT}: {_quantity} is {_region}", values, UPRIGHT, _quantity, rule=_region)
for _op in OPS:
    A2.expect(f"{UPRIGHT}: kept on {_op} is {KEPT}", kept, UPRIGHT, _op, rule=KEPT)
A2.expect(f"{UPRIGHT}: {ACCURACY} stays", values, UPRIGHT, ACCURACY, rule=within(0.02), baseline=HANDOVER)
A2.expect(f"{ABSOLUTE}: no lean in context", values, ABSOLUTE, N_CONTEXT, rule=within(0.02))
A2.expect(f"{ABSOLUTE}: N first falls", values, ABSOLUTE, N_FIRST, rule=below(-0.2), baseline=HANDOVER)
A2.expect(f"{SQUARE}: the lean stays in context", values, SQUARE, N_CONTEXT, rule=above(0.05), note=UNTRIED)
