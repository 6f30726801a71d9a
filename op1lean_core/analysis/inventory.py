"""The two tables that every study has, so that any change to a run or a recipe is drift."""

from collections.abc import Iterator

from op1lean_core.analysis.grids import TEXT, Row
from op1lean_core.analysis.seeds import MODEL_SEED, run_labels
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import hidden_note, joined
from op1lean_core.conditions import written
from op1lean_core.store.folder import Store


def runs_table(name: str) -> Table:
    def rows(store: Store) -> Iterator[Row]:
        for run in store.runs:
            names = {"file": run.file, "label": run.label, **run_labels(run)}
            yield names | {"digest": run.digest[:16], "provenance": str(run.record.provenance)}

    caption = (
        "Every run file, with the first 16 hex digits of the SHA-256 of its record, weights and trace. "
        "Runs trained by op1lean are a retraining, and not the report's originals."
    )
    columns = {"label": TEXT, "condition": TEXT, "seed": 0, MODEL_SEED: TEXT, "digest": TEXT, "provenance": TEXT}
    return Table(name, "Runs and their digests", caption, ("file",), columns, rows)


def conditions_table(name: str) -> Table:
    def rows(store: Store) -> Iterator[Row]:
        for condition, runs in store.conditions.items():
            recipe = store.recipe(condition)
            seeds = "" if all(run.model_seed is not None for run in runs) else ", model seeds not known"
            origin = joined(recipe.origin + seeds, hidden_note(store, [condition]))
            row = {"condition": condition, "runs": len(runs), "steps": recipe.steps, "origin": origin}
            yield row | {"differs from handover": written(recipe.condition.changes())}

    caption = (
        "What each condition's runs were trained under: every key whose value is not that of the bundled handover. "
        "A comparison of two conditions with different origins also compares two trainers."
    )
    columns = {"runs": 0, "steps": 0, "differs from handover": TEXT, "origin": TEXT}
    return Table(name, "Conditions", caption, ("condition",), columns, rows)
