"""The report's conditions, and the measurements that several of its observations share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from op1lean_core import (
    COLOR_ROLES,
    SYNTAX_GROUPS,
    TABLES,
    TOKEN_GROUPS,
    MissingError,
    Run,
    Store,
    Table,
    once,
    probe_lines,
)

REPORTED = CONTROL, TIED, SLOT, HANDOVER = ("control", "handover-tied", "handover-slot", "handover")
ANCHORED, UNTIED = (TIED, SLOT, HANDOVER), (SLOT, HANDOVER)
UNSURE = "These runs can't say"
COLUMNS = "A dot per seed, a larger mark for their mean, and a bar for their range."
INTERVALS = "A dot per seed, a mark for their mean, and a bar for its 95% interval."
NOT_KNOWN = (
    "op1 is read first in its sequence, where the model can't know that it is op1: a training window starts "
    "anywhere, so a first color is as likely to be op2 or an answer."
)


class MixMeans(NamedTuple):
    alpha: np.ndarray  # (slice, role)
    log_odds: np.ndarray  # (role,)
    contribution: np.ndarray  # (role,)


@once
def op1_alpha(run: Run) -> np.ndarray:
    """(slice, color) α at op1."""
    return run.op1_alpha()


@once
def mix_means(run: Run) -> MixMeans:
    """Means over mix's probe lines."""
    reading = run.read_roles(probe_lines("mix"))
    log_odds, contribution = reading.log_odds.mean(0), reading.contribution.mean(0)
    return MixMeans(reading.alpha.mean(1), log_odds, contribution)


def lean(run: Run) -> float:
    return float(op1_alpha(run)[-1].mean())


def readout_gap(e1: np.ndarray) -> np.ndarray:
    """The syntax groups' mean less the colors', from (..., table, token group) e₁."""
    readout = dict(zip(TOKEN_GROUPS, np.moveaxis(e1[..., TABLES.index("readout"), :], -1, 0), strict=True))
    return np.mean([readout[group] for group in SYNTAX_GROUPS], 0) - readout["colors"]


def before_syntax(run: Run) -> np.ndarray:
    """By role, whether a syntax word comes next in the run's own order. After a newline comes the next line."""
    places = run.condition.places
    return ~np.isin((places + 1) % len(places), places[COLOR_ROLES])


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pearson's r along the last axis. scipy.stats has it too, but takes a third of a second to import."""
    x, y = (z - z.mean(-1, keepdims=True) for z in (x, y))
    return ((x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1))).clip(-1, 1)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """The width that two samples' ranges share. Negative if they lie apart."""
    return min(a.max(), b.max()) - max(a.min(), b.min())


def estimate(table: Table, store: Store, *labels: object) -> str:
    """A number for a sentence, with its interval."""
    return table.say(store, *labels, interval=True)


def answered(clearly: bool | None, yes: str, no: str) -> str:
    """The first clause of a finding, from what `Table.lies` gives."""
    return UNSURE if clearly is None else yes if clearly else no


def all_of(*answers: bool | None) -> bool | None:
    return False if False in answers else None if None in answers else True


def as_far_as_known(store: Store, *parts: Callable[[Store], str]) -> str:
    """A paragraph for each of those parts that the store has the runs for."""
    said, reasons = [], []
    for part in parts:
        try:
            said.append(part(store))
        except MissingError as error:
            reasons.append(error)
    if not said:
        raise reasons[0]
    return "\n\n".join(said)


def foremost(store: Store) -> str:
    """The condition that a finding speaks of: handover, or else the one that leans most."""
    if HANDOVER in store.conditions:
        return HANDOVER
    return max(store.conditions, key=lambda name: np.mean([lean(run) for run in store.conditions[name]]))
