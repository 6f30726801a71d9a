"""E2: which positions of a line lean."""

import numpy as np

from op1lean_core.grammar.vocabulary import COLOR_ROLES, ROLES
from op1lean_core.model.ngpt import SLICES
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import mix_means
from op1lean_core.observations.seeds import Cells, cells
from op1lean_core.observations.verdicts import ANCHORED, CONTROL, HANDOVER, SLOT, UNTIED, Finding, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E2 = Observation("E2", "Which positions", "Does every position of a line lean, or only some?")
_CAVEAT = (
    "In this grammar a color token and a syntax word next always go together, so the table can't say "
    "which of the two makes a state lean."
)


@E2.seed_table(
    "roles",
    "α at the last block, by role",
    f"The cosine with e₁, averaged over mix's 5,832 probe lines. {_CAVEAT}",
    "α at the last block",
    ("role",),
)
def roles(run: Run) -> Cells:
    return cells(mix_means(run).alpha[-1], ROLES)


@E2.seed_table(
    "next",
    "α at the last block, by what comes next",
    "The mean of the three roles that a syntax word follows (op1, op2, answer), and of the three that a color "
    f"follows (op, =, newline). {_CAVEAT}",
    "α at the last block",
    ("next",),
)
def by_next(run: Run) -> Cells:
    alpha = mix_means(run).alpha[-1]
    return {("syntax word",): alpha[COLOR_ROLES].mean(), ("color",): np.delete(alpha, COLOR_ROLES).mean()}


@E2.seed_table(
    "slices", "α by slice and role", "The cosine with e₁, averaged over mix's probe lines.", "α", ("slice", "role")
)
def slices(run: Run) -> Cells:
    return cells(mix_means(run).alpha, range(SLICES), ROLES)


@E2.statement("The operands lean", "above 0.05", ANCHORED)
def _operands(store: Store) -> Finding:
    return within(roles.means(store, ANCHORED, ["op1", "op2"]), low=0.05)


@E2.statement("The other positions don't", "within ±0.05", ANCHORED)
def _others(store: Store) -> Finding:
    return within(roles.means(store, ANCHORED, ["op", "=", "newline"]), -0.05, 0.05)


@E2.statement("The whole-line labeller adds the answer", "higher on handover", UNTIED)
def _answer(store: Store) -> Finding:
    higher = roles.mean(store, HANDOVER, "answer") > roles.mean(store, SLOT, "answer")
    return Finding(higher, roles.means(store, UNTIED, ["answer"]))


@E2.statement(
    "The control leans the other way at the answer",
    "every seed below 0",
    (CONTROL,),
    "the report puts it down to chance",
)
def _control(store: Store) -> Finding:
    answer = roles.values(store, CONTROL, "answer")
    return within({"lowest seed": answer.min(), "highest seed": answer.max()}, high=0)
