"""Write a bundled run in the source project's store format."""

import hashlib
import io
import json

import numpy as np

from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.probes import probe_lines
from op1lean_core.grammar.vocabulary import WORDS
from op1lean_core.model.ngpt import weight_shapes

SIZES = {"vocab_size": 256, "n_embd": 64, "n_head": 8, "n_head_dim": 8, "n_ff": 256}


def artifacts_of(run):
    """What the source would publish about a run, as values that a test can change."""
    tied, alpha = run.condition.tied, run.read(probe_lines("mix")).alpha
    embedding, readout = (dict(zip(WORDS[1:], e1[1:].tolist(), strict=False)) for e1 in run.row_e1())
    entry = {"label": run.record.label, "condition": run.condition.name, "seed": run.record.seed, "tied": tied}
    entry |= {"keying": "line", "retention": np.nan, "per_op": {"mix": {"alpha_pos": alpha.mean(1).tolist()}}}
    return {
        "entry": entry | {"rows": embedding, "rows_readout": None if tied else readout},
        "config": {
            "model": SIZES | {"tie_embeddings": tied, "n_layer": run.condition.blocks},
            "tokenizer": {"vocabulary": list(WORDS[:0:-1])},
        },
        "weights": {name: run.weights[name].astype("f4") for name in run.weights},
        "eval": {
            "mix/alpha": alpha.reshape(-1, 216, 27, 6).mean(2).astype("f4"),
            "mix/alpha_lines": alpha.astype("f2"),
        },
    }


def probes():
    return {f"{op}/tokens": probe_lines(op).astype("i4") for op in OPS}


def _blob(root, name, content):
    sha = hashlib.sha256(content).hexdigest()
    (root / "cas" / sha[:2]).mkdir(parents=True, exist_ok=True)
    (root / "cas" / sha[:2] / sha).write_bytes(content)
    return {"kind": "file", "name": name, "sha256": sha, "size": len(content)}


def _npz(arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def publish(root, runs, lines=None, experiment="ex-2.2.11", more_entries=()):
    refs = {
        "metrics": _blob(
            root, "metrics.json", json.dumps({"runs": [*(run["entry"] for run in runs), *more_entries]}).encode()
        ),
        "probes": _blob(root, "probes.npz", _npz(lines or probes())),
    }
    if experiment in ("ex-2.2.12", "ex-2.2.13"):
        del refs["probes"]
    for run in runs:
        file, label = io.BytesIO(), run["entry"]["label"]
        file.write(json.dumps({"config": run["config"]}).encode() + b"\n")
        for weight in run["weights"].values():
            np.save(file, weight)
        child = _blob(root, "checkpoint.eqx", file.getvalue())
        refs[f"checkpoints/{label}"] = {"kind": "tree", "name": label, "sha256": "0" * 64, "children": [child]}
        refs[f"arrays/{label}/eval"] = _blob(root, "arrays.npz", _npz(run["eval"]))
    for name, ref in refs.items():
        path = root / "refs/reports/m2" / experiment / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(ref))


def read_back(root, label):
    """A run's artifacts from a source store of ex-2.2.11, in the form that `publish` takes."""

    def blob(name):
        ref = json.loads((root / f"refs/reports/m2/ex-2.2.11/{name}.json").read_text())
        sha = (ref.get("children") or [ref])[0]["sha256"]
        return io.BytesIO((root / "cas" / sha[:2] / sha).read_bytes())

    (entry,) = (entry for entry in json.load(blob("metrics"))["runs"] if entry["label"] == label)
    checkpoint = blob(f"checkpoints/{label}")
    config = json.loads(checkpoint.readline())["config"]
    weights = {name: np.load(checkpoint) for name in weight_shapes(entry["tied"], 4)}
    arrays = dict(np.load(blob(f"arrays/{label}/eval")))
    return {"entry": entry, "config": config, "weights": weights, "eval": arrays}, dict(np.load(blob("probes")))
