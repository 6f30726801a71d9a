"""Which recipe passes the source project's own gates? A1 to A3, on three arms beside all the other bundled runs."""

from op1lean_core import FIXTURES, SNAPSHOTS, Store, Study, bundled_conditions
from op1lean_core.studies import mechanism
from op1lean_core.studies.adoption.a1_gates import A1, which
from op1lean_core.studies.adoption.a2_recipe import A2, verdict
from op1lean_core.studies.adoption.a3_cost import A3, cost
from op1lean_core.studies.adoption.arms import ARMS
from op1lean_core.studies.report.common import as_far_as_known


def _finding(store: Store) -> str:
    return as_far_as_known(store, which, verdict, cost)


study = Study(
    "adoption",
    "Which recipe would the source project adopt?",
    "The source project adopts a training recipe only if it passes its gates. There are seven, with one on the lean "
    "that it has since dropped. Its own standard recipe, handover, does not pass. Does any?",
    [A1, A2, A3],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "adoption",
    snapshots=SNAPSHOTS / "adoption",
    extends=mechanism.study,
    source="the source report",
    finding=_finding,
)
