"""E3: where the two tables put each kind of token on the axis."""

import numpy as np

from op1lean_core import measure
from op1lean_core.grammar.vocabulary import SYNTAX_GROUPS, TOKEN_GROUPS
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import readout_gap
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.verdicts import ANCHORED, CONTROL, REPORTED, UNTIED, Finding, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E3 = Observation("E3", "The readout table", "Does the readout use e₁ to tell colors from syntax words?")


@E3.seed_table(
    "groups",
    "e₁ of the embedding and the readout, by token group",
    "The mean e₁ coordinate of each group's rows. Red is a redness of 0.8 or more, and non-red 0.2 or less. "
    "A tied readout is the embedding table.",
    "e₁",
    ("rows", "group"),
)
def groups(run: Run) -> Cells:
    return cells(measure.group_e1(run.model()), measure.TABLES, TOKEN_GROUPS)


@E3.seed_table(
    "gap",
    "The readout gap",
    "The readout's mean e₁ over the three syntax groups (op words, = and ⏎), less its mean over the colors.",
    "readout gap",
)
def gap(run: Run) -> Cells:
    return cells(readout_gap(measure.group_e1(run.model())))


@E3.statement("Red and non-red readouts are alike", "red less non-red within ±0.05", UNTIED)
def _alike(store: Store) -> Finding:
    apart = {c: groups.mean(store, c, "readout", "red") - groups.mean(store, c, "readout", "non-red") for c in UNTIED}
    return within(apart, -0.05, 0.05)


@E3.statement("Syntax readouts sit at +0.1 to +0.2", "in 0.05..0.25", ANCHORED)
def _syntax(store: Store) -> Finding:
    syntax = {c: float(np.mean([groups.mean(store, c, "readout", g) for g in SYNTAX_GROUPS])) for c in ANCHORED}
    return within(syntax, 0.05, 0.25)


@E3.statement("Non-red embeddings are flat", "within ±0.1", REPORTED)
def _non_red(store: Store) -> Finding:
    return within(groups.means(store, REPORTED, ["embedding"], ["non-red"]), -0.1, 0.1)


@E3.statement("The control's readout is flat", "within ±0.1", (CONTROL,))
def _control(store: Store) -> Finding:
    return within(groups.means(store, [CONTROL], ["readout"], TOKEN_GROUPS), -0.1, 0.1)
