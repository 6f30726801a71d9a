"""The shortcuts of measuring: op1 is read from its token alone, and a cut line from the whole one."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from op1lean_core.model.backend.layouts import Long, Short


def states(model, tokens, newline_mask=False, shared=0):
    """(slice, position, feature) states of the last sequence, in the layout that its length gets."""
    short = tokens.shape[1] <= 6
    layout = Short(tokens, newline_mask, shared, torch.float64) if short else Long(tokens, newline_mask, torch.float64)
    return layout.unpack(torch.stack(model.states(layout)))[:, :, -1].mT.numpy()


@given(data=st.data())
def test_states_are_those_of_a_model_that_reads_a_token_at_a_time(models, sequences, plain, data):
    model, tokens, masked = data.draw(models), data.draw(sequences), data.draw(st.booleans())
    # A neighbour with the same opening, which a short layout computes once for both.
    shared = data.draw(st.integers(0, tokens.shape[1] - 1))
    both = torch.cat([torch.cat([tokens[:, :shared], tokens[:, shared:] // 2], 1), tokens])
    expected = plain({name: weight.numpy() for name, weight in model.weights.items()}, tokens[0].tolist(), masked)
    assert_allclose(states(model, both, masked, shared), expected["states"], atol=1e-9)


@given(data=st.data())
def test_the_first_state_depends_on_its_token_alone(models, sequences, data):
    model, tokens = data.draw(models), data.draw(sequences)
    assert_allclose(states(model, tokens)[:, :1], states(model, tokens[:, :1]), atol=1e-9)


@given(data=st.data())
def test_a_prefixs_states_are_the_whole_sequences_own(models, sequences, data):
    model, prefix, rest = data.draw(models), data.draw(sequences), data.draw(sequences)
    whole = states(model, torch.cat([prefix, rest], 1))
    assert_allclose(whole[:, : prefix.shape[1]], states(model, prefix), atol=1e-9)


@given(data=st.data())
def test_states_have_unit_length(models, sequences, data):
    assert_allclose(np.linalg.norm(states(data.draw(models), data.draw(sequences)), axis=-1), 1, atol=1e-9)
