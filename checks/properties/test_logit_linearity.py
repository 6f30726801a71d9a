"""E4 takes the axis out of the logits by subtraction. That is sound only if they are linear in the state."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from op1lean_core.model.backend.layouts import Long
from op1lean_core.reading.reading import syntax_odds


def last_slice(data, models, sequences):
    model = data.draw(models)
    return model, model.states(Long(data.draw(sequences), False))[-1]


@given(data=st.data())
def test_logits_are_the_gain_times_the_state_dotted_with_each_readout_row(models, sequences, data):
    model, h = last_slice(data, models, sequences)
    table = model.weights["readout" if "readout" in model.weights else "embedding"].numpy()
    gain = 8 * model.weights["s_z"].item()
    expected = [[gain * np.dot(state, row) for row in table] for state in h.T.numpy()]
    assert_allclose(model.logits(h), expected, atol=1e-9)


@given(data=st.data())
def test_logits_are_the_sum_of_what_each_coordinate_gives_alone(models, sequences, data):
    model, h = last_slice(data, models, sequences)
    alone = [model.logits(h * only[:, None]) for only in torch.eye(len(h))]
    assert_allclose(model.logits(h), sum(alone), atol=1e-9)


@given(data=st.data())
def test_subtracting_the_axis_term_equals_zeroing_the_coordinate(models, sequences, data):
    model, h = last_slice(data, models, sequences)
    zeroed = h.clone()
    zeroed[0] = 0
    logits = np.stack([model.logits(h), model.logits(zeroed)])
    whole, rest = logsumexp(logits[..., [1, 2, *range(219, 230)]], -1) - logsumexp(logits[..., 3:219], -1)
    assert_allclose(syntax_odds(model, h), [whole, whole - rest], atol=1e-9)
