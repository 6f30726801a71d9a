"""What each figure draws is what its table holds."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from op1lean_core import COLOR_NAMES, REDNESS, RGB, load_study, open_store
from op1lean_core.analysis.marks import Plot
from op1lean_core.report.figures import draw
from op1lean_core.studies.adoption import a1_gates, a2_recipe, a3_cost
from op1lean_core.studies.followups import f1_arms, f2_order, f3_real_pull, f4_no_shortcuts, f5_cost
from op1lean_core.studies.mechanism import (
    m1_first_token,
    m2_cut_lines,
    m3_color_next,
    m4_recipe,
    m5_other_concept,
    m6_what_writes,
)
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
from op1lean_core.tests.helpers import bundled_run, plotted, relabelled, save_run, store_of, with_steps

FIGURES = {figure.name: (figure, study) for study in load_study("adoption").lineage for figure in study.figures()}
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
    "M6-blocks": [(m6_what_writes.by_block, placed, part) for placed in PLACED for part in ("attention", "MLP")],
    "A3-kept": [(a3_cost.kept,), (a3_cost.bands, "first")],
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
    "M6-zeroed": (
        m6_what_writes.zeroed,
        [[placed, part] for placed in PLACED for part in ("neither", "attention", "MLP")],
    ),
    "A1-values": (a1_gates.values, None),
    "A2-arms": (a2_recipe.arms, None),
    "A2-kept": (a2_recipe.arms_kept, None),
}
"""The table and each panel's labels, for those with a row per condition. With None, a panel's title is its label."""


@pytest.fixture(scope="module")
def store():
    return store_of(
        "handover-s2", "handover-s3", "handover-slot-s2", "whole-s0", "whole-s1", "contained-s0", "control-s0"
    )


def axes(name, store, narrow=False):
    return draw(*FIGURES[name], store, narrow).axes


def test_every_figure_is_checked_here():
    assert FIGURES.keys() == {
        *ALONG,
        *ROWS,
        "E5-points",
        "E6-colors",
        "E6-correlations",
        "F2-curves",
        "F3-pull",
        "M4-gates",
        "A1-gates",
    }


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


def test_the_gates_figure_marks_each_pass_and_miss(store):
    (ax,) = axes("A1-gates", store)
    names, rows = [label.get_text() for label in ax.get_yticklabels()], a1_gates.judged.passes.grid(store).rows
    marks = {
        (names[y], list(a1_gates.GATES)[x]): text.get_text()[0] for text in ax.texts for x, y in [text.get_position()]
    }
    assert marks == {(row["condition"], row["gate"]): "✓" if row["passed"] == "yes" else "✗" for row in rows}


def test_an_arm_differs_in_color_from_its_baseline_and_another_length_is_marked(project):
    save_run(project / "runs", with_steps(relabelled(bundled_run("contained-s0"), "trial"), 5))
    study = load_study("study.py")
    (ax, _) = draw(study.figures()[0], study, open_store(study=study)).axes
    arm, baseline = (
        to_rgb(next(line for line in ax.lines if line.get_gid() == f"mean {name}").get_color())
        for name in ("my-arm", "handover")
    )
    assert np.linalg.norm(np.subtract(arm, baseline)) > 0.5
    assert "trial (5 steps)" in [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("narrow", [False, True])
def test_where_data_lie_on_both_sides_of_zero_each_has_a_tick(store, narrow):
    for ax in [*axes("F1-others", store, narrow), *axes("M2-differences", store, narrow)]:
        if ax.dataLim.x0 < 0 < ax.dataLim.x1:
            assert ax.get_xlim()[0] <= min(ax.get_xticks()) < 0 < max(ax.get_xticks()) <= ax.get_xlim()[1]


def test_one_figure_is_drawn_on_request(cli, recorded, tmp_path):
    assert cli("figure", "F5-cost", "--store", recorded, "--out", tmp_path / "cost.svg")[0] == 0
    assert ">handover-slot</text>" in (tmp_path / "cost.svg").read_text(encoding="utf-8")
    assert cli("figure", "E1-depth", "--store", recorded, "--out", tmp_path / "lean.doc")[0] == 2
