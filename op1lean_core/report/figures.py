"""The figures, each drawn from the tables. A figure's name starts with its observation's."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from op1lean_core.grammar.colors import NAMES, NON_RED, REDNESS, RGB
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import NON_RED_ANSWER, RED_ANSWER
from op1lean_core.grammar.vocabulary import ROLES, TOKEN_GROUPS
from op1lean_core.measure import TABLES
from op1lean_core.model.ngpt import BLOCKS, SLICES
from op1lean_core.observations import (
    e1_depth,
    e2_positions,
    e3_readout,
    e4_contribution,
    e5_seeds,
    e6_colors,
    e7_labeller,
    runs,
)
from op1lean_core.observations.followups import f1_arms, f2_order, f3_real_pull, f4_no_shortcuts, f5_cost
from op1lean_core.observations.registry import find_tables
from op1lean_core.observations.verdicts import published
from op1lean_core.report.drawing import (
    PUBLISHED,
    add_legend,
    bands,
    looks,
    panels,
    seed_column,
    seed_columns,
    share_scale,
)
from op1lean_core.store.folder import Store

Draw = Callable[[Store], Figure]
FIGURES: dict[str, tuple[str, Draw]] = {}
"""Each figure's caption and function, by the name of the table that it mainly shows."""
_COLUMNS = "A dot per seed, a larger mark for their mean, and a bar for their range."


def _figure(table: str, caption: str) -> Callable[[Draw], Draw]:
    return lambda function: FIGURES.setdefault(table, (caption, function))[1]


def draw(name: str, store: Store) -> Figure | None:
    """The named figure, unless the store leaves its table empty."""
    (table,) = find_tables(name, followups=True)
    if not table.grid(store).rows:
        return None
    figure = FIGURES[name][1](table.reads(store))
    add_legend(figure, figure.axes)
    return figure


@_figure("runs-accuracy", f"Held-out expected exact match by op, under its ceiling. {_COLUMNS}")
def _accuracy(store: Store) -> Figure:
    figure, (ax,) = panels(1, 1)
    seed_columns(ax, store, runs.accuracy, OPS)
    ceilings, x = [row["ceiling"] for row in runs.ceiling.grid(store).rows[: len(OPS)]], np.arange(len(OPS))
    ax.hlines(ceilings, x - 0.45, x + 0.45, color="black", linewidth=1, label="ceiling")
    ax.tick_params("x", labelsize=9)
    return figure


@_figure("E1-depth", f"α at op1, from the embedding (slice 0) to the last block. {_COLUMNS}")
def _depth(store: Store) -> Figure:
    figure, (ax,) = panels(1, 1)
    seed_columns(ax, store, e1_depth.depth, range(SLICES))
    ax.set_xlabel("slice (0 is the embedding)")
    return figure


@_figure("E2-roles", f"α at the last block, at each role of a line. {_COLUMNS}")
def _roles(store: Store) -> Figure:
    figure, (ax,) = panels(1, 1)
    seed_columns(ax, store, e2_positions.roles, ROLES)
    return figure


@_figure("E3-groups", f"e₁ of each token group's rows, in both tables. {_COLUMNS}")
def _groups(store: Store) -> Figure:
    figure, axes = panels(2, 1, (9, 3))
    for ax, rows in zip(axes, TABLES, strict=True):
        seed_columns(ax, store, e3_readout.groups, list(TOKEN_GROUPS), rows)
        ax.set(xlabel="token group", ylabel=f"e₁ of the {rows}")
    return figure


@_figure("E4-contribution", f"The log-odds that a syntax word comes next, and the part owed to e₁. {_COLUMNS}")
def _contribution(store: Store) -> Figure:
    figure, axes = panels(2, 1, (9, 3))
    for ax, table in zip(axes, (e4_contribution.log_odds, e4_contribution.contribution), strict=True):
        seed_columns(ax, store, table, ROLES)
    return figure


@_figure("E5-points", "Each run's readout gap against its lean. Crosses are the published seed means.")
def _gap_and_lean(store: Store) -> Figure:
    figure, (ax,) = panels(1, 1, (9, 4.5))
    gaps, leans = ({n.condition: float(n.text) for n in published(table)} for table in ("E3-gap", "E1-depth"))
    for name in store.conditions:
        look, rows = looks(store)[name], [row for row in e5_seeds.points.grid(store).rows if row["condition"] == name]
        gap, lean = ([row[column] for row in rows] for column in ("gap", "lean"))
        ax.plot(gap, lean, look.marker, color=look.color, alpha=0.75, label=name, gid=f"seeds {name}")
        if name in gaps:
            ax.plot([gaps[name]], [leans[name]], **PUBLISHED, markersize=9)
            ax.annotate(name, (gaps[name], leans[name]), (6, -12), textcoords="offset points", fontsize=8)
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=1)
    ax.axvline(0, color="0.7", linewidth=0.8, zorder=1)
    ax.set(xlabel="readout gap", ylabel="lean")
    return figure


@_figure("E6-colors", "Each color's seed-mean lean against its redness, in its own color, with the fitted line.")
def _colors(store: Store) -> Figure:
    columns = min(len(store.conditions), 2)
    figure, axes = panels(math.ceil(len(store.conditions) / columns), columns, (9, 3), share_y="all")
    ends = np.array([0, 1])
    for ax, name in zip(axes, store.conditions, strict=False):
        lean = [e6_colors.colors.mean(store, name, color) for color in NAMES]
        ax.scatter(REDNESS, lean, c=RGB, s=16, edgecolors="0.4", linewidths=0.3)
        intercept, slope = e6_colors.fit.means(store, [name], ["intercept", "slope"]).values()
        ax.plot(ends, intercept + slope * ends, color=looks(store)[name].color, gid=f"fit {name}")
        theirs = {n.at[0]: float(n.text) for n in published("E6-fit") if n.condition == name}
        if "slope" in theirs:
            ax.plot(ends, theirs["intercept"] + theirs["slope"] * ends, "k--", linewidth=1, label="published fit")
        elif theirs:
            ax.plot([0], [theirs["intercept"]], **PUBLISHED)
        ax.set(title=name, xlabel="redness", ylabel="lean")
    for ax in axes[len(store.conditions) :]:
        ax.remove()
    return figure


@_figure("E6-correlations", "The non-red colors, each in its own color. The rise is from handover-slot to handover.")
def _predictors(store: Store) -> Figure:
    found, colors = e6_colors.correlations.grid(store).rows, e6_colors.non_red.grid(store).rows
    figure, axes = panels(1, len(found))
    for ax, row in zip(axes, found, strict=True):
        x, y = ([color[row[side]] for color in colors] for side in ("predictor", "of"))
        ax.scatter(x, y, c=RGB[NON_RED], s=20, edgecolors="0.4", linewidths=0.3)
        unit = " (labels per million visits)" if "exposure" in row["predictor"] else " on handover"
        ax.set(title=f"r = {row['r']:.2f}", xlabel=row["predictor"] + unit, ylabel=row["of"])
    return figure


@_figure(
    "E7-whole",
    "op1's share of the pull on lines with two non-red operands: solid for a red answer, dashed for a non-red one. "
    "Lines are seed means and bands their range, on a scale that is logarithmic above 0.001.",
)
def _shares(store: Store) -> Figure:
    figure, axes = panels(2, 2, (9, 3), share_y="all")
    each = [(op, table) for op in e7_labeller.STUDIED for table in (e7_labeller.whole, e7_labeller.crops)]
    for ax, (op, table) in zip(axes, each, strict=True):
        bands(ax, store, table, op, RED_ANSWER)
        bands(ax, store, table, op, NON_RED_ANSWER, dashed=True)
        share_scale(ax)
        ax.set_title(op)
    return figure


@_figure(
    "F1-differences", f"Each condition less handover at the same seed. {_COLUMNS} The box is the mean's 95% interval."
)
def _arms(store: Store) -> Figure:
    grid = f1_arms.differences.grid(store)
    names, quantities = (list(dict.fromkeys(row[label] for row in grid.rows)) for label in grid.labels)
    figure, axes = panels(2, math.ceil(len(quantities) / 2), (9, 3))
    for ax, quantity in zip(axes, quantities, strict=False):
        for x, name in enumerate(names):
            look, row = looks(store)[name], grid.find(name, quantity)
            seed_column(ax, x, np.subtract(*f1_arms.paired(store, name, quantity)), name, look)
            if "sd" in row:
                box = [x - 0.35, x + 0.35], row["95% low"], row["95% high"]
                ax.fill_between(*box, color=look.color, alpha=0.2, linewidth=0, gid=f"interval {name}")
        ax.axhline(0, color="0.5", linewidth=0.8, zorder=1)
        ax.set(xticks=[], xlim=(-0.6, len(names) - 0.4), xlabel="condition", ylabel=f"Δ {quantity}")
    for ax in axes[len(quantities) :]:
        ax.remove()
    return figure


@_figure("F2-curves", "The readout gap and the non-red lean over training: seed means, in bands of their range.")
def _order(store: Store) -> Figure:
    figure, axes = panels(2, 1, (9, 3))
    for ax, curve in zip(axes, f2_order.CURVES, strict=True):
        bands(ax, store, f2_order.curves, curve)
        ax.set_ylabel(curve)
    return figure


@_figure(
    "F3-pull",
    "op1's share of the pull on E7's group: solid as it fell in training, dashed as E7 estimates it. "
    "The scale is logarithmic above 0.001.",
)
def _real_pull(store: Store) -> Figure:
    figure, axes = panels(1, 2, (9, 4.5), share_y="all")
    rows = f3_real_pull.pull.grid(store).rows
    for ax, seen in zip(axes, ("whole", "all"), strict=True):
        for name, look in looks(store).items():
            if found := [row for row in rows if (row["condition"], row["seen"]) == (name, seen)]:
                real, estimate = ([row[column] for row in found] for column in ("in training", "estimate"))
                ax.plot(real, color=look.color, marker=look.marker, markersize=4, label=name, gid=f"real {name}")
                ax.plot(estimate, "--", color=look.color, linewidth=1)
        share_scale(ax)
        ax.set(title=f"{seen} lines", xlabel="slice", ylabel="op1's share", xticks=range(SLICES))
    return figure


@_figure("F4-lean", f"The lean and op1's shares at the last block, for a line alone and after others. {_COLUMNS}")
def _placed(store: Store) -> Figure:
    figure, axes = panels(3, 2, (9, 2.6), share_y="row")
    for column, placed in enumerate(f4_no_shortcuts.PLACED):
        top, *below = axes[column::2]
        seed_columns(top, store, f4_no_shortcuts.placed_lean, [BLOCKS], placed)
        top.set(xticks=[], xlabel=placed, ylabel="lean")
        for ax, seen in zip(below, f4_no_shortcuts.SEEN, strict=True):
            seed_columns(ax, store, f4_no_shortcuts.shares, [BLOCKS], placed, seen)
            ax.set(xticks=[], xlabel=placed, ylabel=f"op1's share, {seen}")
    return figure


@_figure("F5-cost", f"The change in expected exact match when e₁ is projected out at op1. {_COLUMNS}")
def _cost(store: Store) -> Figure:
    figure, axes = panels(1, 2)
    for ax, lines in zip(axes, ("non-red", "red"), strict=True):
        seed_columns(ax, store, f5_cost.cost, ["change"], lines)
        ax.set(title=f"{lines} lines", xticks=[], xlabel="condition", ylabel="change in expected exact match")
    return figure
