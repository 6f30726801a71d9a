"""M2: whether the pull on lines that a window cuts is what makes the lean."""

from collections.abc import Iterator

from op1lean_core import Observation, Plot, Row, Run, Store, above, below, listing, within
from op1lean_core.studies.followups.f1_arms import SKIP_CUT
from op1lean_core.studies.followups.placements import (
    DEFINED,
    FIVE_SLICES,
    N_CONTEXT,
    N_FIRST,
    RED_CONTEXT,
    RED_FIRST,
    leans,
)
from op1lean_core.studies.mechanism.arms import CUT_ARMS, UNTRIED, fared
from op1lean_core.studies.report.common import HANDOVER, INTERVALS, all_of, answered, as_far_as_known, estimate

M2 = Observation(
    "M2",
    "Cut lines",
    "Is the lean made by the pull on lines that a window cuts?",
    "Where a line's start is cut, the pull lands on the window's first color; where its end is cut, on op1 in context. "
    "So closing the first route should lower N with op1 first, and closing the second should lower it in context. "
    "The route through cut lines is the source project's: its ex-2.2.15 showed it for an anchored op, and saw part of "
    "it for red on two seeds.",
)
_WHOLE = "whole"
_SOURCE = {HANDOVER: 0.232, "whole": 0.165, "cut-only": 0.083}


@M2.seed_table(
    "arms", "The lean under each crop policy", DEFINED, "α", ("quantity",), only=(HANDOVER, SKIP_CUT, *CUT_ARMS)
)
def arms(run: Run) -> dict[str, float]:
    return leans(run)


differences = M2.differences("differences", arms, HANDOVER)


@M2.table(
    "source",
    "ᾱ beside the source project's",
    "The source project later gave these from two seeds each, which is too few for a verdict. It calls them values at "
    "the last slice, but they fit only five-slice means.",
    ("condition",),
    {"seeds": 0, "ours": 3, "95% low": 3, "95% high": 3, "the source's": 3},
)
def source(store: Store) -> Iterator[Row]:
    for name, theirs in _SOURCE.items():
        if name in store.conditions:
            row = arms.row(store, name, FIVE_SLICES)
            kept = {column: row[column] for column in ("condition", "seeds", "95% low", "95% high") if column in row}
            yield kept | {"ours": row["mean"], "the source's": theirs}


for _arm, _claim, _quantity, _region, _baseline, _note in (
    ("with-start", "N first falls", N_FIRST, below(-0.1), HANDOVER, ""),
    ("with-start", "N in context stays", N_CONTEXT, within(0.06), HANDOVER, ""),
    ("whole", "N first falls", N_FIRST, below(-0.1), HANDOVER, ""),
    ("whole", "N in context falls", N_CONTEXT, below(-0.04), HANDOVER, ""),
    ("with-evidence", "N first falls", N_FIRST, below(-0.1), HANDOVER, ""),
    ("cut-only", "cut lines alone make a lean", N_FIRST, above(0.05), None, UNTRIED),
    ("drop-op1", "N in context falls", N_CONTEXT, below(-0.04), HANDOVER, UNTRIED),
    ("drop-op1", "N first hardly falls", N_FIRST, above(-0.1), HANDOVER, UNTRIED),
    ("late-bias", "N first hardly falls", N_FIRST, above(-0.1), HANDOVER, UNTRIED),
):
    M2.expect(f"{_arm}: {_claim}", arms, _arm, _quantity, rule=_region, baseline=_baseline, note=_note)


@M2.figure(
    differences,
    f"Each arm less handover, first and in context: N above, and red's own α below. {INTERVALS} skip-cut, from the "
    "follow-ups, is set apart.",
)
def _differences(plot: Plot) -> None:
    panels = {quantity: [quantity] for quantity in (N_FIRST, N_CONTEXT, RED_FIRST, RED_CONTEXT)}
    plot.intervals(differences, panels, [SKIP_CUT])


def cut_lines(store: Store) -> str:
    """Whether the lean falls when only whole lines are pulled, and whether it goes."""
    both = N_FIRST, N_CONTEXT
    falls = all_of(*(differences.lies(store, below(0), _WHOLE, n) for n in both))
    gone = all_of(*(arms.lies(store, below(0.05), _WHOLE, n) for n in both))
    extent = {True: "make the lean", False: "make part of the lean", None: "add to the lean"}[gone]
    answer = answered(falls, f"Cut lines {extent}", "Cut lines don't make the lean")
    first, in_context = (estimate(arms, store, HANDOVER, n) for n in both)
    changes = (estimate(differences, store, _WHOLE, n) for n in both)
    return (
        f"{answer}: on handover the non-red colors lean {first} with op1 first and {in_context} in context, and "
        f"pulling only whole lines changes those by {listing(changes)}."
    )


def _routes(store: Store) -> str:
    said = []
    for arm, cut in ("with-start", "whose start is cut"), (SKIP_CUT, "that are cut before the answer"):
        first, in_context = (estimate(differences, store, arm, n) for n in (N_FIRST, N_CONTEXT))
        said.append(f"Sparing the lines {cut} ({arm}) changes it by {first} first, and by {in_context} in context.")
    return " ".join(said)


@M2.finding
def _finding(store: Store) -> str:
    red = {arm: min(arms.value(store, arm, q) for q in (RED_FIRST, RED_CONTEXT)) for arm in arms.conditions(store)}
    lost = [arm for arm, alpha in red.items() if alpha < 0.9]
    warning = f" Red's own α at op1 is under 0.9 on {listing(lost)}, so a low lean there is no remedy." if lost else ""
    return f"{as_far_as_known(store, cut_lines, _routes)} {fared(M2.judgements(store))}{warning}"
