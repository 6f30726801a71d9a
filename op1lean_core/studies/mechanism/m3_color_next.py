"""M3: whether a state leans because it is a color, or because a syntax word comes next."""

from op1lean_core import ROLES, TOKEN_GROUPS, Cells, Observation, Plot, Run, Store, below, cells, within
from op1lean_core.studies.followups.placements import IN_CONTEXT, PLACEMENTS
from op1lean_core.studies.mechanism.arms import DEFINED, N_CONTEXT, POSTFIX, fared, leans
from op1lean_core.studies.mechanism.m1_first_token import by_role
from op1lean_core.studies.report.common import COLUMNS, HANDOVER
from op1lean_core.studies.report.e3_readout import groups

M3 = Observation(
    "M3",
    "A color after a color",
    "Does a state lean because it is a color, or because a syntax word comes next?",
    "In postfix order, op1 is a color with a color next, op2 a color with syntax next, and the op word syntax with "
    "syntax next. If leaning is free only before a syntax word, op1 stops leaning once the model knows it for op1.",
)
_COMPARED = (HANDOVER, POSTFIX)


@M3.seed_table("lean", "The lean in each order", DEFINED, "α", ("quantity",))
def lean(run: Run) -> dict[str, float]:
    return leans(run) if run.condition.name in _COMPARED else {}


differences = M3.differences("differences", lean, HANDOVER)


@M3.seed_table(
    "roles",
    "α by role, in context, on non-red lines",
    "After the last block, on M1's lines, laid out in each run's own order.",
    "α in context",
    ("role",),
)
def roles(run: Run) -> Cells:
    return cells(by_role(run)["α"][PLACEMENTS.index(IN_CONTEXT)], ROLES) if run.condition.name in _COMPARED else {}


@M3.seed_table("readout", "e₁ of the readout, by token group", "As in E3-groups.", "e₁ of the readout", ("group",))
def readout(run: Run) -> dict[str, float]:
    compared = run.condition.name in _COMPARED
    return {group: groups.measure(run)["readout", group] for group in TOKEN_GROUPS if compared}


M3.expect("postfix: op1 doesn't lean in context", lean, POSTFIX, N_CONTEXT, rule=within(0.06))
M3.expect("postfix: N in context falls", lean, POSTFIX, N_CONTEXT, rule=below(-0.1), baseline=HANDOVER)


@M3.figure(roles, f"α by role on non-red lines in context, and the readout's rows, in both orders. {COLUMNS}")
def _roles(plot: Plot) -> None:
    for ax, table in zip(plot.panels(2, 2, 2.8), (roles, readout), strict=True):
        plot.seed_columns(table, ax=ax)


@M3.finding
def _finding(store: Store) -> str:
    op1, op2, op = (roles.say(store, POSTFIX, role) for role in ("op1", "op2", "op"))
    return (
        f"In context under postfix, α on non-red lines is {op1} at op1, a color before a color; {op2} at op2, a color "
        f"before syntax; and {op} at the op word, syntax before syntax. On handover it is "
        f"{roles.say(store, HANDOVER, 'op1')} at op1. {fared(M3.judgements(store))}"
    )
