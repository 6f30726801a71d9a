"""From a 95% interval to a verdict on what the report expects of an arm. docs/claims.md tabulates the rules."""

from collections.abc import Callable

from op1lean_core.observations.seeds import interval
from op1lean_core.observations.verdicts import CONTRADICTED, MIN_SEEDS, SUPPORTED, UNRESOLVED

MOST_SEEDS = 1000

Rule = Callable[[float, float, float], tuple[bool, bool]]
"""From an interval's two ends and a bar, to whether it supports an expectation and whether it contradicts it."""


def falls(low: float, high: float, bar: float) -> tuple[bool, bool]:
    return high < 0, low > -bar and high >= 0


def below(low: float, high: float, bar: float) -> tuple[bool, bool]:
    return high < bar, low > bar


def unmoved(low: float, high: float, bar: float) -> tuple[bool, bool]:
    return -bar < low and high < bar, low > bar or high < -bar


def undoes(low: float, high: float, bar: float) -> tuple[bool, bool]:
    return high < 0 and low <= -bar, low > -bar / 2


def moves(low: float, high: float, bar: float) -> tuple[bool, bool]:
    return low > 0 or high < 0, -bar < low and high < bar


def decide(rule: Rule, bar: float, mean: float, sd: float, n: int) -> str:
    if n < MIN_SEEDS:
        return UNRESOLVED
    supported, contradicted = rule(*interval(mean, sd, n), bar)
    return SUPPORTED if supported else CONTRADICTED if contradicted else UNRESOLVED


def seeds_to_resolve(rule: Rule, bar: float, mean: float, sd: float, n: int) -> int | None:
    """The first count from n to MOST_SEEDS at which the same mean and SD would give a verdict."""
    return next((size for size in range(n, MOST_SEEDS + 1) if decide(rule, bar, mean, sd, size) != UNRESOLVED), None)
