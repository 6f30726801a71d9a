"""F3: the pull that op1 really received in training, beside E7's estimate of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from op1lean_core import (
    LAST,
    LINE_CLASSES,
    MIN_SEEDS,
    RED_ANSWER,
    VISITS,
    MissingError,
    Observation,
    Plot,
    Row,
    Run,
    Store,
)
from op1lean_core.studies.report.common import HANDOVER, answered
from op1lean_core.studies.report.e7_labeller import OTHER_CONCEPTS, STUDIED, group_shares, share_scale, studied_lines

F3 = Observation(
    "F3",
    "The pull as it really fell",
    "Do the final weights tell how much pull op1 took during training?",
    "E7 reads the shares from the final weights. If they were others in training, the trainer's record will differ.",
)
SEEN = (*VISITS, "all")


def _pooled(store: Store) -> Iterator[tuple[str, Sequence[Run], np.ndarray, np.ndarray]]:
    """Per condition that anchors red, with traces: its runs, (seen, class) line counts, and op1's pull by slice."""
    for name, runs in store.conditions.items():
        if runs[0].trace and runs[0].condition.anchor_weight and runs[0].condition.concept == "red":
            sums = (np.sum([run.trace[key].sum(0, dtype=float) for run in runs], 0) for key in ("lines", "pull"))
            lines, pull = (np.concatenate([by_visit, by_visit.sum(0, keepdims=True)]) for by_visit in sums)
            yield name, runs, lines.astype(int), pull


@F3.table(
    "pull",
    "op1's share of the pull on E7's group, in training",
    "Labelled training lines of any op with two non-red operands and a red answer, pooled over steps and seeds. "
    "The estimate is E7's, from the final weights and its probe lines: on whole lines, and over crops for all. "
    "Only the slices that a condition anchors are here. " + OTHER_CONCEPTS,
    ("condition", "seen", "slice"),
    {"lines": 0, "in training": 5, "estimate": 5},
)
def pull(store: Store) -> Iterator[Row]:
    counts = [len(studied_lines(op, RED_ANSWER)) for op in STUDIED]
    for name, runs, lines, received in _pooled(store):
        by_op = np.mean([group_shares(run, RED_ANSWER) for run in runs], 0)
        estimates = dict(zip(("whole", "all"), np.average(by_op, 1, counts), strict=True))
        for visit in np.flatnonzero(lines[:, 0]):
            for at in runs[0].condition.anchored:
                row = {"condition": name, "seen": SEEN[visit], "slice": at, "lines": lines[visit, 0]}
                row["in training"] = received[visit, 0, at] / lines[visit, 0]
                yield row | ({"estimate": estimates[SEEN[visit]][at]} if SEEN[visit] in estimates else {})


@F3.table(
    "classes",
    "Where op1's pull came from",
    "Labelled training lines by class, pooled over steps and seeds, at the last block: op1's share of a line's pull, "
    "and the class's part of all the pull that op1 received. Runs that don't anchor the last block have none there. "
    + OTHER_CONCEPTS,
    ("condition", "class"),
    {"lines": 0, "op1's share": 5, "part of op1's pull": 5},
)
def classes(store: Store) -> Iterator[Row]:
    for name, runs, lines, received in _pooled(store):
        if runs[0].condition.blocks not in runs[0].condition.anchored:
            continue
        counts, pulls = lines[-1], received[-1, :, -1]
        for kind in np.flatnonzero(counts):
            row = {"condition": name, "class": LINE_CLASSES[kind], "lines": counts[kind]}
            row["op1's share"] = pulls[kind] / counts[kind]
            yield row | ({"part of op1's pull": pulls[kind] / pulls.sum()} if pulls.any() else {})


@F3.figure(
    pull,
    "op1's share of the pull on E7's group: solid as it fell in training, dashed as E7 estimates it. "
    "The scale is logarithmic above 0.001.",
)
def _real_pull(plot: Plot) -> None:
    for ax, seen in zip(plot.panels(2, 2, 3.4, share=True, narrow_columns=2), ("whole", "all"), strict=True):
        for name in pull.conditions(plot.store):
            look, rows = plot.look(name), pull.grid(plot.store).rows
            if rows := [row for row in rows if (row["condition"], row["seen"]) == (name, seen)]:
                at, real, estimate = ([row[column] for row in rows] for column in ("slice", "in training", "estimate"))
                style: dict[str, Any] = {
                    "color": look.color,
                    "marker": look.marker,
                    "markersize": 4,
                    "label": plot.label(name),
                }
                ax.plot(at, real, gid=f"real {name}", **style)
                ax.plot(at, estimate, "--", color=look.color, linewidth=1, gid=f"estimate {name}")
        share_scale(ax)
        ax.set_title(f"{seen} lines")


@F3.finding
def _finding(store: Store) -> str:
    if not (names := pull.conditions(store)):
        raise MissingError("no run's trace has a line that its red answer labelled")
    name = HANDOVER if HANDOVER in names else names[0]
    columns = "in training", "estimate"
    real, estimate = (pull.value(store, name, "all", LAST, column=column) for column in columns)
    near = real / 2 <= estimate <= 2 * real if len(store.conditions[name]) >= MIN_SEEDS else None
    took, guess = (pull.say(store, name, "all", LAST, column=column) for column in columns)
    return (
        f"{answered(near, 'To within a factor of two', 'No')}: in {name}'s training, op1 took a share of {took} of "
        f"these lines' pull at the last block, and E7 estimates {guess}. Both are pooled over seeds, and have no "
        "interval."
    )
