"""F3: the pull that op1 really received in training, beside E7's estimate of it."""

from collections.abc import Iterator

import numpy as np

from op1lean_core.grammar.probes import RED_ANSWER, line_groups, probe_lines
from op1lean_core.model.ngpt import SLICES
from op1lean_core.observations.e7_labeller import STUDIED, group_shares
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.tables import Row
from op1lean_core.store.folder import Store
from op1lean_core.store.run import LINE_CLASSES, VISITS, Run

F3 = Observation(
    "F3",
    "The pull as it really fell",
    "Do the final weights tell how much pull op1 took during training?",
    followup=True,
)
SEEN = (*VISITS, "all")


def _pooled(store: Store) -> Iterator[tuple[str, list[Run], np.ndarray, np.ndarray]]:
    """Per anchored condition with traces: its runs, (seen, class) line counts, and op1's (seen, class, slice) pull."""
    for name, runs in store.conditions.items():
        if runs[0].trace and runs[0].condition.anchor_weight:
            sums = (np.sum([run.trace[key].sum(0, dtype=float) for run in runs], 0) for key in ("lines", "pull"))
            lines, pull = (np.concatenate([by_visit, by_visit.sum(0, keepdims=True)]) for by_visit in sums)
            yield name, runs, lines, pull


@F3.table(
    "pull",
    "op1's share of the pull on E7's group, in training",
    "Labelled training lines of any op with two non-red operands and a red answer, pooled over steps and seeds. "
    "The estimate is E7's, from the final weights and its probe lines: on whole lines, and over crops for all.",
    ("condition", "seen", "slice"),
    {"lines": 0, "in training": 5, "estimate": 5},
)
def pull(store: Store) -> Iterator[Row]:
    counts = [line_groups(probe_lines(op))[RED_ANSWER].sum() for op in STUDIED]
    for name, runs, lines, received in _pooled(store):
        by_op = np.mean([[group_shares(run, op, RED_ANSWER) for op in STUDIED] for run in runs], 0)
        estimates = dict(zip(("whole", "all"), np.average(by_op, 0, counts), strict=True))
        for visit in np.flatnonzero(lines[:, 0]):
            for at in range(SLICES):
                row = {"condition": name, "seen": SEEN[visit], "slice": at, "lines": lines[visit, 0]}
                row["in training"] = received[visit, 0, at] / lines[visit, 0]
                yield row | ({"estimate": estimates[SEEN[visit]][at]} if SEEN[visit] in estimates else {})


@F3.table(
    "classes",
    "Where op1's pull came from",
    "Labelled training lines by class, pooled over steps and seeds, at the last block: op1's share of a line's pull, "
    "and the class's part of all the pull that op1 received.",
    ("condition", "class"),
    {"lines": 0, "op1's share": 5, "part of op1's pull": 5},
)
def classes(store: Store) -> Iterator[Row]:
    for name, _, lines, received in _pooled(store):
        counts, pulls = lines[-1], received[-1, :, -1]
        for kind in np.flatnonzero(counts):
            row = {"condition": name, "class": LINE_CLASSES[kind], "lines": counts[kind]}
            row["op1's share"] = pulls[kind] / counts[kind]
            yield row | ({"part of op1's pull": pulls[kind] / pulls.sum()} if pulls.any() else {})
