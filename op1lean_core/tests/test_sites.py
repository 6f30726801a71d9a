"""What a reading shows inside a block, with or without an edit there, is what a plain model computes."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from checks.properties.plain import READERS, plain_model
from op1lean_core import LINE, ROLES, edit_at, probe_lines
from op1lean_core.tests.helpers import bundled_run

SITES = ("heads", "attention_out", "mid", "neurons", "mlp_out")
STORED = st.sampled_from(["handover-s0", "handover-tied-s0", "postfix-s0", "newline-mask-s0"]).map(bundled_run)


def nudged(value, number, position):
    """An edit that depends on the block, the position and each feature's place."""
    return 0.8 * value + 0.02 * np.cos(np.arange(value.size).reshape(value.shape) + number + 2 * position)


def nudge_all(values, number):
    return np.array([[nudged(value, number, position) for position, value in enumerate(line)] for line in values])


@pytest.mark.parametrize("edited", ["nothing", "states", *SITES])
@settings(max_examples=15)
@given(data=st.data())
def test_each_site_is_the_plain_models_under_an_edit_of(edited, data):
    reader, length = data.draw(READERS | STORED), data.draw(st.sampled_from([2 * LINE, LINE]))
    words = st.lists(st.integers(2, 229) | st.just(1), min_size=length, max_size=length)
    lines = np.array(data.draw(st.lists(words, min_size=2, max_size=2)))
    roles = data.draw(st.lists(st.integers(0, length - 1), min_size=1, max_size=3) | st.none())
    edits = {"nothing": [], "states": [nudge_all]}.get(edited) or []
    edits += [edit_at(edited, nudge_all)] if edited in SITES else []
    reading, order = reader.read_roles(lines, edits, roles), reader.condition.order

    def edit(site, number, position, value):
        return nudged(value, number, position) if site == edited else value

    by_role = range(length) if roles is None else roles
    positions = [role - role % LINE + order.index(ROLES[role % LINE]) for role in by_role]
    for number, line in enumerate(lines):
        laid_out = [part[ROLES.index(role)] for part in line.reshape(-1, LINE) for role in order]
        expected = plain_model(reader.weights, laid_out, reader.condition.newline_mask, edit)
        for site, got in {"states": reading.states, **{site: reading[site] for site in SITES}}.items():
            assert_allclose(got[:, number], expected[site][:, positions], atol=2e-3, err_msg=site)


@settings(max_examples=40)
@given(data=st.data())
def test_edits_may_tell_apart_lines_that_open_alike(data):
    """Each of several edits, at any sites, nudges all the lines alike, or one line alone, or none, at each block."""
    reader, lines = bundled_run("handover-s0"), probe_lines("mix")[20:29]
    whom = st.lists(st.sampled_from([(), (), (4,), range(9), range(9)]), min_size=5, max_size=5)
    plans = data.draw(st.lists(st.tuples(st.sampled_from(["states", *SITES]), whom), min_size=1, max_size=3))

    def nudge_some(nudged_lines, values, number):
        chosen = list(nudged_lines[number])
        values[chosen] = nudge_all(values, number)[chosen]
        return values

    functions = [(site, partial(nudge_some, nudged_lines)) for site, nudged_lines in plans]
    reading = reader.read(lines, [each if site == "states" else edit_at(site, each) for site, each in functions])

    def edit(line, site, number, position, value):
        for at, nudged_lines in plans:
            if at == site and line in nudged_lines[number]:
                value = nudged(value, number, position)
        return value

    for line in 3, 4:
        expected = plain_model(reader.weights, lines[line].tolist(), False, partial(edit, line))
        states = expected["states"]
        assert_allclose(reading.alpha[:, line], states[..., 0] / np.linalg.norm(states, axis=-1), atol=2e-3)
        logits = 8 * reader.weights["s_z"] * states[-1] @ reader.weights["readout"].T
        assert_allclose(reading.logits[line], logits, atol=2e-2)
        for site, got in {"states": reading.states, **{site: reading[site] for site in SITES}}.items():
            assert_allclose(got[:, line], expected[site], atol=2e-3, err_msg=site)
