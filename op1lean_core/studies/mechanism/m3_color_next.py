"""M3: whether a state leans because it is a color, or because a syntax word comes next."""

from op1lean_core import ROLES, TOKEN_GROUPS, Cells, Observation, Plot, Run, Store, below, cells, within
from op1lean_core.studies.followups.f1_arms import CLEAN
from op1lean_core.studies.followups.placements import DEFINED, IN_CONTEXT, N_CONTEXT, PLACEMENTS, leans
from op1lean_core.studies.mechanism.arms import POSTFIX, fared
from op1lean_core.studies.mechanism.m1_first_token import by_role
from op1lean_core.studies.report.common import COLUMNS, HANDOVER, answered, as_far_as_known, estimate
from op1lean_core.studies.report.e3_readout import groups

M3 = Observation(
    "M3",
    "A color after a color",
    "Does a state lean because it is a color, or because a syntax word comes next?",
    "In postfix order, op1 is a color with a color next, op2 a color with syntax next, and the op word syntax with "
    "syntax next. If leaning is free only before a syntax word, op1 stops leaning once the model knows it for op1.",
)
_COMPARED = (HANDOVER, POSTFIX)


@M3.seed_table(
    "lean", "The lean in each order, and with a clean readout", DEFINED, "α", ("quantity",), only=(*_COMPARED, CLEAN)
)
def lean(run: Run) -> dict[str, float]:
    return leans(run)


differences = M3.differences("differences", lean, HANDOVER)


@M3.seed_table(
    "roles",
    "α by role, in context, on non-red lines",
    "After the last block, on M1's lines, laid out in each run's own order.",
    "α in context",
    ("role",),
    only=_COMPARED,
)
def roles(run: Run) -> Cells:
    return cells(by_role(run)["α"][PLACEMENTS.index(IN_CONTEXT)], ROLES)


@M3.seed_table(
    "readout", "e₁ of the readout, by token group", "As in E3-groups.", "e₁ of the readout", ("group",), only=_COMPARED
)
def readout(run: Run) -> dict[str, float]:
    return {group: groups.measure(run)["readout", group] for group in TOKEN_GROUPS}


M3.expect("postfix: op1 doesn't lean in context", lean, POSTFIX, N_CONTEXT, rule=within(0.06))
M3.expect("postfix: N in context falls", lean, POSTFIX, N_CONTEXT, rule=below(-0.1), baseline=HANDOVER)


@M3.figure(roles, f"α by role on non-red lines in context, and the readout's rows, in both orders. {COLUMNS}")
def _roles(plot: Plot) -> None:
    for ax, table in zip(plot.panels(2, 2, 2.8), (roles, readout), strict=True):
        plot.seed_columns(table, ax=ax)


def next_word(store: Store) -> str:
    matters = differences.lies(store, below(-0.05), POSTFIX, N_CONTEXT)
    return (
        f"{answered(matters, 'What comes next matters', 'What comes next hardly matters')}: if a color follows op1 "
        f"(postfix), the non-red lean in context is {estimate(lean, store, POSTFIX, N_CONTEXT)}, against handover's "
        f"{estimate(lean, store, HANDOVER, N_CONTEXT)}."
    )


def not_the_readout(store: Store) -> str:
    """The account has the readout as the reason. Two readings bear on that."""
    removes = lean.lies(store, within(0.05), CLEAN, N_CONTEXT)
    opening = "The lean needs the readout." if removes else "That the readout is the reason is not shown."
    op2, answer = (estimate(roles, store, HANDOVER, role) for role in ("op2", "answer"))
    return (
        f"{opening} Holding its rows off the axis (readout-clean) changes the non-red "
        f"lean in context by {estimate(differences, store, CLEAN, N_CONTEXT)}; and op2 and the answer, which come "
        f"before syntax words too, have an α in context of {op2} and {answer} on handover's non-red lines."
    )


def _by_role(store: Store) -> str:
    op2, op = (estimate(roles, store, POSTFIX, role) for role in ("op2", "op"))
    return f"Under postfix, α is {op2} at op2, a color before syntax, and {op} at the op word, syntax before syntax."


@M3.finding
def _finding(store: Store) -> str:
    return f"{as_far_as_known(store, next_word, _by_role, not_the_readout)} {fared(M3.judgements(store))}"
