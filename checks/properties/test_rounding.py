"""Exposure and held-out accuracy are expectations over stochastic rounding."""

from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from op1lean_core.grammar.ops import OPS, answer_distribution, raw_levels

colors = st.integers(0, 215)


@settings(max_examples=200)
@given(st.sampled_from(OPS), colors, colors)
def test_an_answer_distribution_sums_to_one_and_has_the_raw_answer_as_its_mean(op, op1, op2):
    raw = raw_levels()[OPS.index(op), op1, op2]
    answers, chances = answer_distribution(raw)
    levels = [(color // 36, color // 6 % 6, color % 6) for color in answers]
    assert (chances >= 0).all()
    assert_allclose(chances.sum(), 1, atol=1e-12)
    assert_allclose(chances @ levels, raw, atol=1e-9)
