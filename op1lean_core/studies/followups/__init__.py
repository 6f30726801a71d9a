"""What do the arms that the report proposes do? F1 to F5, on those arms and the report's runs."""

from op1lean_core import FIXTURES, SNAPSHOTS, Study, bundled_conditions
from op1lean_core.studies import report
from op1lean_core.studies.followups.f1_arms import ARMS, F1, finding
from op1lean_core.studies.followups.f2_order import F2
from op1lean_core.studies.followups.f3_real_pull import F3
from op1lean_core.studies.followups.f4_no_shortcuts import F4
from op1lean_core.studies.followups.f5_cost import F5

study = Study(
    "followups",
    "The follow-ups",
    "The report ends by proposing experiments, each of which changes one thing about its recipe. What do they do?",
    [F1, F2, F3, F4, F5],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "followups",
    snapshots=SNAPSHOTS / "followups",
    extends=report.study,
    finding=finding,
)
