"""Each labelled line has a pull of one, which the trainer's softmin splits over its pulled roles."""

import math

import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from op1lean_core import ROLES, Condition
from op1lean_core.anchor.pull import mellowmax, softmin_weights

alphas = st.lists(st.floats(-1, 1), min_size=6, max_size=6)
masks = st.lists(st.booleans(), min_size=6, max_size=6)
spans = masks.filter(any)
pools = st.builds(
    Condition,
    name=st.just("x"),
    tau=st.floats(-6, 6).map(lambda power: 10**power),
    late_bias=st.just(0.0) | st.floats(-5, 5),
    order=st.permutations(ROLES[:3]).map(lambda prompt: (*prompt, *ROLES[3:])),
)


def weights(alpha, span, pool):
    return softmin_weights(torch.tensor(alpha, dtype=torch.float64), torch.tensor(span), pool).numpy()


def naive_weights(alpha, span, pool):
    best = max((a for a, pulled in zip(alpha, span, strict=True) if pulled), default=0)
    raw = [
        math.exp((a - best) / pool.tau + pool.late_bias * pool.order.index(role)) if pulled else 0
        for role, a, pulled in zip(ROLES, alpha, span, strict=True)
    ]
    return [value and value / sum(raw) for value in raw]


@given(alphas, spans, pools)
def test_weights_are_a_budget_of_one_over_the_span_whatever_the_bias(alpha, span, pool):
    got = weights(alpha, span, pool)
    assert (got >= 0).all()
    assert_allclose(got[span].sum(), 1, atol=1e-12)
    assert_allclose(got, naive_weights(alpha, span, pool), atol=1e-8)


@given(alphas, spans, pools, st.floats(-2, 2))
def test_weights_ignore_a_shift(alpha, span, pool, shift):
    assert_allclose(weights([a + shift for a in alpha], span, pool), naive_weights(alpha, span, pool), atol=1e-8)


@given(st.lists(st.integers(-100, 100), min_size=6, max_size=6), spans)
def test_a_cold_softmin_picks_the_best_aligned_roles(hundredths, span):
    best = max(a for a, pulled in zip(hundredths, span, strict=True) if pulled)
    winners = [pulled and a == best for a, pulled in zip(hundredths, span, strict=True)]
    got = weights([a / 100 for a in hundredths], span, Condition(name="x", tau=1e-5))
    assert_allclose(got, [w / sum(winners) for w in winners], atol=1e-12)


@given(alphas, spans)
def test_a_hot_softmin_is_even_over_the_span(alpha, span):
    got = weights(alpha, span, Condition(name="x", tau=1e10))
    assert_allclose(got, [pulled / sum(span) for pulled in span], atol=1e-9)


@given(st.lists(st.tuples(alphas, alphas, masks), min_size=1, max_size=4), pools)
def test_weights_are_the_gradient_of_the_term_that_trains(lines, pool):
    *slices, pulled = zip(*lines, strict=True)
    distance = (1 - torch.tensor(slices, dtype=torch.float64)).requires_grad_()
    mellowmax(1 - distance, torch.tensor(pulled), pool).backward()
    gradient = distance.grad * len(slices) * len(lines)
    expected = [[naive_weights(*line, pool) for line in zip(at, pulled, strict=True)] for at in slices]
    assert_allclose(gradient, expected, atol=1e-8)
    assert_allclose(gradient, weights(slices, pulled, pool), atol=1e-8)
