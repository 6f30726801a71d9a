"""The run file: safetensors, with one JSON record and a digest of everything else."""

import hashlib

import numpy as np
import safetensors.numpy

from op1lean_core.store.run import Run

_KEY, _DIGEST, _TRACE = "op1lean", "digest", "trace/"


def digest_of(tensors: dict[str, np.ndarray], text: str = "") -> bytes:
    """SHA-256 of a text, then of each tensor's name, type, shape and bytes, in order of name."""
    sha = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        sha.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        sha.update(tensor.tobytes())
    return sha.digest()


def encode_run(run: Run) -> bytes:
    """The bytes of a run's file. The same run always gives the same bytes."""
    # One metadata key, because safetensors writes several in no fixed order.
    # Contiguous arrays, because its NumPy writer ignores strides.
    text = run.record.model_dump_json()
    tensors = run.weights | {_TRACE + name: array for name, array in run.trace.items()}
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    tensors[_DIGEST] = np.frombuffer(digest_of(tensors, text), np.uint8)
    return safetensors.numpy.save(tensors, {_KEY: text})
