"""The learning rate and each term's weight, as functions of the fraction of training done."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from op1lean_core.conditions import Condition

WARMUP = 0.1


class Moment(NamedTuple):
    """Where the schedules stand at one step. `weights` has each term's, by name."""

    done: float
    learning: float
    weights: Mapping[str, float]


class Rates(NamedTuple):
    learning: float
    anchor: float
    anti: float


def smootherstep(t: float) -> float:
    """From 0 at t = 0 and before, to 1 at t = 1 and after."""
    t = min(max(t, 0), 1)
    return 10 * t**3 - 15 * t**4 + 6 * t**5


def moment_at(done: float, condition: Condition) -> Moment:
    height = done / WARMUP if done < WARMUP else (1 + math.cos(math.pi * (done - WARMUP) / (1 - WARMUP))) / 2
    peak, low = condition.learning_rate, condition.learning_rate / 100
    scale = condition.anchor_weight * (1 - 0.9 * smootherstep((done - 0.9) / 0.1))
    weights = {"anchor": scale * smootherstep(done / 0.1)}
    for name, (first, last) in {"anti": condition.anti, **condition.terms}.items():
        weights[name] = scale * (first + (last - first) * smootherstep(done / 0.9))
    return Moment(done, low + (peak - low) * height, weights)


def rates_at(done: float, condition: Condition) -> Rates:
    """The learning rate, and the weights of the two terms that every recipe has."""
    moment = moment_at(done, condition)
    return Rates(moment.learning, moment.weights["anchor"], moment.weights["anti"])
