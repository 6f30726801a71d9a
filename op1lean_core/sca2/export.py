"""Write a store's measurements in the layout of the report's own outputs."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from op1lean_core import __version__
from op1lean_core.anchor.labeller import exposure
from op1lean_core.anchor.windows import Cropping
from op1lean_core.errors import InputError
from op1lean_core.files import check_replaceable, write_whole
from op1lean_core.grammar.colors import REDNESS
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import LINE_GROUPS, probe_lines
from op1lean_core.grammar.vocabulary import OP1, ROLES, TOKEN_GROUPS, WORDS, colors_of
from op1lean_core.reading.reader import TABLES
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run
from op1lean_core.studies.report.e7_labeller import STUDIED, group_shares, studied_lines

_GROUP_NAMES = dict(zip(LINE_GROUPS, ("answer-only", "none"), strict=True))
_SOURCE = "Recomputed by op1lean"


def export(store: Store, folder: Path) -> None:
    """Write `metrics.json` and `arrays.npz`."""
    metrics_file, arrays_file = folder / "metrics.json", folder / "arrays.npz"
    check_replaceable(metrics_file, "export", _is_our_metrics)
    check_replaceable(arrays_file, "export", lambda old: metrics_file.is_file() and b"grammar/redness" in old)

    if len(depths := sorted({run.condition.blocks for run in store})) > 1:
        raise InputError(f"{store.path}: has runs of {depths} blocks, and the layout has one depth. Export each apart.")
    entries = []
    arrays = {"grammar/redness": REDNESS} | {f"grammar/through/{route}": p for route, p in exposure().items()}
    for entry, measured in map(_measure, store.runs):
        entries.append(entry)
        arrays |= measured
    np.savez(packed := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    metrics = json.dumps(_about(store) | {"runs": entries}, indent=1, allow_nan=False) + "\n"
    write_whole({metrics_file: metrics.encode(), arrays_file: packed.getvalue()})


def _is_our_metrics(content: bytes) -> bool:
    """The source project's own file has the same name and layout. An export by 0.1.0 names no source."""
    return _SOURCE.encode() in content or (b'"crop_patterns"' in content and b'"source"' not in content)


def _about(store: Store) -> dict[str, Any]:
    origins = "; ".join(sorted({store.recipe(name).origin for name in store.conditions}))
    conditions = [
        {
            "cond": name,
            "seeds": len(runs),
            "tied": runs[0].condition.tied,
            "span": len(runs[0].condition.span),
            "title": store.describe(name),
        }
        for name, runs in store.conditions.items()
    ]
    return {
        "source": f"{_SOURCE} {__version__} from the weights of {len(store.runs)} runs ({origins}).",
        "conditions": conditions,
        "vocab": WORDS[1:],
        "roles": [*ROLES[:-1], "⏎"],
        "n_slices": store.runs[0].condition.blocks + 1,
        "token_groups": list(TOKEN_GROUPS),
        "answer_ops": STUDIED,
        "line_groups": list(_GROUP_NAMES.values()),
        "crop_patterns": {f"{first}-{last}": share for (first, last), share in Cropping().run_frequencies().items()},
        "redness": REDNESS.tolist(),
        "grammar_ops": OPS,
    }


def _measure(run: Run) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    mix, s_z = run.read_roles(probe_lines("mix")), run.model().s_z.item()
    arrays = {"logodds": mix.log_odds, "delta": mix.contribution, "h1": mix.alpha[-1], "op1_alpha": run.op1_alpha()}
    arrays["embedding_e1"], arrays["readout_e1"] = run.row_e1()
    shares = np.stack([group_shares(run, group) for group in LINE_GROUPS], 2)
    for place, op in enumerate(STUDIED):
        arrays[f"{op}/share"], arrays[f"{op}/share_crop"] = shares[:, place]
        at_op1 = [run.read_roles(studied_lines(op, group), roles=OP1).alpha for group in LINE_GROUPS]
        arrays[f"{op}/line_alpha"] = np.stack([alpha.mean((1, 2)) for alpha in at_op1])
    for name, array in (arrays | {"s_z": np.array(s_z)}).items():
        if not (np.abs(array) <= np.finfo(np.float32).max).all():
            raise InputError(f"{run.file}: its {name} is not finite, so the store can't be exported.")

    groups = {op: {name: studied_lines(op, group) for group, name in _GROUP_NAMES.items()} for op in STUDIED}
    entry = {
        "label": run.label,
        "cond": run.condition.name,
        "seed": run.seed,
        "tied": run.condition.tied,
        "s_z": s_z,
        "alpha_op1": mix.alpha[..., OP1].mean(),
        "alpha_pos": mix.alpha.mean(1).tolist(),
        "e1": {rows: dict(zip(TOKEN_GROUPS, e1, strict=True)) for rows, e1 in zip(TABLES, run.group_e1(), strict=True)},
        "e1_full": dict(zip(TABLES, run.row_e1()[:, 1 : len(WORDS)].tolist(), strict=True)),
        "n_lines": {op: {name: len(lines) for name, lines in each.items()} for op, each in groups.items()},
        "op1_redness": {op: {name: _op1_redness(lines) for name, lines in each.items()} for op, each in groups.items()},
    }
    return entry, {f"{run.label}/{name}": array.astype(np.float32) for name, array in arrays.items()}


def _op1_redness(lines: np.ndarray) -> float:
    return REDNESS[colors_of(lines)[0]].mean()
