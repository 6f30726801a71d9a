"""The shortcuts of measuring: op1 is read from its token alone, and a cut line from the whole one."""

import math

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import erf, softmax

from op1lean_core.model.backend.layouts import Long, Short


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def naive_states(model, tokens, newline_mask):
    """(slice, position, feature) states, a token at a time, so that none can read a later one."""
    w = {name: weight.numpy() for name, weight in model.weights.items()}
    memory, states = [[] for _ in range(4)], []
    for position, token in enumerate(tokens):
        turn = np.exp(1j * position / 10_000 ** (np.arange(4) / 4))
        slices = [h := unit(w["embedding"][token])]
        for b in range(4):
            q, k, v = (w[f"{b}/qkv"] @ h).reshape(3, 8, 8)
            q, k = (unit((x[:, :4] + 1j * x[:, 4:]) * turn) for x in (q, k))
            memory[b].append((k, v))
            scores = [8 * math.sqrt(8) * w[f"{b}/s_qk"] * (q * key.conj()).real.sum(1) for key, _ in memory[b]]
            heads = sum(p[:, None] * value for p, (_, value) in zip(softmax(scores, 0), memory[b], strict=True))
            h = unit(h + (unit(w[f"{b}/out"] @ heads.ravel()) - h) / 4)
            up = 8 * w[f"{b}/s_u"] * (w[f"{b}/up"] @ h)
            h = unit(h + (unit(w[f"{b}/down"] @ (up * (1 + erf(up / math.sqrt(2))) / 2)) - h) / 4)
            slices.append(h)
        states.append(slices)
        if newline_mask and token == 1:
            memory = [[] for _ in range(4)]
    return np.swapaxes(states, 0, 1)


def states(model, tokens, newline_mask=False, shared=0):
    """(slice, position, feature) states of the last sequence, in the layout that its length gets."""
    short = tokens.shape[1] <= 6
    layout = Short(tokens, newline_mask, shared, torch.float64) if short else Long(tokens, newline_mask, torch.float64)
    return layout.unpack(torch.stack(list(model.states(layout))))[:, :, -1].mT.numpy()


@given(data=st.data())
def test_states_are_those_of_a_model_that_reads_a_token_at_a_time(models, sequences, data):
    model, tokens, masked = data.draw(models), data.draw(sequences), data.draw(st.booleans())
    # A neighbour with the same opening, which a short layout computes once for both.
    shared = data.draw(st.integers(0, tokens.shape[1] - 1))
    both = torch.cat([torch.cat([tokens[:, :shared], tokens[:, shared:] // 2], 1), tokens])
    assert_allclose(states(model, both, masked, shared), naive_states(model, tokens[0].tolist(), masked), atol=1e-9)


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
