"""The mechanism's arms, and the measures of the lean that its observations share."""

from collections.abc import Iterable

from op1lean_core import NON_RED, RED, Judgement, Run, Verdict, listing
from op1lean_core.studies.followups.placements import BOTH, placed_alpha

CUT_ARMS = ("with-start", "whole", "with-evidence", "cut-only", "drop-op1", "late-bias")
POSTFIX, FLAT_ANTI = "postfix", "flat-anti"
RECIPES = CONTAINED, TIGHT = ("contained", "contained-tight")
OP_ARMS = DIFFERENCE, DIFFERENCE_WHOLE = ("difference", "difference-whole")
ARMS = (*CUT_ARMS, POSTFIX, FLAT_ANTI, *RECIPES, *OP_ARMS)

N_FIRST, N_CONTEXT, FIVE_SLICES = "N first", "N in context", "ᾱ"
RED_FIRST, RED_CONTEXT = "red α first", "red α in context"
DEFINED = (
    "N is the non-red colors' α at op1 after the last block, and red α is the red colors'. ᾱ is the report's mean over "
    f"all colors and five slices, with op1 first. {BOTH}"
)
UNTRIED = "no trial bore on this"


def leans(run: Run) -> dict[str, float]:
    alpha = placed_alpha(run)
    first, in_context = alpha[:, -1]
    return {
        N_FIRST: first[NON_RED].mean(),
        N_CONTEXT: in_context[NON_RED].mean(),
        FIVE_SLICES: alpha[0].mean(),
        RED_FIRST: first[RED].mean(),
        RED_CONTEXT: in_context[RED].mean(),
    }


def fared(judgements: Iterable[Judgement]) -> str:
    """How some expectations fared, naming each that is not supported."""
    found = list(judgements)
    by_verdict = {verdict: [f"“{each.claim}”" for each in found if each.verdict is verdict] for verdict in Verdict}
    supported, unchecked = len(by_verdict[Verdict.SUPPORTED]), len(by_verdict[Verdict.CANNOT_CHECK])
    if supported == len(found):
        return f"All {len(found)} expectations are supported." if supported > 2 else "Both expectations are supported."
    parts = [f"{supported} {'is' if supported == 1 else 'are'} supported"]
    for verdict in Verdict.CONTRADICTED, Verdict.UNRESOLVED:
        if claims := by_verdict[verdict]:
            named = listing(claims) if len(claims) <= 4 else len(claims)
            parts.append(f"{named} {'is' if len(claims) == 1 else 'are'} {verdict}")
    if unchecked:
        parts.append(f"{unchecked} can't be checked")
    return f"Of {len(found)} expectations, {'; '.join(parts)}."
