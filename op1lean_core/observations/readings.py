"""The measurements that several observations share, each made once per run and only when asked for."""

from typing import NamedTuple

import numpy as np

from op1lean_core import measure
from op1lean_core.grammar.probes import probe_lines
from op1lean_core.grammar.vocabulary import SYNTAX_GROUPS, TOKEN_GROUPS
from op1lean_core.observations.tables import once
from op1lean_core.store.run import Run


class MixMeans(NamedTuple):
    alpha: np.ndarray  # (slice, role)
    log_odds: np.ndarray  # (role,)
    contribution: np.ndarray  # (role,)


@once
def op1_alpha(run: Run) -> np.ndarray:
    """(slice, color) α at op1."""
    return measure.op1_alpha(run.model(), run.condition)


@once
def mix_means(run: Run) -> MixMeans:
    """Means over mix's probe lines."""
    return MixMeans(*(lines.mean(-2) for lines in measure.read_lines(run.model(), probe_lines("mix"))))


def lean(run: Run) -> float:
    return float(op1_alpha(run)[-1].mean())


def readout_gap(e1: np.ndarray) -> np.ndarray:
    """The syntax groups' mean less the colors', from (..., table, token group) e₁."""
    readout = dict(zip(TOKEN_GROUPS, np.moveaxis(e1[..., measure.TABLES.index("readout"), :], -1, 0), strict=True))
    return np.mean([readout[group] for group in SYNTAX_GROUPS], 0) - readout["colors"]
