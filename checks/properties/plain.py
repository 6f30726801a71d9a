"""A model with nothing clever in it, which the fast one is held to; and random weights to try both on."""

from collections import defaultdict

import numpy as np
from hypothesis import strategies as st
from scipy.special import erf, softmax

from op1lean_core import ROLES, Condition, Reader
from op1lean_core.model.ngpt import weight_shapes


def generated(seed, tied, blocks, masked, order):
    condition = Condition(name="x", readout="tied" if tied else "own", blocks=blocks, newline_mask=masked, order=order)
    rng, shapes = np.random.default_rng(seed), weight_shapes(tied, blocks).items()
    return Reader({name: rng.standard_normal(shape, "f4") / shape[-1] ** 0.5 for name, shape in shapes}, condition)


ORDERS = st.permutations(ROLES[:3]).map(lambda prompt: (*prompt, *ROLES[3:]))
READERS = st.builds(generated, st.integers(0, 2**32), st.booleans(), st.integers(1, 6), st.booleans(), ORDERS)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def plain_model(weights, tokens, newline_mask, edit=lambda site, number, position, value: value):
    """By site, (block or slice, position, ...) values. It reads a token at a time, so none can see a later one."""
    w, blocks = (
        {name: weight.astype(float) for name, weight in weights.items()},
        sum("/qkv" in name for name in weights),
    )
    memory, found = [[] for _ in range(blocks)], defaultdict(lambda: defaultdict(list))

    def at(site, number, value):
        found[site][number].append(edit(site, number, position, value))
        return found[site][number][-1]

    for position, token in enumerate(tokens):
        turn = np.exp(1j * position / 10_000 ** (np.arange(4) / 4))
        h = at("states", 0, unit(w["embedding"][token]))
        for b in range(blocks):
            q, k, v = (w[f"{b}/qkv"] @ h).reshape(3, 8, 8)
            q, k = (unit((x[:, :4] + 1j * x[:, 4:]) * turn) for x in (q, k))
            memory[b].append((k, v))
            keys, values = map(np.array, zip(*memory[b], strict=True))
            attention = softmax(8 * 8**0.5 * w[f"{b}/s_qk"] * (q * keys.conj()).real.sum(-1), 0)
            heads = at("heads", b, (attention[..., None] * values).sum(0))
            attention_out = at("attention_out", b, w[f"{b}/out"] @ heads.ravel())
            mid = at("mid", b, unit(h + (unit(attention_out) - h) / blocks))
            up = 8 * w[f"{b}/s_u"] * (w[f"{b}/up"] @ mid)
            neurons = at("neurons", b, up * (1 + erf(up / 2**0.5)) / 2)
            mlp_out = at("mlp_out", b, w[f"{b}/down"] @ neurons)
            h = at("states", b + 1, unit(mid + (unit(mlp_out) - mid) / blocks))
        if newline_mask and token == 1:
            memory = [[] for _ in range(blocks)]
    return {site: np.array(list(by_number.values())) for site, by_number in found.items()}
