"""E3: where the two tables put each kind of token on the axis."""

from collections.abc import Iterator

from op1lean_core import (
    SYNTAX_GROUPS,
    TABLES,
    TOKEN_GROUPS,
    Cells,
    Evidence,
    Observation,
    Plot,
    Run,
    Store,
    above,
    between,
    cells,
    within,
)
from op1lean_core.studies.report.common import (
    ANCHORED,
    COLUMNS,
    CONTROL,
    REPORTED,
    UNTIED,
    answered,
    estimate,
    foremost,
    readout_gap,
)

E3 = Observation(
    "E3",
    "The readout table",
    "Does the readout use e₁ to tell colors from syntax words?",
    "If it does, the readout rows of colors and of syntax words lie apart on e₁, while the non-red embeddings stay "
    "near zero.",
)


@E3.seed_table(
    "groups",
    "e₁ of the embedding and the readout, by token group",
    "The mean e₁ coordinate of each group's rows. Red is a redness of 0.8 or more, and non-red 0.2 or less. "
    "A tied readout is the embedding table.",
    "e₁",
    ("rows", "group"),
)
def groups(run: Run) -> Cells:
    return cells(run.group_e1(), TABLES, TOKEN_GROUPS)


@E3.seed_table(
    "gap",
    "The readout gap",
    "The readout's mean e₁ over the three syntax groups (op words, = and ⏎), less its mean over the colors.",
    "readout gap",
)
def gap(run: Run) -> float:
    return float(readout_gap(run.group_e1()))


@E3.statement(
    "Red and non-red readouts are alike",
    "red less non-red within ±0.05",
    UNTIED,
    groups,
    "an untied readout puts red and non-red colors at the same place on e₁",
    unit="red's e₁ in the readout less non-red's",
)
def _alike(store: Store) -> Iterator[Evidence]:
    for name in UNTIED:
        red, non_red = (groups.value(store, name, "readout", group) for group in ("red", "non-red"))
        yield Evidence(name, red - non_red, (name,), within(0.05))


@E3.statement(
    "Syntax readouts sit at +0.1 to +0.2",
    "in 0.05..0.25",
    ANCHORED,
    groups,
    "the syntax words' readout rows sit at +0.1 to +0.2 on e₁",
)
def _syntax(store: Store) -> Iterator[Evidence]:
    for name in ANCHORED:
        mean = sum(groups.value(store, name, "readout", group) for group in SYNTAX_GROUPS) / len(SYNTAX_GROUPS)
        yield Evidence(name, mean, (name,), between(0.05, 0.25))


@E3.statement("Non-red embeddings are flat", "within ±0.1", REPORTED, groups, "the non-red embeddings are flat on e₁")
def _non_red(store: Store) -> list[Evidence]:
    return groups.evidence(store, within(0.1), REPORTED, ["embedding"], ["non-red"])


@E3.statement("The control's readout is flat", "within ±0.1", [CONTROL], groups, "the control's readout is flat on e₁")
def _control(store: Store) -> list[Evidence]:
    return groups.evidence(store, within(0.1), [CONTROL], ["readout"], TOKEN_GROUPS)


@E3.figure(groups, f"e₁ of each token group's rows, in both tables. {COLUMNS}")
def _groups(plot: Plot) -> None:
    for ax, rows in zip(plot.panels(2, height=2.6), TABLES, strict=True):
        plot.seed_columns(groups, rows, ax=ax).set(xlabel="token group", ylabel=f"e₁ of the {rows}")


@E3.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    answer = answered(gap.lies(store, above(0.05), name), f"On {name} it does", f"On {name} it hardly does")
    return (
        f"{answer}. The readout gap, by which syntax words sit further up e₁ than colors, is "
        f"{gap.say_each(store, interval=True)}. On {name} the colors' readout rows are at "
        f"{estimate(groups, store, name, 'readout', 'colors')}, and the non-red embeddings at "
        f"{estimate(groups, store, name, 'embedding', 'non-red')}."
    )
