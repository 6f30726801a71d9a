"""E1: where in the stream the lean appears."""

from collections.abc import Iterator
from itertools import pairwise

from op1lean_core import BLOCKS, LAST, SLICES, Cells, Evidence, Observation, Plot, Run, Store, above, cells, within
from op1lean_core.studies.report.common import (
    ANCHORED,
    COLUMNS,
    NOT_KNOWN,
    REPORTED,
    answered,
    estimate,
    foremost,
    op1_alpha,
    overlap,
)

E1 = Observation(
    "E1",
    "Where in the stream",
    "Is the lean already in the embedding table, or do the blocks build it?",
    "A lean that sits in the embeddings would show at slice 0. One that the blocks build would start near zero and "
    "rise with depth.",
)


@E1.seed_table(
    "depth",
    "α at op1, by slice",
    "The cosine with e₁ of the state at op1, averaged over the 216 colors. Slice 0 is the embedding, and "
    f"one more follows each block. The value at a run's last slice, which is 4 in the recipe, is the lean. {NOT_KNOWN}",
    "α at op1",
    ("slice",),
)
def depth(run: Run) -> Cells:
    return cells(op1_alpha(run).mean(1), range(run.condition.blocks + 1))


@E1.statement("The embedding is flat", "within ±0.05", REPORTED, depth, "no condition leans at the embedding")
def _flat(store: Store) -> list[Evidence]:
    return [Evidence(name, depth.value(store, name, 0), (name,), within(0.05)) for name in REPORTED]


@E1.statement(
    "The lean grows block by block",
    "each rise above 0",
    ANCHORED,
    depth,
    "the lean grows block by block",
    unit="the rise in α at op1",
)
def _grows(store: Store) -> Iterator[Evidence]:
    for name in ANCHORED:
        for a, b in pairwise(range(SLICES)):
            rise = depth.value(store, name, b) - depth.value(store, name, a)
            yield Evidence(f"{name}, slice {a} to {b}", rise, (name,), above(0))


@E1.statement(
    "The conditions are ordered",
    "each step above 0",
    REPORTED,
    depth,
    "the lean rises from control through handover-tied and handover-slot to handover",
    unit="the difference in the lean",
)
def _ordered(store: Store) -> Iterator[Evidence]:
    for a, b in pairwise(REPORTED):
        yield Evidence(f"{b} less {a}", depth.value(store, b, BLOCKS) - depth.value(store, a, BLOCKS), (a, b), above(0))


@E1.statement(
    "Seed ranges overlap",
    "each overlap above 0",
    ANCHORED,
    depth,
    "neighbouring conditions' seed ranges of α at op1 overlap at every slice",
    unit="the overlap in α at op1",
)
def _overlap(store: Store) -> Iterator[Evidence]:
    for a, b in pairwise(ANCHORED):
        for at in range(SLICES):
            width = overlap(depth.values(store, a, at), depth.values(store, b, at))
            yield Evidence(f"{a} with {b}, slice {at}", width, (a, b), above(0))


@E1.figure(depth, f"α at op1, from the embedding (slice 0) to the last block. {COLUMNS}")
def _depth(plot: Plot) -> None:
    plot.seed_columns(depth).set_xlabel("slice (0 is the embedding)")


@E1.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    leans, half = depth.lies(store, above(0.05), name, LAST), abs(depth.value(store, name, LAST)) / 2
    if leans:
        answer = answered(depth.lies(store, within(half), name, 0), "The blocks build it", "Much is in the embedding")
    else:
        answer = answered(leans, "", "There is no lean to explain")
    return (
        f"{answer}: on {name}, α at op1 is {estimate(depth, store, name, 0)} in the embedding. After the last block it "
        f"is {depth.say_each(store, LAST, interval=True)}."
    )
