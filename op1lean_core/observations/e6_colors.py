"""E6: how the lean varies from color to color, and what predicts it."""

from collections.abc import Iterator

import numpy as np

from op1lean_core import measure
from op1lean_core.anchor.labeller import exposure
from op1lean_core.grammar.colors import COLOR_GROUPS, NAMES, NON_RED, REDNESS
from op1lean_core.grammar.vocabulary import COLOR_TOKENS
from op1lean_core.observations.observation import Observation
from op1lean_core.observations.readings import op1_alpha
from op1lean_core.observations.seeds import Cells, cells, pearson
from op1lean_core.observations.tables import TEXT, Row, once
from op1lean_core.observations.verdicts import ANCHORED, HANDOVER, SLOT, UNTIED, Finding, origins_note, within
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

E6 = Observation(
    "E6", "Per color", "Do all colors lean alike, or most those that a red answer most often gets labelled?"
)
PAIRS = (("embedding e₁", "lean"), ("answer exposure", "rise"))
RESAMPLES = 2000
MILLION = 1e6


@E6.seed_table(
    "fit",
    "Lean against redness",
    "A least-squares line through the 216 colors' α at op1 after the last block. The intercept is the lean of a "
    "color with no red in it. The mean of the seeds' lines is the line through the seed means.",
    "coefficient",
    ("term",),
)
def fit(run: Run) -> Cells:
    return cells(np.polynomial.polynomial.polyfit(REDNESS, op1_alpha(run)[-1], 1), ["intercept", "slope"])


@once
def _non_red(run: Run) -> np.ndarray:
    """(2, non-red color) embedding e₁ and lean."""
    return np.stack([measure.row_e1(run.model())[0, COLOR_TOKENS], op1_alpha(run)[-1]])[:, NON_RED]


def _per_color(store: Store, resampled: bool = False) -> dict[str, np.ndarray]:
    """The seed means over the non-red colors that the store supports: (color,) each, or (resample, color)."""

    def mean(name: str) -> np.ndarray:
        runs = np.stack([_non_red(run) for run in store.conditions[name]], 1)
        if not resampled:
            return runs.mean(1)
        # RandomState's stream is frozen across NumPy releases. Restarting it keeps two conditions' seeds paired.
        n = runs.shape[1]
        draws = np.random.RandomState(0).randint(n, size=(RESAMPLES, n))
        return np.array([np.bincount(draw, minlength=n) for draw in draws]) / n @ runs

    columns = {"answer exposure": MILLION * exposure()["answer"].mean(0)[NON_RED]}
    if HANDOVER in store.conditions:
        columns["embedding e₁"], columns["lean"] = mean(HANDOVER)
        if SLOT in store.conditions:
            columns["rise"] = columns["lean"] - mean(SLOT)[1]
    return columns


@E6.table(
    "correlations",
    "What predicts a non-red color's lean",
    "Pearson's r of seed means over the 115 non-red colors: handover's embedding e₁ against its lean, and exposure "
    "to answer-earned labels against the rise from handover-slot to handover. The intervals are percentiles of "
    f"{RESAMPLES:,} seeded resamples of the seeds. The second r rests on the few colors with the highest exposure.",
    ("predictor", "of"),
    {"r": 3, "95% low": 3, "95% high": 3, "note": TEXT},
)
def correlations(store: Store) -> Iterator[Row]:
    means, resamples = _per_color(store), _per_color(store, resampled=True)
    for (x, y), conditions in zip(PAIRS, [(HANDOVER,), UNTIED], strict=True):
        if y in means:
            row = {"predictor": x, "of": y, "r": pearson(means[x], means[y]), "note": origins_note(store, conditions)}
            if all(len(store.conditions[name]) > 1 for name in conditions):
                row["95% low"], row["95% high"] = np.percentile(pearson(resamples[x], resamples[y]), [2.5, 97.5])
            yield row


@E6.table(
    "exposure",
    "Exposure to labels",
    "Labels per million visits to a line with a given color as op1, over all ops and partners: through that color, "
    "through op2 where op1 drew none, and through the answer alone. It follows from the grammar, and needs no runs.",
    ("colors", "through"),
    {"min": 2, "mean": 2, "max": 2},
)
def exposures(store: Store) -> Iterator[Row]:
    for group, members in COLOR_GROUPS.items():
        for route, chance in exposure().items():
            rate = MILLION * chance.mean(0)[members]
            yield {"colors": group, "through": route, "min": rate.min(), "mean": rate.mean(), "max": rate.max()}


@E6.table(
    "non-red",
    "The non-red colors",
    "Seed means on handover. The rise is the lean less handover-slot's. Exposure is in labels per million visits.",
    ("color",),
    {"embedding e₁": 3, "lean": 3, "answer exposure": 2, "rise": 3},
)
def non_red(store: Store) -> Iterator[Row]:
    columns = _per_color(store)
    for row, color in enumerate(np.flatnonzero(NON_RED)):
        yield {"color": NAMES[color]} | {name: values[row] for name, values in columns.items()}


@E6.seed_table(
    "colors",
    "Each color's lean",
    "α at op1 after the last block. A color is named by its red, green and blue levels in hex.",
    "lean",
    ("color",),
)
def colors(run: Run) -> Cells:
    return cells(op1_alpha(run)[-1], NAMES)


@E6.statement("Every color leans: a shift plus a grade", "above 0", ANCHORED)
def _shift_and_grade(store: Store) -> Finding:
    return within(fit.means(store, ANCHORED, ["intercept", "slope"]), low=0)


@E6.statement("The rise is about the same on every color", "SD under a third of the mean", UNTIED)
def _even_rise(store: Store) -> Finding:
    rise = _per_color(store)["rise"]
    return Finding(rise.std(ddof=1) < rise.mean() / 3, {"mean rise": rise.mean(), "SD over colors": rise.std(ddof=1)})


@E6.statement("The embedding predicts better than exposure", "its r is the larger", UNTIED)
def _better(store: Store) -> Finding:
    rows = [correlations.grid(store).find(*pair) for pair in PAIRS]
    numbers = correlations.grid(store).numbers
    readings = {f"{row['predictor']}, {name}": value for row in rows for name, value in numbers(row).items()}
    return Finding(rows[0]["r"] > rows[1]["r"], readings)


@E6.statement("Exposure varies ten-fold, and is of order 10⁻³", "ratio of 10 or more, max in 300..3000", ())
def _exposure(store: Store) -> Finding:
    row = exposures.grid(store).find("non-red", "answer")
    readings = {"max over min": row["max"] / row["min"], "max per million": row["max"], "mean per million": row["mean"]}
    return Finding(readings["max over min"] >= 10 and 300 <= row["max"] <= 3000, readings)
