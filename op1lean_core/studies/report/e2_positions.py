"""E2: which positions of a line lean."""

from op1lean_core import (
    ROLES,
    Cells,
    Evidence,
    Observation,
    Plot,
    Run,
    Store,
    above,
    below,
    cells,
    listing,
    within,
)
from op1lean_core.studies.report.common import (
    ANCHORED,
    COLUMNS,
    CONTROL,
    HANDOVER,
    SLOT,
    UNSURE,
    UNTIED,
    before_syntax,
    estimate,
    foremost,
    mix_means,
)

E2 = Observation(
    "E2",
    "Which positions",
    "Does every position of a line lean, or only some?",
    "A pull that spreads over the line would leave a lean at every role. One that the readout makes use of would sit "
    "only where a syntax word comes next.",
)
_CAVEAT = (
    "In the usual order a color token and a syntax word next always go together, so the table can't say "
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
    "The mean of the roles that a syntax word follows in the run's own order (usually op1, op2, answer), and of those "
    f"that a color follows (op, =, newline). {_CAVEAT}",
    "α at the last block",
    ("next",),
)
def by_next(run: Run) -> Cells:
    alpha, syntax = mix_means(run).alpha[-1], before_syntax(run)
    return {("syntax word",): alpha[syntax].mean(), ("color",): alpha[~syntax].mean()}


@E2.seed_table(
    "slices", "α by slice and role", "The cosine with e₁, averaged over mix's probe lines.", "α", ("slice", "role")
)
def slices(run: Run) -> Cells:
    return cells(mix_means(run).alpha, range(run.condition.blocks + 1), ROLES)


@E2.statement("The operands lean", "above 0.05", ANCHORED, roles, "both operands lean on every anchored condition")
def _operands(store: Store) -> list[Evidence]:
    return roles.evidence(store, above(0.05), ANCHORED, ["op1", "op2"])


@E2.statement("The other positions don't", "within ±0.05", ANCHORED, roles, "the op word, = and ⏎ don't lean")
def _others(store: Store) -> list[Evidence]:
    return roles.evidence(store, within(0.05), ANCHORED, ["op", "=", "newline"])


@E2.statement(
    "The whole-line labeller adds the answer",
    "higher on handover",
    UNTIED,
    roles,
    "the answer leans more on handover than on handover-slot",
)
def _answer(store: Store) -> list[Evidence]:
    slot, handover = (roles.value(store, name, "answer") for name in UNTIED)
    return [Evidence(f"{SLOT}, answer", slot, (SLOT,)), Evidence(f"{HANDOVER}, answer", handover, UNTIED, above(slot))]


@E2.statement(
    "The control leans the other way at the answer",
    "every seed below 0",
    [CONTROL],
    roles,
    "α at the answer is negative on every seed of the control, perhaps by chance",
    "the report puts it down to chance",
)
def _control(store: Store) -> list[Evidence]:
    row, ends = roles.row(store, CONTROL, "answer"), {"lowest seed": "min", "highest seed": "max"}
    return [Evidence(name, row[column], (CONTROL,), below(0)) for name, column in ends.items()]


@E2.figure(roles, f"α at the last block, at each role of a line. {COLUMNS}")
def _roles(plot: Plot) -> None:
    plot.seed_columns(roles)


@E2.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    flat = {role: roles.lies(store, within(0.05), name, role) for role in ROLES}
    leaning, level = ([role for role in ROLES if flat[role] is answer] for answer in (False, True))
    answer = "Only some do" if leaning and level else UNSURE
    if len(ROLES) in (len(leaning), len(level)):
        answer = "Every position does" if leaning else "None does"
    shown = listing(f"{estimate(roles, store, name, role)} at {role}" for role in leaning or ROLES)
    return (
        f"{answer}: on {name}, α is {shown}. It averages {estimate(by_next, store, name, 'syntax word')} where a "
        f"syntax word comes next, and {estimate(by_next, store, name, 'color')} where a color does."
    )
