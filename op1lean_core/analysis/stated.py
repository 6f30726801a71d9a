"""Whether an expectation came before the runs that test it, by what those runs recorded."""

from collections.abc import Iterable
from enum import StrEnum

from op1lean_core.store.record import Expected
from op1lean_core.store.run import Run


class When(StrEnum):
    BEFORE = "before the runs"
    AFTER = "after"
    NOT_RECORDED = "not recorded"


def stated(expected: Expected, runs: Iterable[Run]) -> tuple[When, str]:
    """When it was stated, and that in words. A run that recorded nothing is older than one that did."""
    records = [run.record.expected for run in runs]
    lacking = [record for record in records if expected not in (record or ())]
    if not lacking:
        return When.BEFORE, str(When.BEFORE)
    if all(record is None for record in lacking):
        return When.NOT_RECORDED, str(When.NOT_RECORDED)
    return When.AFTER, f"after {len(lacking)} of {len(records)} runs"


def withdrawn(held: Iterable[Expected], runs: Iterable[Run]) -> list[Expected]:
    """What was expected of these runs when they were trained, and no longer is."""
    recorded = dict.fromkeys(expected for run in runs for expected in run.record.expected or ())
    return [expected for expected in recorded if expected not in held]
