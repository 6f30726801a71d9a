"""Numbers and lists for sentences."""

import math
from collections.abc import Iterable


def listing(items: Iterable[object], last: str = "and") -> str:
    """a, b and c"""
    *rest, final = [str(item) for item in items] or ["none"]
    return f"{', '.join(rest)} {last} {final}" if rest else final


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float, digits: int | None = None) -> str:
    """With so many decimals, or else three significant digits. A count stays whole."""
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    text = f"{value:z.3g}" if digits is None else f"{round(value, digits):z,.{max(digits, 0)}f}"
    return text.replace("-", "−", text.startswith("-"))


def quote(value: float, ends: tuple[float, float] | None, digits: int, interval: bool = False) -> str:
    """A value to the first digit of its interval's half-width, or to hundredths if that is under 0.2.

    It has at most `digits` decimals.
    """
    if ends is None:
        return number(value, min(digits, max(2, 1 - _magnitude(value))))
    half = (ends[1] - ends[0]) / 2
    digits = min(digits, max(-_magnitude(half), 2 if half < 0.2 else -1))
    text = number(value, digits)
    return f"{text} ({number(ends[0], digits)} to {number(ends[1], digits)})" if interval else text


def _magnitude(value: float) -> int:
    return math.floor(math.log10(max(abs(value), 1e-12)))
