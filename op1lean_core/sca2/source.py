"""Read the source project's content-addressed store. See docs/own-runs.md for its layout."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from op1lean_core import model
from op1lean_core.conditions import EPOCH, RECIPE_STEPS, Name
from op1lean_core.errors import InputError, explain
from op1lean_core.grammar.vocabulary import TABLE_ROWS, WORDS
from op1lean_core.store.file import tensor_fault

MAX_BYTES = 512 * 2**20
_SIZES = {
    "vocab_size": TABLE_ROWS,
    "n_embd": model.WIDTH,
    "n_head": model.HEADS,
    "n_head_dim": model.HEAD_SIZE,
    "n_ff": model.MLP_WIDTH,
    "n_layer": model.BLOCKS,
}
_RESIDUAL = {"residual_alpha_exp": 1.0, "learnable_alpha": False}


class Ref(BaseModel):
    name: str = ""
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    children: list["Ref"] = []


class PerOp(BaseModel):
    alpha_pos: list[list[float]]


class TableEntry(BaseModel):
    """The part of a run's entry in the run table that the report reads."""

    label: Name
    condition: Name
    seed: int = Field(ge=0)
    tied: bool
    keying: Literal["either", "line"]
    tau: float | None = None
    per_op: dict[str, PerOp] = Field(min_length=1)
    rows: dict[str, float]
    rows_readout: dict[str, float] | None


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, np.ndarray]
    tied: bool
    steps: int
    sha256: str


@dataclass(frozen=True)
class Source:
    """One experiment of a source store. Nothing here writes."""

    root: Path
    experiment: str

    def run_table(self) -> list[tuple[TableEntry, str]]:
        """Each run's entry, and a SHA-256 of its whole content."""
        with self._reading("metrics") as ref:
            entries = json.loads(self._blob(ref))["runs"]
            if not entries:
                raise ValueError("it lists no runs")
            return [(TableEntry(**entry), _sha256(json.dumps(entry, sort_keys=True).encode())) for entry in entries]

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        with self._reading(name) as ref, zipfile.ZipFile(file := io.BytesIO(self._blob(ref))) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            return dict(np.lib.npyio.NpzFile(file))

    def checkpoint(self, label: str) -> Checkpoint:
        with self._reading(f"checkpoints/{label}") as tree:
            ref = {child.name: child for child in tree.children}["checkpoint.eqx"]
            file = io.BytesIO(self._blob(ref))
            config = json.loads(file.readline())["config"]
            stored = _RESIDUAL | config["model"]
            for key, ours in (_SIZES | _RESIDUAL).items():
                if stored[key] != ours:
                    raise ValueError(f"another architecture: {key} = {stored[key]}, but should be {ours}")
            if odd := {"", *config["tokenizer"]["vocabulary"]} ^ set(WORDS):
                raise ValueError(f"another vocabulary: it differs from ours in {sorted(odd)[:5]}")

            shapes = model.weight_shapes(tied := stored["tie_embeddings"])
            weights = {name: np.load(file) for name in shapes}
            if fault := tensor_fault(weights, shapes) or (file.read(1) and "it has more tensors than the model"):
                raise ValueError(fault)
            steps = config["scheduler"]["epochs"] * EPOCH if "scheduler" in config else RECIPE_STEPS
            return Checkpoint(weights, tied, steps, ref.sha256)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Ref]:
        """Open a ref, and put its name on whatever goes wrong in reading what it points to."""
        path = self.root / "refs" / "reports" / "m2" / self.experiment / f"{name}.json"
        if not path.is_file():
            raise InputError(f"{path}: no such ref. Check --experiment, and that SOURCE holds refs/ and cas/.")
        try:
            yield Ref.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            cause = explain(error) if isinstance(error, ValidationError) else cause
            raise InputError(f"{path}: {cause}. Fetch or publish that artifact again.") from error

    def _blob(self, ref: Ref) -> bytes:
        path = self.root / "cas" / ref.sha256[:2] / ref.sha256
        if not path.is_file():
            raise ValueError(f"its blob {path} is missing")
        _check_size(path.stat().st_size)
        if _sha256(content := path.read_bytes()) != ref.sha256:
            raise ValueError(f"its blob {path} fails its hash")
        return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it holds {size:,} bytes, past the limit of {MAX_BYTES:,}")
