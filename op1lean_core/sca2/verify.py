"""Recompute what the source project published about a run, from its weights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from op1lean_core.errors import InputError
from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import PARTNERS, answers, probe_lines
from op1lean_core.grammar.vocabulary import ANSWER, LINE, WORDS
from op1lean_core.sca2.source import TableEntry
from op1lean_core.store.run import Run

# Emulating TF32 products on two runs moved one line's α by up to 0.005, and a mean over lines by up to 0.0003.
# Storing α as float16 adds 0.0003. A table's rows involve no product.
LINE_LIMIT, MEAN_LIMIT, ROW_LIMIT = 0.02, 0.002, 1e-5
_HSV_OPS = OPS[OPS.index("hsvmix") :]


class Disagreement(NamedTuple):
    size: float
    limit: float
    what: str


def source_lines(probes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The source's walk 0 by op, once it is found to be our probe lines but for the HSV ops' ties."""
    lines = {}
    for op in OPS:
        ours = probe_lines(op)
        theirs = lines[op] = probes.get(f"{op}/tokens", ours[:0])[: len(ours)]
        if theirs.shape != ours.shape:
            raise InputError(f"The source's probes lack {op}'s {len(ours):,} lines. Check --experiment and --probes.")
        same = theirs == ours
        if op in _HSV_OPS:
            tokens, q = answers(ours)
            nearest = np.isclose(q, q.max(1, keepdims=True))
            same[:, ANSWER] = (nearest & (tokens == theirs[:, [ANSWER]])).any(1)
        if not same.all():
            raise InputError(
                f"The source's {op} probe line {same.all(1).argmin()} is not ours. Check --experiment and --probes."
            )
    return lines


def _compare(what: str, theirs: object, ours: np.ndarray, limit: float) -> Disagreement:
    try:
        values = np.asarray(theirs, float)
    except ValueError:
        values = np.empty(0)
    if values.shape != ours.shape or not np.isfinite(values).all():
        return Disagreement(np.inf, limit, f"{what}, which is missing, misshapen or not finite")
    return Disagreement(float(np.nan_to_num(abs(values - ours), nan=np.inf).max()), limit, what)


def disagreements(
    run: Run, entry: TableEntry, arrays: dict[str, np.ndarray], lines: dict[str, np.ndarray]
) -> Iterator[Disagreement]:
    """The largest difference in each value that the run table and the eval arrays hold."""
    tables = {"rows": entry.rows} if entry.tied else {"rows": entry.rows, "rows_readout": entry.rows_readout or {}}
    for (name, rows), e1 in zip(tables.items(), run.row_e1(), strict=False):
        yield _compare(f"the run table's {name}", [rows.get(word) for word in WORDS[1:]], e1[1 : len(WORDS)], ROW_LIMIT)

    for op in OPS:
        evaluated = op == "mix" or f"{op}/alpha" in arrays or f"{op}/alpha_lines" in arrays
        if not evaluated and op not in entry.per_op:
            continue
        alpha = run.read(lines[op]).alpha
        if op in entry.per_op:
            yield _compare(f"the run table's {op} alpha_pos", entry.per_op[op].alpha_pos, alpha.mean(1), MEAN_LIMIT)
        if evaluated:
            by_color = alpha.reshape(-1, N_COLORS, PARTNERS, LINE).mean(2)
            yield _compare(f"the eval array {op}/alpha", arrays.get(f"{op}/alpha"), by_color, MEAN_LIMIT)
            yield _compare(f"the eval array {op}/alpha_lines", arrays.get(f"{op}/alpha_lines"), alpha, LINE_LIMIT)
