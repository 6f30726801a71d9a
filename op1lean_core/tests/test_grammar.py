import colorsys

import numpy as np
import pytest

from op1lean_core.anchor.labeller import LABEL_CHANCE, exposure
from op1lean_core.anchor.windows import Cropping
from op1lean_core.grammar.colors import COLOR_NAMES, NON_RED, RED, REDNESS, RGB
from op1lean_core.grammar.corpus import TRAINING_TOKENS, corpus, held_out
from op1lean_core.grammar.ops import OPS, raw_levels
from op1lean_core.grammar.probes import held_out_pairs, line_groups, probe_lines
from op1lean_core.grammar.vocabulary import ANSWER, OP2, WORDS, colors_of


def test_seven_colors_are_red_and_115_are_not():
    assert (RED.sum(), NON_RED.sum()) == (7, 115)
    assert np.isin(REDNESS, [0.2, 0.8]).sum() == 14
    assert COLOR_NAMES[REDNESS.argmax()] == "cf00"


def test_the_vocabulary_is_in_sorted_order():
    assert ("", "\n", "=", *COLOR_NAMES, *sorted(OPS)) == WORDS


def test_each_op_has_its_pinned_mean():
    pins = [7.5, 11.25, 3.75, 10.416667, 4.583333, 5.833333, 7.5, 7.488426, 7.459491, 7.451132, 7.476852]
    assert 3 * raw_levels().mean((1, 2, 3)) == pytest.approx(pins, abs=5e-7)


@pytest.mark.parametrize(("component", "op"), list(enumerate(["hue-hsv", "sat-hsv", "value-hsv"])))
def test_the_hsv_ops_agree_with_colorsys(component, op):
    for a, b in np.random.default_rng(0).integers(216, size=(300, 2)):
        hsv = list(colorsys.rgb_to_hsv(*RGB[a]))
        hsv[component] = colorsys.rgb_to_hsv(*RGB[b])[component]
        assert raw_levels()[OPS.index(op), a, b] / 5 == pytest.approx(colorsys.hsv_to_rgb(*hsv), abs=1e-9)


def test_the_corpus_is_the_pinned_one():
    first = [" ".join(WORDS[token] for token in line[:5]) for line in corpus()[:3]]
    assert first == ["cc60 sat-hsv c99c = cc99", "cc00 hsvmix c099 = cc00", "c69f difference c309 = c396"]
    assert corpus().sum() == 167_090_163
    assert TRAINING_TOKENS == 1_620_000


def test_accuracy_is_scored_on_distinct_held_out_pairs():
    op, op1, op2 = held_out_pairs()
    assert (np.triu(held_out()).sum((1, 2)) == 4687).all()
    assert held_out()[op, op1, op2].all()
    assert (op == np.arange(11).repeat(256)).all()
    assert len(set(zip(op, np.minimum(op1, op2), np.maximum(op1, op2), strict=True))) == 11 * 256


def test_the_probe_lines_are_the_pinned_ones():
    assert [WORDS[token] for token in probe_lines("screen")[:5, OP2]] == ["c063", "c666", "c336", "cf66", "c09c"]
    sums = {op: probe_lines(op)[:, ANSWER].sum() for op in OPS[7:]}
    assert sums == {"hsvmix": 635_122, "hue-hsv": 650_993, "sat-hsv": 645_687, "value-hsv": 637_223}
    counts = {op: [mask.sum() for mask in line_groups(probe_lines(op)).values()] for op in OPS}
    assert (counts["difference"], counts["hue-hsv"], counts["mix"][0]) == ([11, 1126], [19, 1463], 0)


@pytest.mark.parametrize(("slots", "pin"), [(3, 0.0016078), (2, 0.0011837)])
def test_training_lines_are_labelled_at_the_pinned_rate(slots, pin):
    chances = LABEL_CHANCE[colors_of(corpus()[: TRAINING_TOKENS // 6])[:slots]]
    assert (1 - (1 - chances).prod(0)).mean() == pytest.approx(pin, abs=5e-8)


def test_answer_exposure_has_its_pinned_range():
    answer = exposure()["answer"].mean(0)[NON_RED]
    assert [answer.min(), answer.mean(), answer.max()] == pytest.approx([5.0785e-6, 1.8944e-4, 1.8688e-3], rel=5e-5)


def test_crop_runs_have_their_pinned_frequencies():
    runs = Cropping().run_frequencies()
    assert runs.pop((0, 5)) == pytest.approx(0.852833, abs=5e-7)
    assert list(runs.values()) == pytest.approx([0.014717] * 10, abs=5e-7)
    assert sum(share for (_, last), share in runs.items() if last < ANSWER) == pytest.approx(0.058867, abs=5e-7)
