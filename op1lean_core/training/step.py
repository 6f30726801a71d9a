"""One optimiser step: the loss, Adam, and the return to unit length."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from op1lean_core.anchor.pull import softmin_weights
from op1lean_core.conditions import Condition
from op1lean_core.grammar.vocabulary import OP1, PAD_TOKEN, SYNTAX_TOKENS, TOKEN_GROUPS
from op1lean_core.loss.schedules import Moment
from op1lean_core.loss.terms import BUILT_IN, Step, Term
from op1lean_core.loss.vetting import checked
from op1lean_core.model.backend.layouts import Long
from op1lean_core.model.ngpt import AXIS, Model, rescale
from op1lean_core.training.batches import Batch
from op1lean_core.training.engine import Engine, compiled

_CLEANED_ROWS = np.concatenate([TOKEN_GROUPS["non-red"], SYNTAX_TOKENS])


def _forward(model: Model, layout: Long, targets: Tensor, with_states: bool) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The part of a step whose shapes are fixed: the task term, α, and the states if a term may read them."""
    states = model.states(layout)
    task = cross_entropy(model.logits(states[-1]), targets.flatten(), ignore_index=PAD_TOKEN)
    return task, layout.unpack(torch.stack([h[AXIS] for h in states])), states if with_states else []


class Trainer:
    """A model under training, and its optimiser. `own` has the user's terms that the condition names."""

    def __init__(
        self, weights: dict[str, Tensor], condition: Condition, engine: Engine, own: Mapping[str, Term] | None = None
    ) -> None:
        self.condition, self.device, self.own = condition, engine.device, own or {}
        self.terms = {**BUILT_IN, **self.own}
        self.weights = {name: weight.to(self.device, copy=True).requires_grad_() for name, weight in weights.items()}
        self.model = Model(self.weights, condition.blocks, engine.products)
        self.forward = compiled(_forward) if engine.compiled else _forward
        self.adam = torch.optim.Adam(self.weights.values(), betas=(0.9, 0.95), eps=1e-8, fused=True)

    def step(self, batch: Batch, moment: Moment) -> tuple[dict[str, float], np.ndarray]:
        """Returns the task and each other term, unweighted, and op1's (slice, line) share of the pull."""
        inputs, targets, window, positions, pulled = (
            torch.as_tensor(array, device=self.device).contiguous()
            for array in (batch.inputs, batch.targets, batch.window, batch.positions, batch.pulled)
        )
        layout = Long(inputs, self.condition.newline_mask)
        loss, alpha, states = self.forward(self.model, layout, targets, bool(self.own))
        slices, labelled = [layout.unpack(h) for h in states], (window[:, None], positions)
        step = Step(alpha, inputs, pulled, dict(self.weights), self.condition, moment.done, slices, labelled)

        values = {"task": loss}
        for name, weight in moment.weights.items():
            values[name] = checked(name, self.terms[name](step))
            loss = loss + weight * values[name]

        self.adam.zero_grad()
        loss.backward()
        self.adam.param_groups[0]["lr"] = moment.learning
        self.adam.step()

        with torch.no_grad():
            if self.condition.clean_readout:
                self.weights["readout"][_CLEANED_ROWS, AXIS] = 0
            rescale(self.weights)
            share = softmin_weights(step.labelled(alpha), pulled, self.condition)[..., OP1]
            return {name: value.item() for name, value in values.items()}, share.cpu().numpy()
