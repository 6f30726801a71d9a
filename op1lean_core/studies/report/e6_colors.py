"""E6: how the lean varies from color to color, and what predicts it."""

from collections.abc import Iterator

import numpy as np

from op1lean_core import (
    COLOR_GROUPS,
    COLOR_NAMES,
    MIN_SEEDS,
    NON_RED,
    REDNESS,
    RGB,
    TEXT,
    TOKEN_GROUPS,
    Cells,
    Evidence,
    Observation,
    Plot,
    Region,
    Row,
    Run,
    Store,
    above,
    below,
    cells,
    exposure,
    joined,
    once,
    origins_note,
    runs_of,
    unlike,
)
from op1lean_core.studies.report.common import (
    ANCHORED,
    HANDOVER,
    SLOT,
    UNTIED,
    answered,
    estimate,
    foremost,
    op1_alpha,
    pearson,
)

E6 = Observation(
    "E6",
    "Per color",
    "Do colors with no red in them lean too, and what predicts how far?",
    "A vote for syntax has no favorite color, so it would shift them all. Labels earned by a red answer would lift "
    "most the colors whose lines most often have one.",
)
PAIRS = {("embedding e₁", "lean"): (HANDOVER,), ("answer exposure", "rise"): UNTIED}
"""Each predictor and what it predicts, with the conditions that they read."""
RESAMPLES = 2000
MILLION = 1e6
_INKS = RGB.clip(0.01, 0.99)  # Pure black and white would change places in dark mode.
_EDGES = np.where(RGB @ [0.2, 0.7, 0.1] < 0.3, "0.72", "0.4")  # So a dark color shows on dark, and a pale one on white.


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
    return np.stack([run.row_e1()[0, TOKEN_GROUPS["colors"]], op1_alpha(run)[-1]])[:, NON_RED]


def _per_color(store: Store, resampled: bool = False) -> dict[str, np.ndarray]:
    """The seed means over the non-red colors that the store supports: (color,) each, or (resample, color)."""

    def mean(name: str) -> np.ndarray:
        runs = np.stack([_non_red(run) for run in store.conditions[name]], 1)
        if not resampled:
            return runs.mean(1)
        # RandomState's stream is frozen across NumPy releases. Restarting it keeps two conditions' seeds paired.
        n = runs.shape[1]
        draws = np.random.RandomState(0).randint(n, size=(RESAMPLES, n))
        return (draws[..., None] == np.arange(n)).mean(1) @ runs

    columns = {"answer exposure": MILLION * exposure()["answer"].mean(0)[NON_RED]}
    if HANDOVER in store.conditions:
        columns["embedding e₁"], columns["lean"] = mean(HANDOVER)
        if SLOT in store.conditions and not unlike(runs_of(store, UNTIED)):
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
    for (x, y), names in PAIRS.items():
        if not all(name in store.conditions for name in names):
            continue
        row: dict[str, object] = {"predictor": x, "of": y}
        runs = runs_of(store, names)
        if y not in means:
            yield row | {"note": unlike(runs)}
            continue
        row |= {"r": pearson(means[x], means[y]), "note": origins_note(runs)}
        if min(len(store.conditions[name]) for name in names) < MIN_SEEDS:
            row["note"] = joined(f"no interval from fewer than {MIN_SEEDS} seeds", origins_note(runs))
        else:
            spread = pearson(resamples[x], resamples[y])
            row["95% low"], row["95% high"] = np.percentile(spread, [2.5, 97.5])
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
        yield {"color": COLOR_NAMES[color]} | {name: values[row] for name, values in columns.items()}


@E6.seed_table(
    "colors",
    "Each color's lean",
    "α at op1 after the last block. A color is named by its red, green and blue levels in hex.",
    "lean",
    ("color",),
)
def colors(run: Run) -> Cells:
    return cells(op1_alpha(run)[-1], COLOR_NAMES)


@E6.statement(
    "Every color leans: a shift plus a grade",
    "above 0",
    ANCHORED,
    fit,
    "a line through the colors' lean against redness has a positive intercept and slope",
)
def _shift_and_grade(store: Store) -> list[Evidence]:
    return fit.evidence(store, above(0), ANCHORED, ["intercept", "slope"])


@E6.statement(
    "The rise is about the same on every color",
    "SD under a third of the mean",
    UNTIED,
    non_red,
    "the lean rises from handover-slot to handover by about the same on every color",
    unit="the rise in the lean",
)
def _even_rise(store: Store) -> list[Evidence]:
    rise = np.array([non_red.value(store, row["color"], "rise") for row in non_red.grid(store).rows])
    spread = Evidence("SD over colors", rise.std(ddof=1), UNTIED, below(rise.mean() / 3))
    return [Evidence("mean rise", rise.mean(), UNTIED), spread]


@E6.statement(
    "The embedding predicts better than exposure",
    "its r is the larger",
    UNTIED,
    correlations,
    "a color's embedding predicts its lean better than its exposure to answer-earned labels predicts the rise",
    unit="the correlation",
)
def _better(store: Store) -> Iterator[Evidence]:
    rival = correlations.value(store, "answer exposure", "rise")
    for pair, names in PAIRS.items():
        for column, value in correlations.grid(store).numbers(correlations.row(store, *pair)).items():
            region = above(rival) if (pair[0], column) == ("embedding e₁", "r") else None
            yield Evidence(f"{pair[0]}, {column}", value, names, region)


@E6.statement(
    "Exposure varies ten-fold, and is of order 10⁻³",
    "ratio of 10 or more, max in 300..3000",
    [],
    exposures,
    "the non-red colors' exposure to answer-earned labels varies ten-fold, and is of order 10⁻³",
    unit="the exposure",
)
def _exposure(store: Store) -> Iterator[Evidence]:
    row = exposures.row(store, "non-red", "answer")
    yield Evidence("max over min", row["max"] / row["min"], (), Region(10, closed=True))
    yield Evidence("max per million", row["max"], (), Region(300, 3000, closed=True))
    yield Evidence("mean per million", row["mean"])


@E6.figure(colors, "Each color's seed-mean lean against its redness, in its own color, with the fitted line.")
def _colors(plot: Plot) -> None:
    store, ends = plot.store, np.array([0, 1])
    axes = plot.panels(len(store.conditions), 2, height=2.5, share=True, narrow_columns=2)
    for ax, name in zip(axes, store.conditions, strict=True):
        lean = [colors.value(store, name, color) for color in COLOR_NAMES]
        ax.scatter(REDNESS, lean, c=_INKS, s=8 if plot.narrow else 16, edgecolors=list(_EDGES), linewidths=0.5)
        intercept, slope = (fit.value(store, name, term) for term in ("intercept", "slope"))
        ax.plot(ends, intercept + slope * ends, color=plot.look(name).color, gid=f"fit {name}")
        start, rise = (plot.published(fit, name, term) for term in ("intercept", "slope"))
        if start is not None and rise is not None:
            ax.plot(ends, start + rise * ends, "k--", linewidth=1, label="published fit")
        else:
            plot.mark_published(ax, [0], [start], name)
        ax.set(title=plot.label(name), xlabel="redness", ylabel="lean")


@E6.figure(correlations, "The non-red colors, each in its own color. The rise is from handover-slot to handover.")
def _predictors(plot: Plot) -> None:
    found = [row for row in correlations.grid(plot.store).rows if "r" in row]
    for ax, row in zip(plot.panels(len(found), 2), found, strict=True):
        x, y = ([color[row[side]] for color in non_red.grid(plot.store).rows] for side in ("predictor", "of"))
        ax.scatter(x, y, c=_INKS[NON_RED], s=20, edgecolors=list(_EDGES[NON_RED]), linewidths=0.7)
        unit = " (labels per million visits)" if "exposure" in row["predictor"] else " on handover"
        ax.set(title=f"r = {row['r']:.2f}", xlabel=row["predictor"] + unit, ylabel=row["of"])


@E6.finding
def _finding(store: Store) -> str:
    name = foremost(store)
    answer = answered(fit.lies(store, above(0), name, "intercept"), "They do", "They don't")
    line = (
        f"{answer}: on {name}, a straight line through the colors gives one with no red in it a lean of "
        f"{estimate(fit, store, name, 'intercept')}, and pure red {estimate(fit, store, name, 'slope')} more."
    )
    words = {
        "lean": "between a color's embedding on e₁ and its lean",
        "rise": "between how often a red answer gets its lines labelled, and its rise from handover-slot to handover",
    }
    pairs = [(row["predictor"], row["of"]) for row in correlations.grid(store).rows if "r" in row]
    each = "; and ".join(f"{estimate(correlations, store, x, y)} {words[y]}" for x, y in pairs)
    return f"{line} Over the non-red colors, the correlation is {each}." if pairs else line
