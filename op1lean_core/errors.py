"""The one error that users are meant to see."""

from pydantic import ValidationError


class InputError(Exception):
    """Input that can't be used. The message names the cause and the remedy, and needs no traceback."""


def explain(error: ValidationError) -> str:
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
