"""The five-slice statistic that the report sets out to explain."""

from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import op1_alpha
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.verdicts import Statement
from op1lean_core.store.run import Run

SCOPE = Observation("scope", "The rise to explain", "How far up the axis does the average color sit as op1?")


@SCOPE.seed_table(
    "mean",
    "α at op1 over all five slices",
    "α is the cosine between a state and e₁. Here it is averaged over the 216 colors as op1 and over the five slices.",
    "α",
)
def five_slices(run: Run) -> Cells:
    return cells(op1_alpha(run).mean())


SCOPE.statements.append(
    lambda store: [Statement("The lean's paired non-red deficit", "0.004", (), None, "quoted from another analysis")]
)
