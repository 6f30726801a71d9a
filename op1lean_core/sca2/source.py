"""Read the source project's content-addressed store. See docs/own-runs.md for its layout."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from op1lean_core.anchor.windows import Cropping
from op1lean_core.conditions import EPOCH, MAX_BLOCKS, RECIPE_STEPS, Label, Name
from op1lean_core.errors import InputError, explain, unknown
from op1lean_core.grammar.vocabulary import NEWLINE_TOKEN, TABLE_ROWS, WORDS
from op1lean_core.model import ngpt
from op1lean_core.store.file import tensor_fault

MAX_BYTES = 512 * 2**20
LEAVE_OUT = "To leave a condition out, name the ones to import after SOURCE."
_SIZES = {
    "vocab_size": TABLE_ROWS,
    "n_embd": ngpt.WIDTH,
    "n_head": ngpt.HEADS,
    "n_head_dim": ngpt.HEAD_SIZE,
    "n_ff": ngpt.MLP_WIDTH,
}
_IF_ABSENT = {"residual_alpha_exp": 1.0, "learnable_alpha": False, "block_size": Cropping().length}
_REPORTED = "ex-2.2.11"
_FIRST_SEEDS = {"ex-2.2.9": 0, _REPORTED: 100, "ex-2.2.12": 100, "ex-2.2.13": 200}
"""By the source project's code, for a checkpoint that does not give its model seed."""


class Ref(BaseModel):
    name: str = ""
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    children: list["Ref"] = []


class PerOp(BaseModel):
    alpha_pos: list[list[float]]


class TableEntry(BaseModel):
    """The part of a run's entry in the run table that the report reads."""

    label: Label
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
    blocks: int
    newline_mask: bool
    model_seed: int | None
    steps: int
    sha256: str


@dataclass(frozen=True)
class Source:
    """One experiment of a source store. Nothing here writes."""

    root: Path
    experiment: str
    probes_from: str | None = None

    def run_table(self, conditions: list[str]) -> list[tuple[TableEntry, str]]:
        """The entry of each run of these conditions, or of all, and a SHA-256 of its whole content."""
        with self._reading("metrics") as ref:
            entries = json.loads(self._blob(ref))["runs"]
            if not entries:
                raise ValueError("it lists no runs")
            listed = dict.fromkeys(entry["condition"] for entry in entries)
            for name in conditions:
                if name not in listed:
                    raise InputError(f"{self.experiment}: {unknown('condition', name, listed)}")
            entries = [entry for entry in entries if entry["condition"] in (conditions or listed)]
            if plane := next((entry for entry in entries if "plane" in entry["condition"]), None):
                raise InputError(f"{plane['condition']}: anchors to a plane, and op1lean to one axis. {LEAVE_OUT}")
            return [(TableEntry(**entry), _sha256(json.dumps(entry, sort_keys=True).encode())) for entry in entries]

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        with self._reading(name) as ref, zipfile.ZipFile(file := io.BytesIO(self._blob(ref))) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            return dict(np.lib.npyio.NpzFile(file))

    def probes(self) -> dict[str, np.ndarray]:
        """The later experiments publish none, and were scored on the report's."""
        own = self._path("probes").is_file()
        return Source(self.root, self.probes_from or (self.experiment if own else _REPORTED)).arrays("probes")

    def checkpoint(self, entry: TableEntry) -> Checkpoint:
        with self._reading(f"checkpoints/{entry.label}") as tree:
            ref = {child.name: child for child in tree.children}["checkpoint.eqx"]
            file = io.BytesIO(self._blob(ref))
            config = json.loads(file.readline())["config"]
            stored = _IF_ABSENT | config["model"]
            if foreign := _foreign(stored, config):
                raise InputError(f"{entry.label}: has {foreign}. {LEAVE_OUT}")

            shapes = ngpt.weight_shapes(tied := stored["tie_embeddings"], blocks := stored["n_layer"])
            weights = {name: np.load(file) for name in shapes}
            if fault := tensor_fault(weights, shapes) or (file.read(1) and "it has more tensors than the model"):
                raise ValueError(fault)
            steps = config["scheduler"]["epochs"] * EPOCH if "scheduler" in config else RECIPE_STEPS
            masked = stored.get("line_mask_token") is not None
            return Checkpoint(weights, tied, blocks, masked, self._model_seed(config, entry), steps, ref.sha256)

    def _model_seed(self, config: dict[str, Any], entry: TableEntry) -> int | None:
        if (seed := config.get("seed")) is None:
            return _FIRST_SEEDS[self.experiment] + entry.seed if self.experiment in _FIRST_SEEDS else None
        if not isinstance(seed, int) or not entry.seed <= seed < 2**31:
            raise ValueError(f"its model seed {seed!r} is not a first seed plus the run's seed, {entry.seed}")
        return seed

    def _path(self, name: str) -> Path:
        return self.root / "refs" / "reports" / "m2" / self.experiment / f"{name}.json"

    @contextmanager
    def _reading(self, name: str) -> Iterator[Ref]:
        """Open a ref, and put its name on whatever goes wrong in reading what it points to."""
        if not (path := self._path(name)).is_file():
            advice = "Check --experiment and --probes, and that SOURCE holds refs/ and cas/."
            raise InputError(f"{path}: no such ref. {LEAVE_OUT if '/' in name else advice}")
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


def _foreign(model: dict[str, Any], config: dict[str, Any]) -> str:
    """What a checkpoint's configuration has that no condition of ours can describe."""
    for key, ours in (_SIZES | _IF_ABSENT).items():
        if model[key] != ours:
            what = "window length" if key == "block_size" else "architecture"
            return f"another {what}: {key} = {model[key]}, but should be {ours}"
    if model["n_layer"] not in range(1, MAX_BLOCKS + 1):
        return f"another architecture: n_layer = {model['n_layer']}, but should be from 1 to {MAX_BLOCKS}"
    if odd := {"", *config["tokenizer"]["vocabulary"]} ^ set(WORDS):
        return f"another vocabulary: it differs from ours in {sorted(odd)[:5]}"
    if (mask := model.get("line_mask_token")) not in (None, NEWLINE_TOKEN, WORDS[NEWLINE_TOKEN]):
        return f"a mask at another token than the newline: line_mask_token = {mask!r}"
    if (epochs := config.get("scheduler", {}).get("epochs", 0)) * EPOCH > RECIPE_STEPS:
        return f"{epochs} epochs, which the source runs only on a smaller corpus than ours, so its steps are not known"
    return ""


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it holds {size:,} bytes, past the limit of {MAX_BYTES:,}")
