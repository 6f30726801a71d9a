"""One setting of the C allocator, which makes training and measuring about a third faster."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Have glibc reuse each batch's buffers, where it would return them to the system and fault them in again."""
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
        libc.mallopt(_M_TOP_PAD, 64 * 2**20)  # A thread's own heaps are this large, and ignore the threshold.
