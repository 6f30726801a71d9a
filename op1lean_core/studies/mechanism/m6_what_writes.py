"""M6: which part of each block writes the lean."""

import numpy as np

from op1lean_core import (
    COLOR_NAMES,
    LAST,
    LINE,
    NON_RED,
    OP1,
    TOKEN_GROUPS,
    Cells,
    Observation,
    Plot,
    Run,
    Store,
    above,
    cells,
    edit_at,
    once,
    packed_windows,
    probe_lines,
)
from op1lean_core.studies.followups.placements import BOTH, FIRST, IN_CONTEXT, PLACEMENTS, placed_alpha
from op1lean_core.studies.report.common import COLUMNS, CONTROL, HANDOVER, INTERVALS, answered, estimate

M6 = Observation(
    "M6",
    "What writes the lean",
    "Is it attention or the MLPs that move the non-red colors up the axis?",
    "Each block moves the state twice: toward attention's output, and then toward the MLP's. Nothing here was expected "
    "beforehand, and the measures were chosen after a first look at handover.",
)
PARTS = ATTENTION, MLP = ("attention", "MLP")
_SITES = {ATTENTION: "attention_out", MLP: "mlp_out"}
_READ = (CONTROL, HANDOVER)
_OVER = f"Means over the non-red colors at op1, on handover and the control. {BOTH}"
_RANKS = 8


@once
def _writes(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """The (placement, part, block) change in α, and each (placement, block, head)'s write to it."""
    blocks, changes, writes = run.condition.blocks, [], []
    to_e1 = np.array([run.weights[f"{b}/out"][0] for b in range(blocks)], float)
    line_per_color = probe_lines("mix").reshape(len(COLOR_NAMES), -1, LINE)[:, 0]
    for lines, first in (line_per_color, OP1), (packed_windows(), LINE + OP1):
        roles = range(first, lines.shape[1], LINE)
        reading, non_red = run.read_roles(lines, roles=roles), np.isin(lines[:, roles], TOKEN_GROUPS["non-red"])
        states, mid, out = (x[:, non_red] for x in (reading.states, reading["mid"], reading["attention_out"]))
        changes.append([(mid - states[:-1])[..., 0].mean(1), (states[1:] - mid)[..., 0].mean(1)])

        # A head's part of attention's output passes through two scalings to unit length on its way into the state.
        length = np.linalg.norm(out, axis=-1, keepdims=True)
        scale = (
            blocks * length * np.linalg.norm(states[:-1] + (out / length - states[:-1]) / blocks, axis=-1)[..., None]
        )
        heads = reading["heads"][:, non_red]
        writes.append(((heads * to_e1.reshape(heads[:, :1].shape)).sum(-1) / scale).mean(1))
    return np.array(changes, float), np.array(writes)


@M6.seed_table(
    "totals",
    "The change in α across attention and across the MLPs",
    f"Summed over the blocks. With the embedding's α, the two add up to the non-red lean. {_OVER}",
    "change in α",
    ("placed", "across"),
    only=_READ,
)
def totals(run: Run) -> Cells:
    both = _writes(run)[0].sum(-1)
    return cells(np.column_stack([both, both[:, 0] - both[:, 1]]), PLACEMENTS, [*PARTS, "attention less MLP"])


@M6.seed_table(
    "blocks",
    "The same, block by block",
    f"α after each part of a block, less α before it. Blocks count from 0. {_OVER}",
    "change in α",
    ("placed", "across", "block"),
    only=_READ,
)
def by_block(run: Run) -> Cells:
    return cells(_writes(run)[0], PLACEMENTS, PARTS, range(run.condition.blocks))


@M6.seed_table(
    "heads",
    "Each head's write to α",
    "A head's share of attention's write, in units of α. The change across attention is the eight heads' writes, less "
    "what the step takes from the α that was there. A head's number means nothing from seed to seed, so read these "
    f"per run. {_OVER}",
    "write to α",
    ("placed", "block", "head"),
    only=_READ,
)
def heads(run: Run) -> Cells:
    writes = _writes(run)[1]
    return cells(writes, PLACEMENTS, *map(range, writes.shape[1:]))


@M6.seed_table(
    "ranked",
    "The largest heads' shares",
    f"Each run's heads, over all its blocks, ranked by their write to α: the top {_RANKS}, each as a share of all the "
    f"writes that are up the axis. {_OVER}",
    "share of the write",
    ("placed", "rank"),
    only=_READ,
)
def ranked(run: Run) -> Cells:
    upward = -np.sort(-_writes(run)[1].reshape(len(PLACEMENTS), -1).clip(min=1e-12))
    return cells((upward / upward.sum(1, keepdims=True))[:, :_RANKS], PLACEMENTS, range(1, _RANKS + 1))


def _without_e1(values: np.ndarray, block: int) -> np.ndarray:
    values[..., 0] = 0
    return values


@M6.seed_table(
    "zeroed",
    "The non-red lean when one part can't write to e₁",
    "α after the last block, with e₁ zeroed in the output of every block's attention, or of every MLP, at every "
    f"position. The other part still reacts to the states that it then meets. {_OVER}",
    "non-red lean",
    ("placed", "zeroed"),
    only=_READ,
)
def zeroed(run: Run) -> Cells:
    found = {}
    for placed, intact in zip(PLACEMENTS, placed_alpha(run), strict=True):
        found[placed, "neither"] = intact[LAST, NON_RED].mean()
        for part, site in _SITES.items():
            found[placed, part] = run.op1_alpha(placed == IN_CONTEXT, edit_at(site, _without_e1))[LAST, NON_RED].mean()
    return found


@M6.figure(by_block, f"The change in the non-red colors' α at op1, across each block's two parts. {COLUMNS}")
def _blocks(plot: Plot) -> None:
    each = [(placed, part) for placed in PLACEMENTS for part in PARTS]
    for ax, (placed, part) in zip(plot.panels(4, 2, 2.2, share=True, narrow_columns=2), each, strict=True):
        plot.seed_columns(by_block, placed, part, ax=ax).set_title(f"{part}, {placed}")


@M6.figure(zeroed, f"The non-red lean, intact and with one part's write to e₁ zeroed. {INTERVALS}")
def _zeroed(plot: Plot) -> None:
    panels = {f"{placed}, {part} zeroed": [placed, part] for placed in PLACEMENTS for part in ("neither", *PARTS)}
    plot.intervals(zeroed, panels, [CONTROL])


def writer(store: Store) -> str:
    ahead = {totals.lies(store, above(0), HANDOVER, placed, "attention less MLP") for placed in PLACEMENTS}
    if ahead == {True, False}:
        return "It depends on where op1 stands"
    return answered(ahead.pop() if len(ahead) == 1 else None, "Mostly attention writes it", "Mostly the MLPs write it")


@M6.finding
def _finding(store: Store) -> str:
    said = [f"{writer(store)}."]
    for placed, opening in (FIRST, "On handover with op1 first"), (IN_CONTEXT, "In context"):
        attention, mlp = (estimate(totals, store, HANDOVER, placed, part) for part in PARTS)
        intact, no_attention, no_mlp = (estimate(zeroed, store, HANDOVER, placed, part) for part in ("neither", *PARTS))
        said.append(
            f"{opening}, the non-red colors' α changes by {attention} across attention and by {mlp} across the MLPs. "
            f"Their lean is {intact}: it is {no_attention} when attention can't write to e₁, and {no_mlp} when the "
            "MLPs can't."
        )
    share = estimate(ranked, store, HANDOVER, FIRST, 1)
    return " ".join([*said, f"With op1 first, a run's largest head has a share of {share} of the write."])
