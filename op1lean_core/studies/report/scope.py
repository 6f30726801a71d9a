"""The five-slice statistic that the report sets out to explain."""

from op1lean_core import Observation, Run, Statement, Store
from op1lean_core.studies.report.common import NOT_KNOWN, op1_alpha

SCOPE = Observation("scope", "The rise to explain", "How far up the axis does the average color sit as op1?")


@SCOPE.seed_table(
    "mean",
    "α at op1 over all the slices",
    "α is the cosine between a state and e₁. Here it is averaged over the 216 colors as op1 and over the slices: five, "
    "with four blocks. " + NOT_KNOWN,
    "α",
)
def five_slices(run: Run) -> float:
    return op1_alpha(run).mean()


SCOPE.claims.append(
    Statement("The lean's paired non-red deficit", "0.004", (), None, note="quoted from another analysis")
)


@SCOPE.finding
def _finding(store: Store) -> str:
    return (
        f"It sits at an α of {five_slices.say_each(store, interval=True)}, averaged over all the slices. The source "
        "project asks for 0.1 or less."
    )
