"""The errors that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Input that can't be used. The message names the cause and the remedy, and needs no traceback."""


class MissingError(InputError, KeyError):
    """Something that these runs don't have, though others might."""

    __str__ = Exception.__str__


class NoRunsError(MissingError):
    """Its one argument is a condition that is listed, and has no runs here."""

    def __str__(self) -> str:
        return f"the store has no {self.args[0]} runs"


class ReadOnlyError(InputError, TypeError):
    """A write to something that others read too."""


class StudyError(InputError):
    """A mistake in a user's study. The message starts with its file and line."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that isn't known, with the near matches, or else the choices."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    near = ", ".join(choices[match] for match in get_close_matches(str(name).casefold(), choices))
    listed = ", ".join(list(choices.values())[:80]) + ", …" * (len(choices) > 80)
    hint = f" Did you mean {near}?" if near else f" Choose from {listed}." * bool(choices)
    return InputError(f"There is no {kind} {name!r}.{hint}")


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def explain(error: "ValidationError") -> str:
    """Pydantic's findings on one line, each with the key that it is about."""
    findings = []
    for finding in error.errors():
        message = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            message = "unknown key"
        elif finding["type"] == "tuple_type":
            message = "must be a list in square brackets"
        if finding["type"] not in ("missing", "extra_forbidden") and isinstance(finding["input"], str | int | float):
            message += f" (got {finding['input']!r})" * bool(finding["loc"])
        key = ".".join(part for part in finding["loc"] if isinstance(part, str))
        findings.append(f"{key}: {message}" if key else message)
    return "; ".join(findings)
