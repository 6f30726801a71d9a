"""The source project's gates, as an observation that any study can make of its own arms."""

from op1lean_core import Observation, Region, Run
from op1lean_core.studies.adoption import measures
from op1lean_core.studies.mechanism.arms import FIVE_SLICES, N_CONTEXT, N_FIRST, leans
from op1lean_core.studies.report.runs import mean_accuracy

ACCURACY = "held-out accuracy"
REGIONS = {
    "margin": Region(low=0.336, closed=True),
    "grade": Region(low=0.704, closed=True),
    "contrast": Region(low=0.2, closed=True),
    "selectivity": Region(high=0.05, closed=True),
    FIVE_SLICES: Region(high=0.1, closed=True),
}
KEPT = Region(high=0.2, closed=True)

A1 = Observation("A1", "The gates", "Which recipes pass the source project's gates?")


@A1.seed_table("values", "What the gates read", "On mix's probe lines.", "seed mean", ("quantity",))
def values(run: Run) -> dict[str, float]:
    margin, contrast = measures.margin_and_contrast(run)
    found = {"margin": margin, "grade": measures.grade(run), "contrast": contrast}
    found |= {"selectivity": measures.selectivity(run), ACCURACY: mean_accuracy(run)}
    return found | {name: leans(run)[name] for name in (FIVE_SLICES, N_FIRST, N_CONTEXT)}


@A1.seed_table("kept", "What survives the removal of e₁", "On each op's removal lines.", "kept", ("op",))
def kept(run: Run) -> dict[str, float]:
    return measures.kept_by_op(run)
