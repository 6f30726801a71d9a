"""One optimiser step: the loss, Adam, and the return to unit length."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from op1lean_core.anchor.pull import anchor_term, anti_term, softmin_weights
from op1lean_core.conditions import Condition
from op1lean_core.grammar.vocabulary import OP1, PAD_TOKEN, SYNTAX_TOKENS, TOKEN_GROUPS
from op1lean_core.model.layouts import Long
from op1lean_core.model.ngpt import AXIS, Model, unit
from op1lean_core.training.batches import Batch
from op1lean_core.training.engine import Engine, compiled
from op1lean_core.training.schedules import Rates

_CLEANED_ROWS = np.concatenate([TOKEN_GROUPS["non-red"], SYNTAX_TOKENS])


def _forward(model: Model, layout: Long, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The task term and (slice, window, position) α: the part of the loss whose shapes are fixed."""
    states = list(model.states(layout))
    task = cross_entropy(model.logits(states[-1]), targets.flatten(), ignore_index=PAD_TOKEN)
    return task, layout.unpack(torch.stack([h[AXIS] for h in states]))


def rescale(weights: dict[str, Tensor]) -> None:
    """Scale each matrix, in place, to unit length along the side that faces the state."""
    for name, weight in weights.items():
        if weight.ndim == 2:
            weight.copy_(unit(weight, 0 if name.endswith(("/out", "/down")) else 1))


class Trainer:
    """A model under training, and its optimiser."""

    def __init__(self, weights: dict[str, Tensor], condition: Condition, engine: Engine) -> None:
        self.condition, self.device = condition, engine.device
        self.weights = {name: weight.to(self.device, copy=True).requires_grad_() for name, weight in weights.items()}
        self.model = Model(self.weights, engine.products)
        self.forward = compiled(_forward) if engine.compiled else _forward
        self.adam = torch.optim.Adam(self.weights.values(), betas=(0.9, 0.95), eps=1e-8, fused=True)

    def step(self, batch: Batch, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
        """Returns the unweighted task, anchor and anti terms, and op1's (slice, line) share of the pull."""
        inputs, targets, window, positions, pulled = (
            torch.as_tensor(array, device=self.device).contiguous()
            for array in (batch.inputs, batch.targets, batch.window, batch.positions, batch.pulled)
        )
        task, alpha = self.forward(self.model, Long(inputs, self.condition.newline_mask), targets)
        labelled = alpha[:, window[:, None], positions]
        anchor = anchor_term(labelled, pulled, self.condition)
        anti = anti_term(alpha, inputs != PAD_TOKEN)

        self.adam.zero_grad()
        (task + rates.anchor * anchor + rates.anti * anti).backward()
        self.adam.param_groups[0]["lr"] = rates.learning
        self.adam.step()

        with torch.no_grad():
            if self.condition.clean_readout:
                self.weights["readout"][_CLEANED_ROWS, AXIS] = 0
            rescale(self.weights)
            share = softmin_weights(labelled, pulled, self.condition)[..., OP1]
            return torch.stack([task, anchor, anti]).cpu().numpy(), share.cpu().numpy()
