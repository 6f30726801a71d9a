"""Which recipe passes the source project's own gates? A1 to A3, on three arms beside all the other bundled runs."""

from op1lean_core import FIXTURES, SNAPSHOTS, Study, bundled_conditions
from op1lean_core.studies import mechanism
from op1lean_core.studies.adoption.a2_recipe import A2, ARMS
from op1lean_core.studies.adoption.a3_cost import A3
from op1lean_core.studies.adoption.gates import A1

study = Study(
    "adoption",
    "Which recipe would the source project adopt?",
    "The source project adopts a recipe only if it passes seven gates. Does any pass them all, without the lean?",
    [A1, A2, A3],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "adoption",
    snapshots=SNAPSHOTS / "adoption",
    extends=mechanism.study,
)
