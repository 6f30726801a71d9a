"""Does the report hold? Its observations E1 to E7, on the runs of its four conditions."""

from op1lean_core import FIXTURES, LAST, SNAPSHOTS, Store, Study, bundled_conditions
from op1lean_core.studies.report.common import CONTROL, HANDOVER, REPORTED, estimate, foremost
from op1lean_core.studies.report.e1_depth import E1, depth
from op1lean_core.studies.report.e2_positions import E2
from op1lean_core.studies.report.e3_readout import E3
from op1lean_core.studies.report.e4_contribution import E4, contribution, log_odds
from op1lean_core.studies.report.e5_seeds import E5
from op1lean_core.studies.report.e6_colors import E6
from op1lean_core.studies.report.e7_labeller import E7
from op1lean_core.studies.report.runs import RUNS
from op1lean_core.studies.report.scope import SCOPE


def _finding(store: Store) -> str:
    name = foremost(store)
    standard = ", the standard recipe" if name == HANDOVER and store.as_listed(name) else ""
    said = f"The lean is {estimate(depth, store, name, LAST)} on {name}{standard}"
    if name != CONTROL and CONTROL in store.conditions:
        said += f", against {estimate(depth, store, CONTROL, LAST)} on control, which has no anchor"
    return (
        f"{said}. At op1, the axis supplies {estimate(contribution, store, name, 'op1')} of "
        f"the {estimate(log_odds, store, name, 'op1')} nats by which the model expects a syntax word next, and not a "
        "color."
    )


study = Study(
    "report",
    "The op1 lean, recomputed",
    "Sandy Fraser's report “Where the op1 lean sits” found a large lean, and asks why. How large is it on these runs, "
    "and do the report's observations hold?",
    [SCOPE, E1, E2, E3, E4, E5, E6, E7, RUNS],
    conditions=[bundled_conditions()[name] for name in REPORTED],
    runs=FIXTURES / "runs",
    snapshots=SNAPSHOTS,
    published=FIXTURES / "published.csv",
    source="the report",
    finding=_finding,
)
