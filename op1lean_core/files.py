"""The one way to write a file: whole or not at all, and never over someone else's."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from op1lean_core.errors import InputError

RUN_SUFFIX = ".safetensors"


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Write each as a hidden file, and move them into place only once all are on the disk."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            target = path.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = target.with_name(f".op1lean-{secrets.token_hex(8)}")
            with drafts[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, drafts[path])
        for path, draft in drafts.items():
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path}: can't be written ({error.strerror}). What was there is unchanged.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def check_replaceable(path: Path, kind: str, ours: Callable[[bytes], bool]) -> None:
    """Refuse to put an output where it would pass for a run, or where there is anything but an older one."""
    if path.suffix.lower() == RUN_SUFFIX:
        raise InputError(f"{path}: is a run file's name. Name another file for the {kind}.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or ours(path.read_bytes()))):
        raise InputError(f"{path}: exists, and is no {kind} that op1lean wrote. Name another, or delete it first.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take turns with other processes on a folder, where the system can lock one. No file is left behind."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
