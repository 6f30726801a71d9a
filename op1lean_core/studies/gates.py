"""The source project's seven gates for adopting a recipe, which any study can put its own arms through."""

from collections.abc import Iterable, Iterator

from op1lean_core import (
    MIN_SEEDS,
    OPS,
    TEXT,
    MissingError,
    Observation,
    Plot,
    Region,
    Row,
    Run,
    Store,
    listing,
    number,
    runs_of,
    unlike,
)
from op1lean_core.studies.followups.placements import DEFINED, FIVE_SLICES, N_CONTEXT, N_FIRST, leans
from op1lean_core.studies.gate_statistics import grade, kept_by_op, margin_and_contrast, selectivity
from op1lean_core.studies.report.common import CONTROL, HANDOVER
from op1lean_core.studies.report.runs import accuracy, mean_accuracy

ACCURACY = "held-out accuracy"
TASK, REMOVAL, CONTAINMENT = "task", "removal", "containment"
GATES = {
    TASK: Region(-0.02, 0.02, closed=True),
    "margin": Region(low=0.336, closed=True),
    "grade": Region(low=0.704, closed=True),
    "contrast": Region(low=0.2, closed=True),
    REMOVAL: Region(high=0.2, closed=True),
    "selectivity": Region(high=0.05, closed=True),
    CONTAINMENT: Region(high=0.1, closed=True),
}
QUANTITIES = {gate: gate for gate in GATES if gate not in (TASK, REMOVAL)} | {CONTAINMENT: FIVE_SLICES}
"""What each gate that reads one number reads."""
ADOPTED, REFUSED = "would be adopted", "would not be adopted"
GLOSSARY = {
    "gate": "One of seven bars that the source project holds a recipe's seed means to, before it adopts the recipe.",
    "task gate": "Held-out accuracy is within 0.02 of the control's, on every op.",
    "margin gate": "Lines that are likely to be labelled red stand out on e₁ from the others, by 0.336 or more.",
    "grade": "How closely a color's α follows how red it looks, as r². Its gate is 0.704.",
    "contrast": "How much more of the pull op2 gets when it is the red operand than when op1 is. Its gate is 0.2.",
    "removal": "Taking e₁ away should destroy the answers that need red. At most 0.2 of their accuracy may be kept.",
    "selectivity": "The accuracy that lines with no red in them lose without e₁. Its gate is 0.05.",
    "containment": "The gate on the lean: ᾱ is 0.1 or less.",
    "ᾱ": "α at op1, averaged over all colors and all slices, with op1 first.",
}


class Gates:
    """Adds the gates' tables and figure to an observation: for these conditions, or for all that anchor red."""

    def __init__(self, to: Observation, conditions: Iterable[str] | None = None) -> None:
        self._named = [conditions] if isinstance(conditions, str) else conditions and list(conditions)
        self.values = to.seed_table(
            "values",
            "What the gates read",
            "On mix's probe lines. The margin is how far likely labelled lines stand out on e₁, at the best role of "
            "the prompt. The grade is r² between α at op1 and likeness to red. The contrast is how much more of the "
            "pull op2 gets when it draws the label than when op1 does. Selectivity is the accuracy that non-red lines "
            f"lose without e₁. {DEFINED}",
            "the seed mean",
            ("quantity",),
        )(self._values)
        self.kept = to.seed_table(
            "kept",
            "What is kept without e₁",
            "On the lines whose answer needs a red operand: accuracy with e₁ projected out at every position and "
            "slice, as a share of the intact model's. Lower is better.",
            "the share kept",
            ("op",),
        )(lambda run: kept_by_op(run) if self._covers(run) else {})
        self.accuracy = to.seed_table(
            "accuracy", "Held-out accuracy, for the task gate", accuracy.caption, accuracy.quantity, ("op",)
        )(lambda run: accuracy.measure(run) if self._covers(run) or run.condition.name == CONTROL else {})
        self.passes = to.table(
            "gates",
            "Each gate, passed or missed",
            "A gate is passed if the seed mean is inside it, which is the source project's rule; its interval may "
            "still cross the bar. Task and removal show the worst op. Task is accuracy less the control's seed mean.",
            ("condition", "gate"),
            {"mean": 3, "95% low": 3, "95% high": 3, "bar": TEXT, "passed": TEXT, "misses on": TEXT, "seeds": 0},
        )(self._passes)
        self.outcomes = to.table(
            "adopted",
            "Which recipes pass every gate",
            f"A recipe would be adopted if it passes all seven gates, on {MIN_SEEDS} seeds or more.",
            ("condition",),
            {"gates passed": 0, "outcome": TEXT, "misses": TEXT, "seeds": 0},
        )(self._outcomes)
        to.figure(
            self.passes,
            "Each recipe's seed mean at each gate, with the bar above. Green with a tick passes, and red with a cross "
            "misses. Task and removal show the worst op.",
        )(self._draw)

    def _covers(self, run: Run) -> bool:
        recipe = run.condition
        anchors_red = recipe.concept == "red" and recipe.anchor_weight > 0
        return anchors_red and (not self._named or recipe.name in self._named)

    def _values(self, run: Run) -> dict[str, float]:
        if not self._covers(run):
            return {}
        (margin, contrast), lean = margin_and_contrast(run), leans(run)
        found = {"margin": margin, "grade": grade(run), "contrast": contrast, "selectivity": selectivity(run)}
        return found | {name: lean[name] for name in (FIVE_SLICES, N_FIRST, N_CONTEXT)} | {ACCURACY: mean_accuracy(run)}

    def by_op(self, store: Store, name: str, gate: str) -> dict[str, Row]:
        """The mean and interval that a gate reads, on each op if it has one for each."""
        if gate == REMOVAL:
            return {op: self.kept.row(store, name, op) for op in OPS}
        if gate != TASK:
            return {"": self.values.row(store, name, QUANTITIES[gate])}
        if CONTROL not in store.conditions or unlike(runs_of(store, [name, CONTROL])):
            return {}
        shifted: dict[str, Row] = {}
        for op in OPS:
            row, control = self.accuracy.row(store, name, op), self.accuracy.value(store, CONTROL, op)
            shifted[op] = {**row} | {end: row[end] - control for end in ("mean", "95% low", "95% high") if end in row}
        return shifted

    def _judged(self, store: Store) -> list[str]:
        store.known(self._named or ())
        return self.values.conditions(store)

    def _passes(self, store: Store) -> Iterator[Row]:
        for name in self._judged(store):
            for gate, region in GATES.items():
                if rows := self.by_op(store, name, gate):
                    worst = max(rows.values(), key=lambda row: abs(row["mean"]))
                    misses = [op for op, row in rows.items() if row["mean"] not in region]
                    found = {
                        column: worst[column] for column in ("mean", "95% low", "95% high", "seeds") if column in worst
                    }
                    words = {"bar": str(region), "passed": "no" if misses else "yes", "misses on": ", ".join(misses)}
                    yield {"condition": name, "gate": gate} | found | words

    def _outcomes(self, store: Store) -> Iterator[Row]:
        for name in self._judged(store):
            rows = [self.passes.row(store, name, gate) for gate in GATES if self.passes.has(store, name, gate)]
            misses, seeds = [row["gate"] for row in rows if row["passed"] == "no"], len(store.conditions[name])
            outcome = REFUSED if misses else ADOPTED
            if seeds < MIN_SEEDS:
                outcome = f"can't be judged on fewer than {MIN_SEEDS} seeds"
            elif not store.as_listed(name) or store.recipe(name).steps != store.steps:
                outcome = "can't be judged, since these runs have another recipe or length"
            elif not misses and len(rows) < len(GATES):
                outcome = "can't be judged without control runs of its length"
            row = {"condition": name, "gates passed": len(rows) - len(misses), "outcome": outcome}
            yield row | {"misses": ", ".join(misses), "seeds": seeds}

    def say(self, store: Store, name: str) -> str:
        """For a sentence: whether a recipe would be adopted, and where it misses."""
        if (outcome := self.outcomes.row(store, name)["outcome"]) != REFUSED:
            return f"{name} passes all seven gates, and {outcome}" if outcome == ADOPTED else f"{name} {outcome}"
        misses = []
        for gate, region in GATES.items():
            if self.passes.has(store, name, gate) and (row := self.passes.row(store, name, gate))["passed"] == "no":
                level = self.passes.say(store, name, gate, interval=True)
                where = f"on {listing(row['misses on'].split(', '))}, at worst with" if row["misses on"] else "with"
                misses.append(f"{gate} {where} {level}, where it must be {region}")
        return f"{name} {outcome}: it misses {'; and '.join(misses)}"

    def adopted(self, store: Store) -> list[str]:
        return [row["condition"] for row in self.outcomes.grid(store).rows if row["outcome"] == ADOPTED]

    def _draw(self, plot: Plot) -> None:
        store, rows = plot.store, self.passes.grid(plot.store).rows
        passed = {
            name: [row["passed"] for row in rows if row["condition"] == name] for name in self.passes.conditions(store)
        }
        names = sorted(passed, key=lambda name: (-passed[name].count("yes"), name != HANDOVER))
        (ax,) = plot.panels(height=(0.36 if plot.narrow else 0.27) * len(names) + (0.9 if plot.narrow else 0.3))
        for row in rows:
            x, y = list(GATES).index(row["gate"]), names.index(row["condition"])
            color, mark = ("#1f9e57", "✓") if row["passed"] == "yes" else ("#e03c3c", "✗")
            ax.fill_between([x - 0.47, x + 0.47], y - 0.44, y + 0.44, color=color, alpha=0.3, linewidth=0)
            words = mark if plot.narrow else f"{mark} {number(row['mean'], 3)}"
            ax.text(x, y, words, ha="center", va="center", gid=f"{row['condition']} {row['gate']}")
        headings = list(GATES) if plot.narrow else [f"{gate}\n{region}" for gate, region in GATES.items()]
        ax.set_xticks(range(len(GATES)), headings, rotation=90 if plot.narrow else 0)
        ax.set_yticks(range(len(names)), [plot.label(name) for name in names])
        ax.set(xlim=(-0.5, len(GATES) - 0.5), ylim=(len(names) - 0.5, -0.5), frame_on=False)
        ax.tick_params(length=0, labeltop=True, labelbottom=False)
        ax.grid(False)


def gates(name: str, conditions: Iterable[str]) -> Observation:
    """An observation that puts these conditions through the gates, ready for a study's list."""
    observation = Observation(name, "The source project's gates", "Would the source project adopt these recipes?")
    judged = Gates(observation, conditions)

    @observation.finding
    def _finding(store: Store) -> str:
        if not (names := judged.values.conditions(store)):
            raise MissingError("the store has no runs of these conditions that anchor red")
        return " ".join(f"The recipe {judged.say(store, each)}." for each in names)

    return observation
