"""E7: whether a label earned by the answer pulls on op1."""

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from op1lean_core import (
    ANSWER,
    BLOCKS,
    LAST,
    LINE_GROUPS,
    NON_RED_ANSWER,
    OPS,
    RED_ANSWER,
    ROLES,
    Cells,
    Evidence,
    Observation,
    Plot,
    Region,
    Row,
    Run,
    Store,
    above,
    all_pair_groups,
    below,
    between,
    cells,
    crop_runs,
    line_groups,
    listing,
    once,
    op1_shares,
    probe_lines,
)
from op1lean_core.studies.report.common import HANDOVER, SLOT, UNTIED, estimate, foremost
from op1lean_core.studies.report.e3_readout import groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes

E7 = Observation(
    "E7",
    "The whole-line labeller",
    "When a line is labelled for its red answer, how much of the pull lands on op1?",
    "If such labels are what lifts op1, it should take a fair part of those lines' pull.",
)
STUDIED = ("difference", "hue-hsv")
OTHER_CONCEPTS = "Runs that anchor an op word are left out: no answer labels their lines."
_AXES = ("op", "lines", "slice")
_CAVEATS = (
    "The lines have two non-red operands. Each condition's own span, τ, bias, order and crop policy apply, whether or "
    "not it would label such a line. Three caveats: the shares come from the final weights, and may have been others "
    "in training; a line's states are taken with no lines before it; and the red-answer groups are small. "
    f"{OTHER_CONCEPTS}"
)


def studied_lines(op: str, group: str) -> np.ndarray:
    return probe_lines(op)[line_groups(probe_lines(op))[group]]


@once
def group_shares(run: Run, group: str) -> np.ndarray:
    """(whole or over crops, op, slice) mean share of op1 on a group of each studied op's probe lines."""
    by_op = [studied_lines(op, group) for op in STUDIED]
    both = np.concatenate(by_op)
    shares = op1_shares(run.read_roles(both).alpha, both, run.condition)
    return np.stack([part.mean(-1) for part in np.split(shares, [len(by_op[0])], -1)], 1)


def _shares(run: Run, seen: int) -> Cells:
    if run.condition.concept != "red":
        return {}
    shares = np.stack([group_shares(run, group)[seen] for group in LINE_GROUPS], 1)
    return cells(shares, STUDIED, LINE_GROUPS, range(run.condition.blocks + 1))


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


def run_name(visible: np.ndarray) -> str:
    roles = list(compress(ROLES, visible))
    return "whole" if visible.all() else f"from {roles[0]} to {roles[-1]}"


@E7.table(
    "visits",
    "How a training window shows a line",
    "Shares of line visits, over every offset and padding of the 64-token window: in sum, then by run of roles. "
    "The roles are named in the usual order.",
    ("seen",),
    {"share of visits": 6},
)
def visits(store: Store) -> Iterator[Row]:
    visible, frequencies = crop_runs()
    cut = ~visible.all(1)
    shares = {
        "whole": frequencies[~cut].sum(),
        "cut short": frequencies[cut].sum(),
        "cut before the answer": frequencies[~visible[:, ANSWER:].any(1)].sum(),
        "each cut run": frequencies[cut].mean(),
    } | dict(zip(map(run_name, visible[cut]), frequencies[cut], strict=True))
    return ({"seen": seen, "share of visits": share} for seen, share in shares.items())


@E7.statement(
    "difference and hue-hsv have the most red answers from non-red operands",
    "the top two",
    [],
    lines,
    "difference and hue-hsv are the ops with the most red answers from two non-red operands",
    unit="the count of such pairs",
)
def _top_two(store: Store) -> Iterator[Evidence]:
    counts = {op: lines.value(store, op, RED_ANSWER, "all pairs") for op in OPS}
    rival = max((op for op in OPS if op not in STUDIED), key=counts.__getitem__)
    for op in sorted(filter(counts.get, OPS), key=lambda op: -counts[op]):
        region = above(counts[rival]) if op in STUDIED else None
        yield Evidence(op, counts[op], (), region, f"the op {op}, against {counts[rival]:,} for {rival}")


@E7.statement("mix has no answer-labelled lines", "0", [], lines, "mix has no red answer from two non-red operands")
def _none_on_mix(store: Store) -> list[Evidence]:
    return [
        Evidence("probe lines", lines.value(store, "mix", RED_ANSWER, "probe lines"), (), Region(0, 0, closed=True))
    ]


def _on_whole_lines(store: Store) -> dict[str, float]:
    return {op: whole.value(store, HANDOVER, op, RED_ANSWER, BLOCKS) for op in STUDIED}


@E7.statement(
    "On whole lines op1 takes almost none of the pull",
    "under 0.03",
    [HANDOVER],
    whole,
    "op1 takes almost none of the pull on a whole line that its answer labels",
)
def _almost_none(store: Store) -> list[Evidence]:
    return [Evidence(f"{op}, whole", share, (HANDOVER,), below(0.03)) for op, share in _on_whole_lines(store).items()]


@E7.statement(
    "Over crops it takes a few percent",
    "in 0.02..0.10, and above whole",
    [HANDOVER],
    crops,
    "over training crops, op1 takes a few percent of the pull on a line that its answer labels",
)
def _few_percent(store: Store) -> Iterator[Evidence]:
    cropped = {op: crops.value(store, HANDOVER, op, RED_ANSWER, BLOCKS) for op in STUDIED}
    yield from (Evidence(f"{op}, crops", share, (HANDOVER,), between(0.02, 0.10)) for op, share in cropped.items())
    for op, share in _on_whole_lines(store).items():
        yield Evidence(f"{op}, whole", share, (HANDOVER,), below(cropped[op]))


@E7.statement(
    "The whole-line labeller moves the newline's readout",
    "higher on handover",
    UNTIED,
    groups,
    "the readout row of ⏎ sits further up e₁ on handover than on handover-slot",
)
def _newline(store: Store) -> Iterator[Evidence]:
    slot, handover = (groups.value(store, name, "readout", "⏎") for name in UNTIED)
    yield Evidence(f"{SLOT}, readout, ⏎", slot, (SLOT,))
    yield Evidence(f"{HANDOVER}, readout, ⏎", handover, UNTIED, above(slot))


def share_scale(ax: "Axes") -> None:
    """A y axis for shares of the pull, which span three decades and can be 0."""
    ax.set_yscale("symlog", linthresh=0.001, linscale=0.5)
    ax.set(ylim=(0, 1), xticks=range(int(ax.get_xlim()[1]) + 1), xlabel="slice", ylabel="op1's share")
    ax.yaxis.set_major_formatter("{x:g}")


@E7.figure(
    whole,
    "op1's share of the pull on lines with two non-red operands: solid for a red answer, dashed for a non-red one. "
    "Lines are seed means and bands their range, on a scale that is logarithmic above 0.001.",
)
def _figure(plot: Plot) -> None:
    each = [(op, seen, table) for op in STUDIED for seen, table in (("whole", whole), ("over crops", crops))]
    for ax, (op, seen, table) in zip(plot.panels(4, 2, 2.6, share=True, narrow_columns=2), each, strict=True):
        plot.bands(table, op, RED_ANSWER, ax=ax)
        plot.bands(table, op, NON_RED_ANSWER, ax=ax, linestyle="--", label="")
        share_scale(ax)
        ax.set_title(f"{op}, {seen}")


@E7.finding
def _finding(store: Store) -> str:
    if not (names := whole.conditions(store)):
        return OTHER_CONCEPTS
    name = foremost(store) if foremost(store) in names else names[-1]
    on_whole, over_crops = (
        listing(f"{estimate(table, store, name, op, RED_ANSWER, LAST)} on {op}" for op in STUDIED)
        for table in (whole, crops)
    )
    return (
        f"On {name} at the last block, op1's share of it is {over_crops}, counting cut lines. On whole lines alone it "
        f"is {on_whole}."
    )
