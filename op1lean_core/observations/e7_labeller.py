"""E7: whether a label earned by the answer pulls on op1."""

from collections.abc import Iterator

import numpy as np

from op1lean_core import measure
from op1lean_core.anchor.windows import Cropping
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import LINE_GROUPS, RED_ANSWER, all_pair_groups, line_groups, probe_lines
from op1lean_core.grammar.vocabulary import ANSWER, NEWLINE, OP1, ROLES
from op1lean_core.model.ngpt import BLOCKS, SLICES
from op1lean_core.observations.e3_readout import groups
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.seeds import Cells, SeedTable, cells
from op1lean_core.observations.tables import Row, once
from op1lean_core.observations.verdicts import HANDOVER, SLOT, UNTIED, Finding, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E7 = Observation(
    "E7", "The whole-line labeller", "When a line is labelled for its red answer, how much of the pull lands on op1?"
)
STUDIED = ("difference", "hue-hsv")
_AXES = ("op", "lines", "slice")
_CAVEATS = (
    "The lines have two non-red operands. Each condition's own span, τ and crop rule apply, whether or not it would "
    "label such a line. Three caveats: the shares come from the final weights, and may have been others in training; "
    "a line's states are taken with no lines before it; and the red-answer groups are small."
)


@once
def group_shares(run: Run, op: str, group: str) -> np.ndarray:
    """(whole or over crops, slice) mean share of op1 on a group of an op's probe lines."""
    lines = probe_lines(op)
    return measure.op1_shares(measure.alpha(run.model(), lines[line_groups(lines)[group]]), run.condition).mean(-1)


def _shares(run: Run, seen: int) -> Cells:
    shares = [[group_shares(run, op, group)[seen] for group in LINE_GROUPS] for op in STUDIED]
    return cells(np.array(shares), STUDIED, LINE_GROUPS, range(SLICES))


@E7.seed_table(
    "whole",
    "op1's share of the pull on whole lines",
    f"op1's softmin weight, as a fraction of a line's pull, averaged over a group of probe lines. {_CAVEATS}",
    "op1's share on whole lines",
    _AXES,
    digits=5,
)
def whole(run: Run) -> Cells:
    return _shares(run, 0)


@E7.seed_table(
    "crops",
    "op1's share of the pull over training crops",
    f"op1's softmin weight, as a fraction of a line's pull, averaged over the ways that a window shows it. {_CAVEATS}",
    "op1's share over crops",
    _AXES,
    digits=5,
)
def crops(run: Run) -> Cells:
    return _shares(run, 1)


@E7.table(
    "lines",
    "Lines with two non-red operands",
    "Counts by the answer, rounded to the nearest color, among an op's 5,832 probe lines and all its 46,656 pairs.",
    ("op", "lines"),
    {"probe lines": 0, "all pairs": 0},
)
def lines(store: Store) -> Iterator[Row]:
    for op in OPS:
        for group, members in line_groups(probe_lines(op)).items():
            yield {"op": op, "lines": group, "probe lines": members.sum(), "all pairs": len(all_pair_groups(op)[group])}


@E7.table(
    "visits",
    "How a training window shows a line",
    "Shares of line visits, over every offset and padding of the 64-token window: in sum, then by run of roles.",
    ("seen",),
    {"share of visits": 6},
)
def visits(store: Store) -> Iterator[Row]:
    cut = Cropping().run_frequencies()
    shares = {
        "whole": cut.pop((OP1, NEWLINE)),
        "cut short": sum(cut.values()),
        "cut before the answer": sum(share for (_, last), share in cut.items() if last < ANSWER),
        "each cut run": sum(cut.values()) / len(cut),
    } | {f"from {ROLES[first]} to {ROLES[last]}": share for (first, last), share in cut.items()}
    return ({"seen": seen, "share of visits": share} for seen, share in shares.items())


def _last_block(table: SeedTable, store: Store) -> dict[str, float]:
    return {
        f"{op}, {table.name.removeprefix('E7-')}": table.mean(store, HANDOVER, op, RED_ANSWER, BLOCKS) for op in STUDIED
    }


@E7.statement("difference and hue-hsv have the most red answers from non-red operands", "the top two", ())
def _top_two(store: Store) -> Finding:
    counts = {op: lines.grid(store).find(op, RED_ANSWER)["all pairs"] for op in OPS}
    ranked = sorted(OPS, key=lambda op: -counts[op])
    return Finding(set(ranked[:2]) == set(STUDIED), {op: counts[op] for op in ranked if counts[op]})


@E7.statement("mix has no answer-labelled lines", "0", ())
def _none_on_mix(store: Store) -> Finding:
    count = lines.grid(store).find("mix", RED_ANSWER)["probe lines"]
    return Finding(count == 0, {"probe lines": count})


@E7.statement("On whole lines op1 takes almost none of the pull", "under 0.03", (HANDOVER,))
def _almost_none(store: Store) -> Finding:
    return within(_last_block(whole, store), high=0.03)


@E7.statement("Over crops it takes a few percent", "in 0.02..0.10, and above whole", (HANDOVER,))
def _few_percent(store: Store) -> Finding:
    (holds, cropped, _), uncut = within(_last_block(crops, store), 0.02, 0.10), _last_block(whole, store)
    return Finding(holds and all(a > b for a, b in zip(cropped.values(), uncut.values(), strict=True)), cropped | uncut)


@E7.statement("The whole-line labeller moves the newline's readout", "higher on handover", UNTIED)
def _newline(store: Store) -> Finding:
    higher = groups.mean(store, HANDOVER, "readout", "⏎") > groups.mean(store, SLOT, "readout", "⏎")
    return Finding(higher, groups.means(store, UNTIED, ["readout"], ["⏎"]))
