"""The pull on a labelled line, and where it lands. α is a state's e₁ coordinate."""

import torch
from torch import Tensor

from op1lean_core.conditions import Condition


def _log_prior(alpha: Tensor, pulled: Tensor, condition: Condition) -> Tensor:
    """The log of each (..., role)'s weight in its line's mean, before the weights are scaled to sum to one."""
    bias = torch.from_numpy(condition.late_bias * condition.places).to(alpha)
    return torch.where(pulled, bias, -torch.inf)


def _scores(alpha: Tensor, pulled: Tensor, condition: Condition) -> Tensor:
    return (alpha - 1) / condition.tau + _log_prior(alpha, pulled, condition)


def softmin_weights(alpha: Tensor, pulled: Tensor, condition: Condition) -> Tensor:
    """How each line's pull budget of one is split over its (..., role). All zero where no role is pulled."""
    by_role = _scores(alpha, pulled, condition).movedim(-1, 0)  # A softmax along a short last axis is much slower.
    return by_role.softmax(0).movedim(0, -1).masked_fill(~pulled, 0)


def mellowmax(alpha: Tensor, pulled: Tensor, condition: Condition) -> Tensor:
    """The mellowmax of 1 − α over each line's pulled roles, averaged over slices and lines.

    `alpha` is (slice, line, role) and `pulled` is (line, role). A line with no pulled role adds 0 to the mean.
    """
    live = pulled.any(-1)
    log_sum = _scores(alpha[:, live], pulled[live], condition).logsumexp(-1)
    log_count = _log_prior(alpha, pulled[live], condition).logsumexp(-1)
    pooled = -condition.tau * (log_sum - log_count)
    return (pooled.sum(0) / max(len(alpha), 1)).sum() / max(len(pulled), 1)
