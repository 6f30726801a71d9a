"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Input that can't be used. The message names the cause and the remedy, and needs no traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that isn't known, with the near matches, or else every choice."""
    choices = {choice.casefold(): choice for choice in known}
    near = ", ".join(choices[match] for match in get_close_matches(name.casefold(), choices))
    hint = (
        f"Did you mean {near}?"
        if near
        else f"Choose from {', '.join(list(choices.values())[:80])}{', …' * (len(choices) > 80)}."
    )
    return InputError(f"There is no {kind} {name!r}. {hint}")


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def explain(error: "ValidationError") -> str:
    """Pydantic's findings on one line, each with the key that it is about."""
    findings = []
    for finding in error.errors():
        message = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            message = "unknown key"
        elif finding["type"] != "missing" and isinstance(finding["input"], str | int | float) and finding["loc"]:
            message += f" (got {finding['input']!r})"
        key = ".".join(part for part in finding["loc"] if isinstance(part, str))
        findings.append(f"{key}: {message}" if key else message)
    return "; ".join(findings)
