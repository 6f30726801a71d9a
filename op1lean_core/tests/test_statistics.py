"""The statistics against plain calculations."""

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

from op1lean_core import measure
from op1lean_core.anchor.windows import Cropping
from op1lean_core.conditions import bundled_conditions
from op1lean_core.grammar.colors import NAMES
from op1lean_core.grammar.ops import OPS, raw_levels
from op1lean_core.grammar.probes import probe_lines
from op1lean_core.model.ngpt import Model
from op1lean_core.observations import e6_colors
from op1lean_core.observations.followups import f2_order, f3_real_pull, f4_no_shortcuts, f5_cost
from op1lean_core.tests.helpers import bundled_run


@pytest.fixture(scope="module")
def model():
    return bundled_run("handover-s0").model()


def test_log_odds_and_the_axis_contribution(model):
    lines = probe_lines("mix")[::12]
    h = model.states(torch.tensor(lines))[-1].permute(1, 2, 0).numpy()

    def odds(first):
        logits = model.s_z.item() * h[..., first:] @ model.readout.numpy()[:, first:].T
        return logsumexp(logits[..., [1, 2, *range(219, 230)]], -1) - logsumexp(logits[..., 3:219], -1)

    _, log_odds, contribution = measure.read_lines(model, lines)
    assert log_odds == pytest.approx(odds(0), abs=1e-3)
    assert contribution == pytest.approx(odds(0) - odds(1), abs=1e-3)


@pytest.mark.parametrize("op", ["screen", "hsvmix"])
def test_exact_match_is_the_chance_that_two_samples_agree(model, op):
    lines = probe_lines(op)[::300]
    p = model.logits(model.states(torch.tensor(lines))[-1])[:, 3].softmax(-1).numpy()
    expected = []
    for line, chances in zip(lines, p, strict=True):
        raw = raw_levels()[OPS.index(op), line[0] - 3, line[2] - 3]
        red, green, blue = np.clip(1 - abs(np.arange(6) - raw[:, None]), 0, 1)
        expected.append(chances[3:219] @ np.einsum("r,g,b->rgb", red, green, blue).ravel())
    assert measure.exact_match(model, lines) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["handover", "handover-slot", "no-answer", "skip-cut"])
def test_shares_follow_a_conditions_own_span_and_crop_rule(name):
    condition, alpha = bundled_conditions()[name].condition, np.array([0.5, 0.1, 0.4, 0, 0.7, 0.6])
    pull = counted = 0
    for (first, last), frequency in Cropping().run_frequencies().items():
        roles = [role for role in range(first, last + 1) if condition.span_mask[role]]
        counted += frequency * bool(roles)
        if first == 0 and not (name == "skip-cut" and last < 4):
            pull += frequency * softmax(alpha[roles] / 0.1)[0]
    whole = softmax(alpha[condition.span_mask] / 0.1)[0]
    assert measure.op1_shares(alpha, condition) == pytest.approx([whole, pull / counted])


def test_the_rise_and_its_correlation(three):
    rows = e6_colors.non_red.grid(three).rows
    lean = {name: e6_colors.colors.mean(three, name, NAMES[0]) for name in three.conditions}
    assert rows[0]["rise"] == pytest.approx(lean["handover"] - lean["handover-slot"])
    for found in e6_colors.correlations.grid(three).rows:
        x, y = ([row[found[side]] for row in rows] for side in ("predictor", "of"))
        assert found["r"] == pytest.approx(np.corrcoef(x, y)[0, 1])


@pytest.mark.parametrize(
    ("curve", "step"), [([0, 1, 3, 4], 75), ([0, -1, -3, -4], 75), ([0, 4, 0, 4], 25), ([3, 0, 0, 4], 0)]
)
def test_half_way_is_the_first_crossing(curve, step):
    assert f2_order.half_way(np.arange(4) * 50, np.array(curve)) == step


def test_the_real_pull_is_pooled_over_seeds(three):
    traces = [run.trace for run in three.conditions["handover"]]
    lines, pull = sum(t["lines"][:, :, 0].sum() for t in traces), sum(t["pull"][:, :, 0, 4].sum() for t in traces)
    row = f3_real_pull.pull.grid(three).find("handover", "all", 4)
    assert (row["lines"], row["in training"]) == pytest.approx((lines, pull / lines), rel=1e-5)


def test_lines_before_matter_unless_the_newline_masks_them(model):
    lines = probe_lines("difference")[::200]
    alone = measure.alpha(model, lines)
    assert abs(f4_no_shortcuts.alpha_after_others(model, lines) - alone).max() > 0.01
    assert f4_no_shortcuts.alpha_after_others(Model(model.weights, True), lines) == pytest.approx(alone, abs=1e-3)


def test_packed_windows_weigh_every_color_alike():
    assert np.bincount(f4_no_shortcuts.packed_windows()[:, 6::6].ravel() - 3).tolist() == [5] * 216


def test_the_intervention_clears_op1_at_every_slice_and_later_roles_feel_it(model):
    tokens = torch.tensor(probe_lines("mix")[::200])
    intact, edited = torch.stack(model.states(tokens)), torch.stack(model.states(tokens, f5_cost.project_out))
    assert (edited[:, 0, :, 0] == 0).all()
    assert edited.norm(dim=1).numpy() == pytest.approx(1, abs=1e-5)
    assert edited[0, ..., 1:].equal(intact[0, ..., 1:])
    assert not edited[-1, ..., 3].allclose(intact[-1, ..., 3], atol=1e-3)
