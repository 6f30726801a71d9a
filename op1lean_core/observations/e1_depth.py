"""E1: where in the stream the lean appears."""

from itertools import pairwise

from op1lean_core.model.ngpt import BLOCKS, SLICES
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import op1_alpha
from op1lean_core.observations.seeds import Cells, cells, overlap
from op1lean_core.observations.verdicts import ANCHORED, REPORTED, Finding, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E1 = Observation("E1", "Where in the stream", "Is the lean already in the embedding table, or do the blocks build it?")


@E1.seed_table(
    "depth",
    "α at op1, by slice",
    "The cosine with e₁ of the state at op1, averaged over the 216 colors. Slice 0 is the embedding, and "
    "slice 4 follows the last block. The value at slice 4 is the lean.",
    "α at op1",
    ("slice",),
)
def depth(run: Run) -> Cells:
    return cells(op1_alpha(run).mean(1), range(SLICES))


@E1.statement("The embedding is flat", "within ±0.05", REPORTED)
def _flat(store: Store) -> Finding:
    return within({name: depth.mean(store, name, 0) for name in REPORTED}, -0.05, 0.05)


@E1.statement("The lean grows block by block", "each rise above 0", ANCHORED)
def _grows(store: Store) -> Finding:
    rises = {
        f"{name}, slice {a} to {b}": depth.mean(store, name, b) - depth.mean(store, name, a)
        for name in ANCHORED
        for a, b in pairwise(range(SLICES))
    }
    return within(rises, low=0)


@E1.statement("The conditions are ordered", "each step above 0", REPORTED)
def _ordered(store: Store) -> Finding:
    lean = {name: depth.mean(store, name, BLOCKS) for name in REPORTED}
    return within({f"{b} less {a}": lean[b] - lean[a] for a, b in pairwise(REPORTED)}, low=0)


@E1.statement("Seed ranges overlap", "each overlap above 0", ANCHORED)
def _overlap(store: Store) -> Finding:
    widths = {
        f"{a} with {b}, slice {at}": overlap(depth.values(store, a, at), depth.values(store, b, at))
        for a, b in pairwise(ANCHORED)
        for at in range(SLICES)
    }
    return within(widths, low=0)
