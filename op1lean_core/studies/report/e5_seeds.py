"""E5: whether the seeds with a wider readout gap lean more."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from op1lean_core import BLOCKS, MODEL_SEED, TEXT, Evidence, Observation, Plot, Row, Store, above, listing, run_labels
from op1lean_core.studies.report.common import NOT_KNOWN, UNTIED, lean, overlap, pearson
from op1lean_core.studies.report.e3_readout import gap

E5 = Observation(
    "E5",
    "Between seeds",
    "Within a condition, do the seeds with a wider readout gap lean more?",
    "If the gap is what draws the colors onto the axis, the two go together from seed to seed.",
)


@E5.table(
    "correlation",
    "Readout gap against lean",
    "Pearson's r across one condition's seeds, given three or more, with a 95% interval by Fisher's z, "
    "given four or more.",
    ("condition",),
    {"seeds": 0, "r": 2, "95% low": 2, "95% high": 2},
)
def correlation(store: Store) -> Iterator[Row]:
    for name, runs in store.conditions.items():
        row = {"condition": name, "seeds": len(runs)}
        if len(runs) > 2:
            row["r"] = r = pearson(gap.values(store, name), np.array([lean(run) for run in runs]))
            if len(runs) > 3:
                z = np.arctanh(r) + ndtri([0.025, 0.975]) / np.sqrt(len(runs) - 3)
                row["95% low"], row["95% high"] = np.tanh(z)
        yield row


@E5.table(
    "points",
    "Each run's gap and lean",
    "The gap is the readout's e₁ on syntax words less that on colors. The lean is α at op1 after the last block. "
    + NOT_KNOWN,
    ("condition", "seed"),
    {MODEL_SEED: TEXT, "gap": 3, "lean": 3},
)
def points(store: Store) -> Iterator[Row]:
    for run in store.runs:
        yield run_labels(run) | {"gap": gap.measure(run)[()], "lean": lean(run)}


@E5.statement(
    "The untied conditions' gaps overlap",
    "above 0",
    UNTIED,
    points,
    "the readout gaps of handover's and handover-slot's seeds overlap",
    unit="the overlap in the readout gap",
)
def _overlap(store: Store) -> list[Evidence]:
    width = overlap(*(gap.values(store, name) for name in UNTIED))
    return [Evidence("overlap of the seed ranges", width, UNTIED, above(0))]


@E5.figure(points, "Each run's readout gap against its lean. A cross in a condition's color is its published mean.")
def _gap_and_lean(plot: Plot) -> None:
    (ax,) = plot.panels(height=3.8)
    for name in plot.store.conditions:
        look, rows = plot.look(name), [row for row in points.grid(plot.store).rows if row["condition"] == name]
        gaps, leans = ([row[column] for row in rows] for column in ("gap", "lean"))
        ax.plot(gaps, leans, look.marker, color=look.color, alpha=0.6, label=plot.label(name), gid=f"seeds {name}")
        x, y = plot.published(gap, name), plot.published("E1-depth", name, BLOCKS)
        if x is not None and y is not None:
            ax.plot(x, y, "X", color=look.color, markeredgecolor="black", markersize=10, gid=f"published {name}")
    ax.set(xlabel="readout gap", ylabel="lean")


@E5.finding
def _finding(store: Store) -> str:
    names = [row["condition"] for row in correlation.grid(store).rows if "95% low" in row]
    if not names:
        return "These runs can't say: a correlation's interval needs four seeds of a condition."
    each = listing(f"{correlation.say(store, name, interval=True)} on {name}" for name in names)
    clear = [name for name in names if correlation.lies(store, above(0), name)]
    verdict = f"They clearly do on {listing(clear)}" if clear else "These runs show it on no condition"
    return f"{verdict}. The correlation of gap and lean is {each}."
