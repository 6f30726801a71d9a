"""What makes the lean, and what removes it? M1 to M6, on twelve arms beside the report's and the follow-ups' runs."""

from op1lean_core import FIXTURES, SNAPSHOTS, Store, Study, below, bundled_conditions, listing
from op1lean_core.studies import followups, gates
from op1lean_core.studies.followups.f1_arms import CLEAN
from op1lean_core.studies.followups.placements import N_CONTEXT
from op1lean_core.studies.mechanism import m2_cut_lines, m3_color_next, m4_recipe
from op1lean_core.studies.mechanism.arms import ARMS, FLAT_ANTI, POSTFIX
from op1lean_core.studies.mechanism.m1_first_token import M1
from op1lean_core.studies.mechanism.m2_cut_lines import M2, cut_lines
from op1lean_core.studies.mechanism.m3_color_next import M3, next_word, not_the_readout
from op1lean_core.studies.mechanism.m4_recipe import M4, anti_term, recipe
from op1lean_core.studies.mechanism.m5_other_concept import M5
from op1lean_core.studies.mechanism.m6_what_writes import M6
from op1lean_core.studies.report.common import as_far_as_known


def _account(store: Store) -> str:
    """A part holds if the arm that undoes it lowers the lean in context by 0.02. That bar came after the runs."""
    tests = {
        "cut lines": m2_cut_lines.differences.lies(store, below(-0.02), "whole", N_CONTEXT),
        "the next word": m3_color_next.differences.lies(store, below(-0.02), POSTFIX, N_CONTEXT),
        "the readout": m3_color_next.differences.lies(store, below(-0.02), CLEAN, N_CONTEXT),
        "the anti term": m4_recipe.differences.lies(store, below(-0.02), FLAT_ANTI, N_CONTEXT),
    }
    held, unshown = ([part for part, holds in tests.items() if bool(holds) is side] for side in (True, False))
    if not held:
        return "These runs don't show that it holds."
    return (
        f"In part. It holds for {listing(held)}, and is not shown for {listing(unshown)}." if unshown else "It holds."
    )


def _finding(store: Store) -> str:
    return as_far_as_known(store, _account, cut_lines, next_word, not_the_readout, anti_term, recipe)


study = Study(
    "mechanism",
    "What makes the lean, and what removes it",
    "We test this account of the lean. Cut lines make the pull land on colors that aren't red. The readout lets them "
    "stay where a syntax word comes next. And the anti term fades just when it is needed. Does it hold?",
    [M1, M2, M3, M4, M5, M6],
    conditions=[bundled_conditions()[name].model_copy(update={"followup": False}) for name in ARMS],
    runs=FIXTURES / "mechanism",
    snapshots=SNAPSHOTS / "mechanism",
    extends=followups.study,
    finding=_finding,
    glossary=gates.GLOSSARY,
)
