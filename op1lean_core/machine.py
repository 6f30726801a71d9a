"""What this process may use of the machine, which in a container is less than the machine has."""

from pathlib import Path

from op1lean_core.errors import InputError

_SURELY_THERE = 2**26
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def usable_cores() -> int:
    import loky  # Most calls need neither this nor psutil, and they are slow to import.

    return loky.cpu_count(only_physical_cores=True)


def free_memory() -> int:
    import psutil

    limits = [text for path in _CONTAINER_LIMITS if path.is_file() and (text := path.read_text().strip()).isdigit()]
    held = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(int(limit) - held for limit in limits)])


def check_memory(needed: int, what: str, advice: str) -> None:
    """Refuse at once what the system would kill the process for later."""
    if needed > _SURELY_THERE and needed > (free := free_memory()):
        raise InputError(
            f"{what} would take {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. {advice}"
        )
