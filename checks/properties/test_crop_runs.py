"""E7 weighs each way of cutting a line by how often a training window cuts it so."""

from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from op1lean_core import ROLES, Condition
from op1lean_core.anchor.crops import pulled_roles
from op1lean_core.anchor.windows import Cropping


@st.composite
def croppings(draw):
    length = draw(st.integers(2, 70))
    chance = draw(st.integers(0, 100)) / 100
    return Cropping(length, chance, max_pad=draw(st.integers(1, length - 1)), line=draw(st.integers(1, 9)))


def enumerated(cropping):
    """Walk through every window, token by token."""
    visits = Counter()
    for offset in range(cropping.line):
        for pad in range(cropping.max_pad + 1):
            chance = cropping.pad_chance / cropping.max_pad if pad else 1 - cropping.pad_chance
            for _, tokens in groupby(range(offset + pad, offset + cropping.length), lambda t: t // cropping.line):
                roles = [token % cropping.line for token in tokens]
                visits[roles[0], roles[-1]] += chance
    return {run: count / visits.total() for run, count in visits.items() if count}


@given(croppings())
@example(Cropping())
def test_frequencies_sum_to_one_and_equal_an_enumeration(cropping):
    frequencies = cropping.run_frequencies()
    assert sum(frequencies.values()) == pytest.approx(1, abs=1e-12)
    assert frequencies == pytest.approx(enumerated(cropping), abs=1e-12)


@given(croppings(), st.integers(0, 2**32))
@example(Cropping(), 100)
def test_the_trainers_sampler_produces_them(cropping, seed):
    count, size = 3000, cropping.line
    _, _, visible = cropping.draw(np.random.default_rng(seed), 1_000_000, count).lines()
    seen, first, last = visible.any(-1), visible.argmax(-1), size - 1 - visible[..., ::-1].argmax(-1)
    frequencies = cropping.run_frequencies()
    assert {divmod(code, size) for code in np.unique((first * size + last)[seen])} <= set(frequencies)
    for (start, end), frequency in frequencies.items():
        # Windows are independent, and lines within one are not, so the error is taken over windows.
        excess = (seen & (first == start) & (last == end)).sum(1) - frequency * seen.sum(1)
        assert abs(excess.sum()) <= 6 * excess.std() * count**0.5 + 12, f"roles {start} to {end}"


@given(croppings(), st.integers(0, 2**32))
def test_a_role_is_visible_just_where_the_window_holds_its_token(cropping, seed):
    windows = cropping.draw(np.random.default_rng(seed), 500, 8)
    inputs, _ = windows.tokens(np.arange(1, 501))
    for tokens, numbers, positions, visible in zip(inputs, *windows.lines(), strict=True):
        expected = 1 + numbers[:, None] * cropping.line + np.arange(cropping.line)
        assert tokens[positions[visible]].tolist() == expected[visible].tolist() == tokens[tokens > 0].tolist()


POLICIES = {
    "all": lambda first, last, evidence: True,
    "whole": lambda first, last, evidence: (first, last) == (0, 5),
    "cut-only": lambda first, last, evidence: (first, last) != (0, 5),
    "with-start": lambda first, last, evidence: first == 0,
    "with-evidence": lambda first, last, evidence: first <= evidence <= last,
}


conditions = st.builds(
    Condition,
    name=st.just("x"),
    crops=st.sampled_from(list(POLICIES)),
    skip_cut=st.booleans(),
    span=st.just(ROLES) | st.lists(st.sampled_from(ROLES), min_size=1).map(tuple),
    order=st.permutations(ROLES[:3]).map(lambda prompt: (*prompt, *ROLES[3:])),
)


@given(conditions, st.sampled_from(ROLES), st.integers(0, 2**32))
def test_each_policy_pulls_as_often_as_the_runs_that_it_allows(condition, evidence, seed):
    count = 1000
    expected = sum(
        frequency
        for (first, last), frequency in Cropping().run_frequencies().items()
        if POLICIES[condition.crops](first, last, condition.order.index(evidence))
        and (last >= 4 or not condition.skip_cut)
        and set(condition.order[first : last + 1]) & set(condition.span)
    )
    visible = Cropping().draw(np.random.default_rng(seed), 1_000_000, count).lines()[2]
    pulled, _ = pulled_roles(visible[..., condition.places], np.array(ROLES) == evidence, condition)
    excess = pulled.any(-1).sum(1) - expected * visible.any(-1).sum(1)
    assert abs(excess.sum()) <= 6 * excess.std() * count**0.5 + 1e-6
