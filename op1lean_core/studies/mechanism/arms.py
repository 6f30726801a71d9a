"""The mechanism's arms, and how its findings speak of expectations."""

from collections.abc import Iterable

from op1lean_core import Judgement, Verdict, counted, listing

CUT_ARMS = ("with-start", "whole", "with-evidence", "cut-only", "drop-op1", "late-bias")
POSTFIX, FLAT_ANTI = "postfix", "flat-anti"
RECIPES = CONTAINED, TIGHT = ("contained", "contained-tight")
OP_ARMS = DIFFERENCE, DIFFERENCE_WHOLE = ("difference", "difference-whole")
ARMS = (*CUT_ARMS, POSTFIX, FLAT_ANTI, *RECIPES, *OP_ARMS)

UNTRIED = "no trial bore on this"


def fared(judgements: Iterable[Judgement]) -> str:
    """How some expectations fared, naming each that is not supported."""
    found = list(judgements)
    by_verdict = {verdict: [f"“{each.claim}”" for each in found if each.verdict is verdict] for verdict in Verdict}
    supported, unchecked = len(by_verdict[Verdict.SUPPORTED]), len(by_verdict[Verdict.CANNOT_CHECK])
    late = sum(each.stated.startswith("after") for each in found)
    lateness = f" {late} of them came after some or all of the runs." if late else ""
    if supported == len(found):
        every = {1: "Our expectation is", 2: "Both expectations are"}.get(
            supported, f"All {supported} expectations are"
        )
        return f"{every} supported.{lateness}"
    parts = [f"{supported} {'is' if supported == 1 else 'are'} supported"]
    for verdict in Verdict.CONTRADICTED, Verdict.UNRESOLVED:
        if claims := by_verdict[verdict]:
            named = listing(claims) if len(claims) <= 4 else len(claims)
            parts.append(f"{named} {'is' if len(claims) == 1 else 'are'} {verdict}")
    if unchecked:
        parts.append(f"{unchecked} can't be checked")
    return f"Of {counted(len(found), 'expectation')}, {'; '.join(parts)}.{lateness}"
