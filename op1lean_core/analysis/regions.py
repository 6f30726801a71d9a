"""Where a value or an interval has to lie."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from op1lean_core.analysis.prose import number
from op1lean_core.errors import InputError


@dataclass(frozen=True)
class Region:
    """The values between two ends, which belong to it only if it is `closed`."""

    low: float = -math.inf
    high: float = math.inf
    closed: bool = False

    def __contains__(self, value: float) -> bool:
        return bool(self.low <= value <= self.high if self.closed else self.low < value < self.high)

    def miss(self, value: float) -> float:
        """How far outside it a value lies."""
        return max(self.low - value, value - self.high, 0)

    def supports(self, low: float, high: float) -> bool:
        return low in self and high in self

    def contradicts(self, low: float, high: float) -> bool:
        return high < self.low or low > self.high

    def __str__(self) -> str:
        low, high = (
            number(end) if isinstance(end, int) else f"{end:g}".replace("-", "−", end < 0)
            for end in (self.low, self.high)
        )
        if math.isinf(self.low) or math.isinf(self.high):
            return f"below {high}" if math.isinf(self.low) else f"above {low}"
        return f"within ±{high}" if self.low == -self.high else f"between {low} and {high}"


def between(low: float, high: float) -> Region:
    if not low < high:
        raise InputError(f"No value lies between {low} and {high}.")
    return Region(low, high)


def above(bar: float) -> Region:
    return Region(low=bar)


def below(bar: float) -> Region:
    return Region(high=bar)


def within(bar: float) -> Region:
    return between(-bar, bar)


@dataclass(frozen=True)
class Rule:
    """For an expectation that no one region states: two tests of an interval's ends, and the bar that they use."""

    text: str
    supports: Callable[[float, float], bool]
    contradicts: Callable[[float, float], bool]
    bar: float | None = None

    def __str__(self) -> str:
        return self.text
