"""The learning rate and the two anchoring weights, as functions of the fraction of training done."""

import math
from typing import NamedTuple

from op1lean_core.conditions import Condition

LOW_RATE, PEAK_RATE, WARMUP = 1e-4, 1e-2, 0.1


class Rates(NamedTuple):
    learning: float
    anchor: float
    anti: float


def _smootherstep(t: float) -> float:
    t = min(max(t, 0), 1)
    return 10 * t**3 - 15 * t**4 + 6 * t**5


def rates_at(done: float, condition: Condition) -> Rates:
    height = done / WARMUP if done < WARMUP else (1 + math.cos(math.pi * (done - WARMUP) / (1 - WARMUP))) / 2
    weight = condition.anchor_weight * (1 - 0.9 * _smootherstep((done - 0.9) / 0.1))
    first, last = condition.anti
    return Rates(
        learning=LOW_RATE + (PEAK_RATE - LOW_RATE) * height,
        anchor=weight * _smootherstep(done / 0.1),
        anti=weight * (first + (last - first) * _smootherstep(done / 0.9)),
    )
