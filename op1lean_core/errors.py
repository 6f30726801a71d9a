"""The one error that users are meant to see, and how a mistake in their code becomes one."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_PACKAGE = Path(__file__).parent


class InputError(Exception):
    """Input that can't be used. The message names the cause and the remedy, and needs no traceback."""


class MissingError(InputError, KeyError):
    """Something that these runs don't have, though others might."""

    __str__ = Exception.__str__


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


@cache
def _is_users(file: str) -> bool:
    path = Path(file)
    library = "site-packages" in path.parts or path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not library and not path.is_relative_to(_PACKAGE)


def caller() -> str:
    """The file and line of the user's code that is declaring something. Empty for a bundled study."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        if _is_users(file := frame.f_code.co_filename):
            return f"{file}:{line}"
        if frame.f_code.co_name == "<module>":
            break
    return ""


def defined_at(function: object) -> str:
    """The file and line of a user's function. Empty for one of ours."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}" if code and _is_users(code.co_filename) else ""


@contextmanager
def blaming(declared: str) -> Iterator[None]:
    """Put an error at the user's line that raised it, or else at the one that `declared` what failed."""
    try:
        yield
    except StudyError:
        raise
    except Exception as error:
        places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        where = next((f"{file}:{line}" for file, line in reversed(places) if _is_users(file)), declared)
        if not where:
            raise
        cause = error.msg if isinstance(error, SyntaxError) else error
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise StudyError(f"{where}: {kind}{cause}") from error
