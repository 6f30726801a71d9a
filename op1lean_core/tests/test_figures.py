"""What each figure draws is what its table holds."""

import numpy as np
import pytest

from op1lean_core import COLOR_NAMES, REDNESS, RGB, load_study
from op1lean_core.analysis.marks import Plot
from op1lean_core.report.figures import draw
from op1lean_core.studies.followups import f1_arms, f2_order, f3_real_pull, f4_no_shortcuts, f5_cost
from op1lean_core.studies.mechanism import m1_first_token, m2_cut_lines, m3_color_next, m4_recipe, m5_other_concept
from op1lean_core.studies.report import (
    e1_depth,
    e2_positions,
    e3_readout,
    e4_contribution,
    e5_seeds,
    e6_colors,
    e7_labeller,
    runs,
)
from op1lean_core.tests.helpers import bundled_run, relabelled, store_of

FIGURES = {figure.name: (figure, study) for study in load_study("mechanism").lineage for figure in study.figures()}
PLACED = ("first", "in context")
ALONG = {
    "runs-accuracy": [(runs.accuracy,)],
    "E1-depth": [(e1_depth.depth,)],
    "E2-roles": [(e2_positions.roles,)],
    "E3-groups": [(e3_readout.groups, rows) for rows in ("embedding", "readout")],
    "E4-contribution": [(e4_contribution.log_odds,), (e4_contribution.contribution,)],
    "E7-whole": [(t, op, "red answer") for op in e7_labeller.STUDIED for t in (e7_labeller.whole, e7_labeller.crops)],
    "M1-next": [(m1_first_token.following, placed) for placed in PLACED],
    "M1-roles": [(m1_first_token.roles, placed) for placed in PLACED],
    "M3-roles": [(m3_color_next.roles,), (m3_color_next.readout,)],
    "M4-bands": [(m4_recipe.bands, placed) for placed in PLACED],
    "M4-curves": [(m4_recipe.curves, curve) for curve in ("N first", "anti weight")],
}
"""Each panel's table and fixed labels, for the figures that run along a table's last axis."""
ROWS = {
    "F1-differences": (f1_arms.differences, [["lean"], ["lean in context"]]),
    "F1-others": (f1_arms.differences, [["red α at op1"], ["readout gap"], [f1_arms.AT_OP1], [f1_arms.AT_ANSWER]]),
    "F4-lean": (f4_no_shortcuts.placed_lean, [["alone", 4], ["after others", 4]]),
    "F4-shares": (f4_no_shortcuts.shares, [["alone", "over crops", 4], ["after others", "over crops", 4]]),
    "F5-cost": (f5_cost.cost, [[group, "change"] for group in f5_cost.GROUPS]),
    "M2-differences": (m2_cut_lines.differences, None),
    "M4-criteria": (m4_recipe.criteria, None),
    "M5-arms": (m5_other_concept.arms, None),
}
"""The table and each panel's labels, for those with a row per condition. With None, a panel's title is its label."""


@pytest.fixture(scope="module")
def store():
    return store_of(
        "handover-s2", "handover-s3", "handover-slot-s2", "whole-s0", "whole-s1", "contained-s0", "control-s0"
    )


def axes(name, store, narrow=False):
    return draw(*FIGURES[name], store, narrow).axes


def plotted(ax, gid, axis=1):
    return [list(line.get_data()[axis]) for line in ax.lines if line.get_gid() == gid]


def test_every_figure_is_checked_here():
    assert FIGURES.keys() == {*ALONG, *ROWS, "E5-points", "E6-colors", "E6-correlations", "F2-curves", "F3-pull"}


@pytest.mark.parametrize("name", ALONG)
def test_means_and_ranges_along_an_axis_are_the_tables(store, name):
    for ax, (table, *fixed) in zip(axes(name, store), ALONG[name], strict=True):
        assert (bool(ax.get_xlabel()), bool(ax.get_ylabel())) == (True, True)
        for condition in table.conditions(store):
            rows = [
                r for r in table.grid(store).rows if [r[label] for label in table.labels[:-1]] == [condition, *fixed]
            ]
            assert plotted(ax, f"mean {condition}")[0] == [row["mean"] for row in rows]
            spread = next(shape for shape in ax.collections if shape.get_gid() == f"range {condition}")
            heights = {y for path in spread.get_paths() for _, y in path.vertices}
            assert heights == {row[end] for row in rows for end in ("min", "max")}


def test_seed_columns_show_each_seed_and_the_published_value_at_their_tick(store):
    (ax,) = axes("E1-depth", store)
    assert plotted(ax, "seeds handover") == [
        [v for at in range(5) for v in e1_depth.depth.values(store, "handover", at)]
    ]
    assert (plotted(ax, "published handover"), np.round(plotted(ax, "published handover", 0))) == ([[0.51]], [[4]])


@pytest.mark.parametrize("name", ROWS)
def test_each_named_row_has_its_conditions_mean_and_interval(store, name):
    (table, panels), drawn = ROWS[name], axes(name, store)
    rows = {label.get_text(): label.get_position()[1] for label in drawn[0].get_yticklabels()}
    assert rows.keys() == set(table.conditions(store))
    for ax, at in zip(drawn, panels or [[ax.get_title()] for ax in drawn], strict=True):
        for condition, height in rows.items():
            row = table.row(store, condition, *at)
            assert (plotted(ax, f"mean {condition}", 0), plotted(ax, f"mean {condition}")) == (
                [[row["mean"]]],
                [[height]],
            )
            assert plotted(ax, f"interval {condition}", 0) == (
                [[row["95% low"], row["95% high"]]] if "sd" in row else []
            )


def test_both_placements_share_a_row_and_a_scale_on_a_phone_and_references_are_set_apart(store):
    first, in_context = axes("F1-differences", store, narrow=True)
    assert (first.get_xlim(), first.get_position().y0) == (in_context.get_xlim(), in_context.get_position().y0)
    ((divide, _),) = plotted(first, "references")
    assert plotted(first, "mean whole")[0][0] < divide < plotted(first, "mean handover-slot")[0][0]


def test_the_scatters_show_runs_and_colors(store):
    rows = [row for row in e5_seeds.points.grid(store).rows if row["condition"] == "handover"]
    (ax,) = axes("E5-points", store)
    assert [plotted(ax, "seeds handover", axis)[0] for axis in (0, 1)] == [
        [r[c] for r in rows] for c in ("gap", "lean")
    ]
    (dots,) = next(ax for ax in axes("E6-colors", store) if ax.get_title() == "handover").collections
    lean = [e6_colors.colors.value(store, "handover", color) for color in COLOR_NAMES]
    assert np.array_equal(dots.get_offsets(), np.column_stack([REDNESS, lean]))
    assert dots.get_facecolors()[:, :3] == pytest.approx(RGB, abs=0.011)
    for ax, pair in zip(axes("E6-correlations", store), e6_colors.PAIRS, strict=True):
        expected = [[row[column] for column in pair] for row in e6_colors.non_red.grid(store).rows]
        assert ax.collections[0].get_offsets().tolist() == expected


def test_f2_gives_handover_a_panel_of_its_own_and_f3_shows_both_shares(store):
    ax = next(ax for ax in axes("F2-curves", store) if ax.get_title() == "handover")
    curves = [
        [f2_order.curves.value(store, "handover", c, step) for step in range(0, 4951, 50)] for c in f2_order.CURVES
    ]
    assert [list(line.get_ydata()) for line in ax.lines] == curves
    for ax, seen in zip(axes("F3-pull", store), ("whole", "all"), strict=True):
        for gid, column in ("real handover", "in training"), ("estimate handover", "estimate"):
            assert plotted(ax, gid) == [
                [f3_real_pull.pull.value(store, "handover", seen, at, column) for at in range(5)]
            ]


def test_new_conditions_get_distinct_looks_and_the_reports_keep_theirs(store):
    many = store_of(*(relabelled(bundled_run(f"handover-s{seed}"), f"arm{seed}") for seed in range(12)))
    names = [*many.listed, *many.conditions]
    assert len({Plot(None, many).look(name).color for name in names}) == len(names)
    assert [Plot(None, store).look(name).marker for name in names[:4]] == ["s", "D", "^", "o"]


def test_one_figure_is_drawn_on_request(cli, recorded, tmp_path):
    assert cli("figure", "F5-cost", "--store", recorded, "--out", tmp_path / "cost.svg")[0] == 0
    assert ">handover-slot</text>" in (tmp_path / "cost.svg").read_text(encoding="utf-8")
    assert cli("figure", "E1-depth", "--store", recorded, "--out", tmp_path / "lean.doc")[0] == 2
