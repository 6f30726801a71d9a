"""What the figures plot, and what the page holds."""

import re
from pathlib import Path

import numpy as np
import pytest

from op1lean_core import open_store
from op1lean_core.grammar.colors import NAMES, REDNESS, RGB
from op1lean_core.observations import e1_depth, e3_readout, e5_seeds, e6_colors, e7_labeller
from op1lean_core.observations.followups import f1_arms, f4_no_shortcuts
from op1lean_core.observations.registry import tables
from op1lean_core.report.drawing import looks
from op1lean_core.report.figures import FIGURES, draw
from op1lean_core.store.folder import Store
from op1lean_core.tests.helpers import bundled_run, relabelled, save_run


def plotted(ax, gid):
    return [list(line.get_ydata()) for line in ax.lines if line.get_gid() == gid]


@pytest.mark.parametrize("name", FIGURES)
def test_every_panel_has_data_and_labelled_axes(three, name):
    for ax in draw(name, three).axes:
        assert (ax.has_data(), bool(ax.get_xlabel()), bool(ax.get_ylabel())) == (True, True, True)


def test_seed_columns_show_each_seed_the_mean_the_range_and_the_published_value(three):
    (ax,) = draw("E1-depth", three).axes
    values = [e1_depth.depth.values(three, "handover", at) for at in range(5)]
    assert plotted(ax, "seeds handover") == [list(seeds) for seeds in values]
    assert plotted(ax, "mean handover") == [[seeds.mean()] for seeds in values]
    assert plotted(ax, "range handover") == [sorted(seeds) for seeds in values]
    assert plotted(ax, "published handover") == [[0.51]]


def test_each_of_e3s_panels_shows_its_own_table(three):
    for ax, rows in zip(draw("E3-groups", three).axes, ["embedding", "readout"], strict=True):
        assert plotted(ax, "mean handover")[1] == [e3_readout.groups.mean(three, "handover", rows, "red")]


def test_the_scatters_show_runs_and_colors(three):
    assert plotted(draw("E5-points", three).axes[0], "seeds handover") == [
        [row["lean"] for row in e5_seeds.points.grid(three).rows[1:]]
    ]
    (dots,) = draw("E6-colors", three).axes[1].collections
    lean = [e6_colors.colors.mean(three, "handover", color) for color in NAMES]
    assert np.array_equal(dots.get_offsets(), np.column_stack([REDNESS, lean]))
    assert np.array_equal(dots.get_facecolors()[:, :3], RGB)


def test_e7_shows_both_groups_over_the_slices(three):
    ax = draw("E7-whole", three).axes[3]
    groups = ("red answer", "non-red answer")
    expected = [[e7_labeller.crops.mean(three, "handover", "hue-hsv", g, at) for at in range(5)] for g in groups]
    assert plotted(ax, "mean handover") == expected
    assert plotted(ax, "published handover") == [[0.054]]


def test_f1_boxes_the_interval_that_a_verdict_reads():
    labels = [f"{name}-s{seed}" for name in ("handover-slot", "handover") for seed in range(2)]
    store = Store(Path("nowhere"), map(bundled_run, labels))
    (box,) = draw("F1-differences", store).axes[0].collections
    row = f1_arms.differences.grid(store.with_followups).find("handover-slot", "lean")
    assert set(box.get_paths()[0].vertices[:, 1]) == {row["95% low"], row["95% high"]}


def test_f4_sets_a_line_alone_beside_one_after_others(three):
    axes, leans = draw("F4-lean", three).axes, f4_no_shortcuts.placed_lean
    for ax, placed in zip(axes, f4_no_shortcuts.PLACED, strict=False):
        assert (ax.get_xlabel(), plotted(ax, "mean handover")) == (placed, [[leans.mean(three, "handover", placed, 4)]])
    assert axes[0].get_ylim() == axes[1].get_ylim()


def test_new_conditions_get_distinct_looks_and_the_reports_keep_theirs(three):
    many = Store(Path(), [relabelled(run, f"arm{i}") for i, run in enumerate(open_store().runs[:12])])
    assert len({look.color for look in looks(many).values()}) == len(looks(many))
    assert looks(many)["handover"] == looks(three)["handover"]
    assert [look.marker for look in looks(three).values()][:4] == ["s", "D", "^", "o"]


def test_the_page_of_one_unknown_run_has_every_table_and_keeps_names_as_text(cli, tmp_path):
    save_run(tmp_path, relabelled(bundled_run("handover-s0"), "mine")).rename(tmp_path / "a&lt;b'.safetensors")
    assert cli("report", "--store", tmp_path, "--followups", "--out", tmp_path / "out/page.html")[0] == 0
    page = (tmp_path / "out/page.html").read_text(encoding="utf-8")
    assert set(re.findall(r'id="table-(.*?)"', page)) == {table.name for table in tables(True)}
    assert "a&amp;lt;b&#39;.safetensors" in page
    assert ">nan<" not in page
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:src|href)="(.*?)"', page))


def test_one_figure_is_drawn_on_request(cli, recorded, tmp_path):
    assert cli("figure", "E1-depth", "--store", recorded, "--out", tmp_path / "lean.svg")[0] == 0
    assert ">handover-slot</text>" in (tmp_path / "lean.svg").read_text(encoding="utf-8")
    assert cli("figure", "E1-depth", "--store", recorded, "--out", tmp_path / "lean.doc")[0] == 2
