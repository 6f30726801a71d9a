"""The model as anyone would first write it in torch: the yardstick for our back end."""

import torch
from torch.nn.functional import cross_entropy, gelu, normalize, scaled_dot_product_attention


def rotated(x):
    angles = torch.arange(x.shape[-2])[:, None] / 10_000 ** (torch.arange(4) / 4)
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def unit(x):
    return normalize(x, dim=-1)


def states(w, tokens, blocks=4):
    found = [h := unit(w["embedding"][tokens])]
    for b in range(blocks):
        q, k, v = (h @ w[f"{b}/qkv"].T).unflatten(-1, (3, 8, 8)).permute(2, 0, 3, 1, 4)
        q = 8 * 8**0.5 * w[f"{b}/s_qk"] * unit(rotated(q))
        heads = scaled_dot_product_attention(q, unit(rotated(k)), v, is_causal=True, scale=1)
        h = unit(h + (unit(heads.transpose(1, 2).flatten(2) @ w[f"{b}/out"].T) - h) / blocks)
        neurons = gelu(8 * w[f"{b}/s_u"] * (h @ w[f"{b}/up"].T))
        found.append(h := unit(h + (unit(neurons @ w[f"{b}/down"].T) - h) / blocks))
    return torch.stack(found)


def loss(w, batch):
    """The task and the anti term. The anchor reads a line or two, and costs next to nothing."""
    found = states(w, torch.tensor(batch.inputs))
    logits = 8 * w["s_z"] * found[-1] @ w["readout"].T
    task = cross_entropy(logits.flatten(0, 1), torch.tensor(batch.targets).flatten(), ignore_index=0)
    return task + 0.1 * found[..., 0].square().mean()
