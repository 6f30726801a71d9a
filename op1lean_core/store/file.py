"""The run file: safetensors, with one JSON record and a digest of everything else. See docs/run-file.md."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from op1lean_core.errors import InputError, explain
from op1lean_core.grammar.vocabulary import WORDS
from op1lean_core.model.ngpt import weight_shapes
from op1lean_core.store.record import FORMAT, Record, Trained
from op1lean_core.store.run import Run, trace_shapes

MAX_BYTES = 256 * 2**20
_KEY, _DIGEST, _TRACE = "op1lean", "digest", "trace/"
_FARTHEST = 1e6
"""Past this factor from unit length, a float32 norm would soon overflow or vanish, and every α would read as 0."""
_RESTORE = "Restore the file, or move it out of the store."


def digest_of(tensors: Mapping[str, np.ndarray], text: str = "") -> bytes:
    """SHA-256 of a text, then of each tensor's name, type, shape and bytes, in order of name."""
    sha = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        sha.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        sha.update(tensor.tobytes())
    return sha.digest()


def _at(step: int, name: str) -> str:
    return f"checkpoint/{step}/{name}"


def encode_run(run: Run) -> bytes:
    """The bytes of a run's file. The same run always gives the same bytes."""
    # One metadata key, because safetensors writes several in no fixed order.
    # Contiguous arrays, because its NumPy writer ignores strides.
    text = run.record.model_copy(update={"format": FORMAT}).model_dump_json()
    tensors = dict(run.weights) | {_TRACE + name: array for name, array in run.trace.items()}
    tensors |= {_at(step, name): weight for step, weights in run.earlier.items() for name, weight in weights.items()}
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    tensors[_DIGEST] = np.frombuffer(digest_of(tensors, text), np.uint8)
    return safetensors.numpy.save(tensors, {_KEY: text})


def read_run(path: Path) -> Run:
    """Read a run file, and verify all of it."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise InputError(f"is {size:,} bytes, past the limit of {MAX_BYTES:,} for a run. Move it out of the store.")
        return decode_run(path.read_bytes(), path.name)
    except OSError as error:
        raise InputError(f"{path}: can't be read ({error.strerror}). {_RESTORE}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def decode_run(content: bytes, file: str) -> Run:
    if not content:
        raise InputError(f"is empty. {_RESTORE}")
    if content.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not a run. Fetch the run with `git lfs pull`.")
    try:
        tensors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"is truncated, or is not a run file ({error}). {_RESTORE}") from error
    try:
        text = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"][_KEY]
        newer = (version := json.loads(text)["format"]) > FORMAT
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"has no op1lean record. {_RESTORE}") from error
    if newer:
        raise InputError(f"has format version {version}, and this release reads up to {FORMAT}. Upgrade op1lean.")

    digest = tensors.pop(_DIGEST, np.empty(0)).tobytes()
    if digest != digest_of(tensors, text):
        raise InputError(f"fails its own digest, so it changed after it was written. {_RESTORE}")
    try:
        record = Record.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"has a faulty record ({explain(error)}). {_RESTORE}") from error

    condition = record.condition
    weights = weight_shapes(condition.tied, condition.blocks)
    traced = trace_shapes(condition) if isinstance(record.provenance, Trained) else {}
    samples = np.size(tensors.get(_TRACE + "step", 0))
    shapes = weights | {_TRACE + name: (samples, *shape) for name, shape in traced.items()}
    shapes |= {_at(step, name): shape for step in record.checkpoints for name, shape in weights.items()}
    if fault := tensor_fault(tensors, shapes):
        raise InputError(f"{fault} (readout = {condition.readout!r}, blocks = {condition.blocks}). {_RESTORE}")
    trace = {name: tensors[_TRACE + name] for name in traced}
    earlier = {step: {name: tensors[_at(step, name)] for name in weights} for step in record.checkpoints}
    final = {name: tensors[name] for name in weights}
    return Run(final, record=record, trace=trace, earlier=earlier, file=file, digest=digest.hex())


def tensor_fault(tensors: dict[str, np.ndarray], shapes: dict[str, tuple[int, ...]]) -> str | None:
    """The first way in which the tensors are not finite floats of just these names and shapes."""
    if unexpected := sorted(tensors.keys() - shapes.keys()):
        return f"tensor {unexpected[0]!r} is unexpected"
    for name, shape in shapes.items():
        if name not in tensors:
            return f"tensor {name!r} is missing"
        if tensors[name].shape != shape:
            return f"tensor {name!r} has shape {tensors[name].shape}, but should have {shape}"
        if tensors[name].dtype.kind != "f":
            return f"tensor {name!r} is {tensors[name].dtype}, but should be floating-point"
        if not np.isfinite(tensors[name]).all():
            return f"tensor {name!r} is not finite"
        if not name.endswith(("s_z", "s_qk")) and not name.startswith(_TRACE) and _largest(tensors[name]) > _FARTHEST:
            return f"tensor {name!r} has values past {_FARTHEST:g}, where it should have unit length"
    if (np.abs(tensors["embedding"][: len(WORDS)].astype(np.float32)).max(1) < 1 / _FARTHEST).any():
        return "tensor 'embedding' has a row near 0, where it should have unit length"
    return None


def _largest(tensor: np.ndarray) -> float:
    return 0 if tensor.dtype == np.float16 else float(np.abs(tensor).max())  # float16 stops at 65,504.
