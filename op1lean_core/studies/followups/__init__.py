"""What do the arms that the report proposes do? F1 to F5, on those arms and the report's runs."""

from op1lean_core import FIXTURES, SNAPSHOTS, Store, Study, bundled_conditions
from op1lean_core.studies import report
from op1lean_core.studies.followups.f1_arms import ARMS, F1, labeller, remedy
from op1lean_core.studies.followups.f2_order import F2
from op1lean_core.studies.followups.f3_real_pull import F3
from op1lean_core.studies.followups.f4_no_shortcuts import F4
from op1lean_core.studies.followups.f5_cost import F5, harm
from op1lean_core.studies.report.common import as_far_as_known


def _finding(store: Store) -> str:
    return as_far_as_known(store, remedy, labeller, harm)


study = Study(
    "followups",
    "The follow-ups",
    "The report ends by proposing experiments, each of which changes one thing about its recipe. Does any remove the "
    "lean?",
    [F1, F2, F3, F4, F5],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "followups",
    snapshots=SNAPSHOTS / "followups",
    extends=report.study,
    inside=True,
    finding=_finding,
)
