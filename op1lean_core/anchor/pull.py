"""The two anchoring terms of the loss, and where the pull lands. α is a state's e₁ coordinate."""

import torch
from torch import Tensor


def _scores(alpha: Tensor, pulled: Tensor, tau: float) -> Tensor:
    return ((alpha - 1) / tau).masked_fill(~pulled, -torch.inf)


def softmin_weights(alpha: Tensor, pulled: Tensor, tau: float) -> Tensor:
    """How each line's pull budget of one is split over its (..., role). All zero where no role is pulled."""
    return _scores(alpha, pulled, tau).softmax(-1).masked_fill(~pulled, 0)


def anchor_term(alpha: Tensor, pulled: Tensor, tau: float) -> Tensor:
    """The mellowmax of 1 − α over each line's pulled roles, averaged over slices and lines.

    `alpha` is (slice, line, role) and `pulled` is (line, role). A line with no pulled role adds 0 to the mean.
    """
    live = pulled.any(-1)
    log_count = pulled[live].sum(-1).to(alpha.dtype).log()
    mellowmax = -tau * (_scores(alpha[:, live], pulled[live], tau).logsumexp(-1) - log_count)
    return mellowmax.mean(0).sum() / max(len(pulled), 1)


def anti_term(alpha: Tensor, visible: Tensor) -> Tensor:
    """The mean of α² over slices and visible positions. `alpha` is (slice, *visible.shape)."""
    return (alpha.square().mean(0) * visible).sum() / visible.sum()
