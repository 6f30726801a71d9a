"""Measurements of a model, as NumPy arrays."""

import numpy as np
import torch

from op1lean_core.grammar.vocabulary import COLOR_TOKENS, TOKEN_GROUPS
from op1lean_core.model import AXIS, Model

TABLES = ("embedding", "readout")


@torch.no_grad()
def op1_alpha(model: Model) -> np.ndarray:
    """(slice, color) α at op1, which under causal attention depends on that token alone."""
    return torch.stack(model.states(torch.tensor(COLOR_TOKENS[:, None])))[:, AXIS, :, 0].double().numpy()


@torch.no_grad()
def group_e1(model: Model) -> np.ndarray:
    """(table, token group) mean e₁ of the rows."""
    e1 = torch.stack([model.weights["embedding"], model.readout])[..., AXIS].double().numpy()
    return np.stack([e1[:, tokens].mean(1) for tokens in TOKEN_GROUPS.values()], 1)
