"""The observations' statistics against plain calculations."""

import numpy as np
import pytest
from scipy import stats

from op1lean_core import COLOR_NAMES, NON_RED, OPS, RED, colors_of, packed_windows, probe_lines, project_out
from op1lean_core.studies.followups import f1_arms, f2_order, f3_real_pull, f4_no_shortcuts, f5_cost, placements
from op1lean_core.studies.mechanism import m1_first_token, m4_recipe, m5_other_concept
from op1lean_core.studies.report import e2_positions, e4_contribution, e5_seeds, e6_colors, e7_labeller
from op1lean_core.tests.helpers import bundled_run, relabelled, store_of, with_steps


@pytest.fixture(scope="module")
def run():
    return bundled_run("handover-s0")


def test_the_rise_and_its_correlation_which_has_no_interval_from_so_few_seeds(three):
    rows = e6_colors.non_red.grid(three).rows
    lean = {name: e6_colors.colors.value(three, name, COLOR_NAMES[0]) for name in three.conditions}
    assert rows[0]["rise"] == pytest.approx(lean["handover"] - lean["handover-slot"])
    for found in e6_colors.correlations.grid(three).rows:
        x, y = ([row[found[side]] for row in rows] for side in ("predictor", "of"))
        assert found["r"] == pytest.approx(np.corrcoef(x, y)[0, 1])
        assert ("95% low" in found, found["note"]) == (False, "no interval from fewer than 5 seeds")


def test_there_is_no_rise_between_runs_of_different_lengths():
    store = store_of("handover-s0", with_steps(bundled_run("handover-slot-s0"), 5))
    assert "rise" not in e6_colors.non_red.grid(store).rows[0]
    assert e6_colors.correlations.grid(store).rows[1]["note"] == "not compared: 5 against 4950 steps"


def test_the_correlation_is_of_gap_and_lean():
    store = store_of(*(f"handover-s{seed}" for seed in range(6)))
    points, (row,) = e5_seeds.points.grid(store).rows, e5_seeds.correlation.grid(store).rows
    expected = stats.pearsonr(*([point[name] for point in points] for name in ("gap", "lean")))
    assert [row["r"], row["95% low"], row["95% high"]] == pytest.approx([expected[0], *expected.confidence_interval()])


def test_what_comes_next_follows_a_runs_own_order():
    store = store_of("postfix-s0")
    alpha = {role: e2_positions.roles.value(store, "postfix", role) for role in ("op", "op2", "answer")}
    assert e2_positions.by_next.value(store, "postfix", "syntax word") == pytest.approx(np.mean(list(alpha.values())))
    assert [row["role"] for row in e4_contribution.margin.grid(store).rows] == list(alpha)


def test_tables_of_answer_earned_labels_leave_out_another_concept_and_say_why():
    store = store_of("difference-s0")
    for table in e7_labeller.crops, f3_real_pull.pull, f3_real_pull.classes, f4_no_shortcuts.shares:
        assert (table.grid(store).rows, e7_labeller.OTHER_CONCEPTS in table.caption) == ((), True)


@pytest.mark.parametrize(
    ("curve", "step"),
    [([0, 1, 3, 4], 75), ([0, -1, -3, -4], 75), ([0, 4, 0, 4], 125), ([3, 0, 0, 4], 125), ([3, 3, 3, 4], 0)],
)
def test_half_way_is_where_a_curve_stays_past_half(curve, step):
    assert f2_order.half_way(np.arange(4) * 50, np.array(curve)) == step


def test_the_real_pull_is_pooled_over_seeds(three):
    traces = [run.trace for run in three.conditions["handover"]]
    lines, pull = sum(t["lines"][:, :, 0].sum() for t in traces), sum(t["pull"][:, :, 0, 4].sum() for t in traces)
    row = f3_real_pull.pull.row(three, "handover", "all", 4)
    assert (row["lines"], row["in training"]) == pytest.approx((lines, pull / lines), rel=1e-5)


def test_lines_before_matter_unless_the_newline_masks_them(run):
    lines, masked = probe_lines("difference")[::200], relabelled(run, "x", newline_mask=True)
    alone = run.read(lines).alpha
    assert abs(f4_no_shortcuts.alpha_after_others(run, lines) - alone).max() > 0.01
    assert f4_no_shortcuts.alpha_after_others(masked, lines) == pytest.approx(alone, abs=1e-3)
    first, in_context = placements.placed_alpha(masked)
    assert in_context == pytest.approx(first, abs=1e-3)
    by_role = m1_first_token.by_role(masked)["α"]
    assert by_role[1] == pytest.approx(by_role[0], abs=1e-3)


def test_packed_windows_weigh_every_color_alike():
    assert np.bincount(packed_windows()[:, 6::6].ravel() - 3).tolist() == [5] * 216


def test_the_placements_stand_side_by_side(three):
    row = f1_arms.placements.row(three, "handover-slot")
    leans = [f1_arms.differences.value(three, "handover-slot", lean) for lean in ("lean", "lean in context")]
    assert [row["first"], row["in context"]] == leans


def test_the_cost_of_an_edit_is_split_by_where_the_red_is(run):
    lines = probe_lines("mix")
    op1, op2, _ = colors_of(lines)
    for group, members in ("red at op1", RED[op1]), ("red at op2 alone", RED[op2] & ~RED[op1]):
        edited = run.exact_match(lines[members], project_out(positions=0)).mean()
        assert f5_cost.cost.measure(run)[group, "edited"] == pytest.approx(edited, abs=1e-5)
    kept = run.exact_match(lines[RED[op1] | RED[op2]], project_out()).mean()
    assert m4_recipe.criteria.measure(run)[m4_recipe.KEPT,] == pytest.approx(kept, abs=1e-5)


def test_the_bands_split_the_colors_from_non_red_to_red():
    bands = np.array(list(m4_recipe.BANDS.values()))
    assert ((bands.sum(0) == 1).all(), (bands[0] == NON_RED).all(), (bands[-1] == RED).all()) == (True, True, True)


@pytest.mark.parametrize(
    ("seen", "pin"), [("from op1 to op1", 0.633), ("from answer to newline", 0.734), ("any", 0.0735)]
)
def test_hidden_evidence_is_as_pinned(three, seen, pin):
    assert m1_first_token.hidden.value(three, seen, "hidden") == pytest.approx(pin, rel=1e-3)


def test_m1s_lines_are_distinct_and_non_red():
    lines = m1_first_token.plain_lines()
    assert (len(np.unique(lines, axis=0)) > 590, NON_RED[colors_of(lines)].all()) == (True, True)


def test_an_ops_margin_is_at_its_best_prompt_role_in_each_slice():
    run = bundled_run("difference-s0")
    alpha = {op: run.read(probe_lines(op)[:, :4]).alpha.mean(1) for op in OPS}
    best = [
        max(alpha["difference"][at, r] - np.mean([a[at, r] for a in alpha.values()]) for r in range(4))
        for at in range(5)
    ]
    assert m5_other_concept.margin(run, "difference") == pytest.approx(np.mean(best), abs=1e-6)


@pytest.mark.parametrize(
    ("verdicts", "outcome"),
    [
        (["supported"] * 8, "removes the lean"),
        (["supported"] * 7 + ["unresolved"], "is not shown to meet every criterion"),
        (["supported", "unresolved", "contradicted"], "fails"),
        (["supported", "cannot check"], "can't be judged"),
    ],
)
def test_a_recipe_must_meet_every_criterion(verdicts, outcome):
    assert m4_recipe.outcome(verdicts) == outcome
