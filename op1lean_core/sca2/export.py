"""Write a store's measurements in the layout of the report's own outputs."""

import json
from pathlib import Path

import numpy as np

from op1lean_core import measure
from op1lean_core.anchor.labeller import exposure
from op1lean_core.anchor.windows import Cropping
from op1lean_core.grammar.colors import REDNESS
from op1lean_core.grammar.probes import LINE_GROUPS, probe_lines
from op1lean_core.grammar.vocabulary import OP1, TOKEN_GROUPS
from op1lean_core.observations.e7_labeller import STUDIED, group_shares
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run


def _measure(run: Run) -> tuple[dict[str, object], dict[str, np.ndarray]]:
    model = run.model()
    alpha, log_odds, contribution = measure.read_lines(model, probe_lines("mix"))
    group_e1 = [dict(zip(TOKEN_GROUPS, means, strict=True)) for means in measure.group_e1(model).tolist()]
    entry = {
        "label": run.record.label,
        "cond": run.condition.name,
        "seed": run.record.seed,
        "tied": run.condition.tied,
        "s_z": model.s_z.item(),
        "alpha_op1": alpha[..., OP1].mean(),
        "alpha_pos": alpha.mean(1).tolist(),
        "e1": dict(zip(measure.TABLES, group_e1, strict=True)),
    }
    arrays = {
        "op1_alpha": measure.op1_alpha(model, run.condition),
        "logodds": log_odds,
        "delta": contribution,
        "h1": alpha[-1],
    }
    arrays["embedding_e1"], arrays["readout_e1"] = measure.row_e1(model)
    for op in STUDIED:
        arrays[f"{op}/share"], arrays[f"{op}/share_crop"] = np.stack([group_shares(run, op, g) for g in LINE_GROUPS], 1)
    return entry, {f"{run.record.label}/{name}": array.astype(np.float32) for name, array in arrays.items()}


def export(store: Store, folder: Path) -> None:
    """Write `metrics.json` and `arrays.npz`."""
    folder.mkdir(parents=True, exist_ok=True)
    entries = []
    arrays = {"grammar/redness": REDNESS} | {f"grammar/through/{route}": p for route, p in exposure().items()}
    for entry, measured in map(_measure, store.runs):
        entries.append(entry)
        arrays |= measured
    patterns = {f"{first}-{last}": share for (first, last), share in Cropping().run_frequencies().items()}
    metrics = json.dumps({"runs": entries, "crop_patterns": patterns}, indent=1)
    (folder / "metrics.json").write_text(metrics + "\n", encoding="utf-8")
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
