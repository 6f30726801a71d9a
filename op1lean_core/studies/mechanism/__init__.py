"""What makes the lean, and what removes it? M1 to M5, on twelve arms beside the report's and the follow-ups' runs."""

from contextlib import suppress

from op1lean_core import FIXTURES, SNAPSHOTS, MissingError, Store, Study, bundled_conditions
from op1lean_core.studies import followups
from op1lean_core.studies.mechanism.arms import ARMS
from op1lean_core.studies.mechanism.m1_first_token import M1
from op1lean_core.studies.mechanism.m2_cut_lines import M2, routes
from op1lean_core.studies.mechanism.m3_color_next import M3
from op1lean_core.studies.mechanism.m4_recipe import M4, recipes_finding
from op1lean_core.studies.mechanism.m5_other_concept import M5


def _finding(store: Store) -> str:
    """What makes the lean, and what removes it, as far as the store can say."""
    said = []
    for part in routes, recipes_finding:
        with suppress(MissingError):
            said.append(part(store))
    return " ".join(said)


study = Study(
    "mechanism",
    "What makes the lean, and what removes it",
    "Transformers that are trained to hold red on one axis push every color along it at the first operand. We test "
    "an account of why: training windows cut lines so that the pull lands on colors that aren't red, the readout lets "
    "them stay where a syntax word comes next, and the anti term fades just when it is needed.",
    [M1, M2, M3, M4, M5],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "mechanism",
    snapshots=SNAPSHOTS / "mechanism",
    extends=followups.study,
    finding=_finding,
)
