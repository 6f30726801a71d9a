"""Does the report hold? Its observations E1 to E7, on the runs of its four conditions."""

from op1lean_core import BLOCKS, FIXTURES, SNAPSHOTS, Store, Study, bundled_conditions
from op1lean_core.studies.report.common import CONTROL, HANDOVER, REPORTED, foremost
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
    lean = depth.say(store, name, BLOCKS, interval=True)
    beside = (
        f", against {depth.say(store, CONTROL, BLOCKS)} on control"
        if CONTROL in store.conditions.keys() - {name}
        else ""
    )
    standard = ", the standard recipe" * (name == HANDOVER and store.as_listed(name))
    return (
        f"On {name}{standard}, the average color as the first operand ends with a cosine of {lean} to the "
        f"axis{beside}. "
        f"There the axis supplies {contribution.say(store, name, 'op1')} of the {log_odds.say(store, name, 'op1')} "
        "nats by which the model expects a syntax word next, and not a color."
    )


study = Study(
    "report",
    "The op1 lean, recomputed",
    "Sandy Fraser's report “Where the op1 lean sits” asks why small transformers, trained to hold red on one axis, "
    "push every color along that axis at the first operand. Do its observations hold on these runs?",
    [SCOPE, E1, E2, E3, E4, E5, E6, E7, RUNS],
    conditions=[bundled_conditions()[name] for name in REPORTED],
    runs=FIXTURES / "runs",
    snapshots=SNAPSHOTS,
    published=FIXTURES / "published.csv",
    source="the report",
    finding=_finding,
)
