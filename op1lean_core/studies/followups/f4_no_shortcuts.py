"""F4: E7 on every answer-labelled pair, and with other lines before each."""

import numpy as np

from op1lean_core import (
    LAST,
    LINE,
    OP,
    OP_TOKENS,
    OPS,
    RED_ANSWER,
    Cells,
    Observation,
    Plot,
    Run,
    Store,
    above,
    after_others,
    all_pair_groups,
    cells,
    once,
    op1_shares,
    shared,
)
from op1lean_core.studies.followups.placements import placed_alpha
from op1lean_core.studies.report.common import INTERVALS, NOT_KNOWN, REPORTED, answered, estimate, foremost
from op1lean_core.studies.report.e7_labeller import OTHER_CONCEPTS

F4 = Observation(
    "F4",
    "E7 without its shortcuts",
    "Is there still a lean, and a pull on op1, when other lines come before, as they do in training?",
    "The report reads each line alone, and takes the lines before it in a training window to make no difference.",
)
PLACED, SEEN = ("alone", "after others"), ("whole", "over crops")


@shared
def _labelled() -> np.ndarray:
    return np.concatenate([all_pair_groups(op)[RED_ANSWER] for op in OPS])


def alpha_after_others(run: Run, lines: np.ndarray) -> np.ndarray:
    """(slice, line, role) α, with each line placed after one to nine held-out lines."""
    placed = after_others(lines)
    longest = max(sequences.shape[1] for _, sequences in placed)
    padded, roles = np.zeros((len(lines), longest), int), np.empty_like(lines)
    for chosen, sequences in placed:
        end = sequences.shape[1]
        padded[chosen, :end], roles[chosen] = sequences, np.arange(end - LINE, end)
    return run.read_roles(padded, roles=roles).alpha


@once
def _shares(run: Run) -> np.ndarray:
    """(placed, seen, slice, line) shares of op1."""
    lines = _labelled()
    alpha = np.stack([run.read_roles(lines).alpha, alpha_after_others(run, lines)])
    return op1_shares(alpha, lines, run.condition).swapaxes(0, 1)


@F4.seed_table(
    "shares",
    "op1's share on all answer-labelled pairs",
    "As in E7, over every pair of non-red operands that any op rounds to a red answer. A line stands alone, or after "
    f"one to nine other lines, as in a training window. {OTHER_CONCEPTS}",
    "op1's share",
    ("placed", "seen", "slice"),
    digits=5,
)
def shares(run: Run) -> Cells:
    return (
        cells(_shares(run).mean(-1), PLACED, SEEN, range(run.condition.blocks + 1))
        if run.condition.concept == "red"
        else {}
    )


@F4.seed_table(
    "ops",
    "op1's share at the last block, by op",
    f"The same shares, for each op that has such pairs. E7-lines counts them. {OTHER_CONCEPTS}",
    "op1's share",
    ("op", "placed", "seen"),
    digits=5,
)
def by_op(run: Run) -> Cells:
    if run.condition.concept != "red":
        return {}
    members = {op: _labelled()[:, OP] == token for op, token in zip(OPS, OP_TOKENS, strict=True)}
    means = {op: _shares(run)[:, :, -1, mask].mean(-1) for op, mask in members.items() if mask.any()}
    return cells(list(means.values()), means, PLACED, SEEN)


@F4.seed_table(
    "lean",
    "α at op1, alone and after other lines",
    "The mean over the 216 colors. After others, each color is op1 on five lines of mixed ops, each of them "
    f"placed after one to nine other lines. Alone, {NOT_KNOWN}",
    "α at op1",
    ("placed", "slice"),
)
def placed_lean(run: Run) -> Cells:
    return cells(placed_alpha(run).mean(-1), PLACED, range(run.condition.blocks + 1))


@F4.figure(placed_lean, f"The lean, for a line alone and after others. {INTERVALS}")
def _lean(plot: Plot) -> None:
    plot.intervals(placed_lean, {placed: [placed, LAST] for placed in PLACED}, REPORTED)


@F4.figure(shares, f"op1's share of the pull over crops at the last block, alone and after others. {INTERVALS}")
def _over_crops(plot: Plot) -> None:
    plot.intervals(shares, {placed: [placed, "over crops", LAST] for placed in PLACED}, REPORTED)


@F4.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    alone, after = (estimate(placed_lean, store, name, placed, LAST) for placed in PLACED)
    answer = answered(placed_lean.lies(store, above(0.05), name, PLACED[1], LAST), "There is", "There is hardly a lean")
    lean = f"{answer}: on {name} the lean is {after} after other lines, against {alone} for a line alone."
    if name not in shares.conditions(store):
        return lean
    alone, after = (estimate(shares, store, name, placed, "over crops", LAST) for placed in PLACED)
    return (
        f"{lean} On all the lines that only a red answer labels, op1's share of the pull is {after}, against {alone}."
    )
