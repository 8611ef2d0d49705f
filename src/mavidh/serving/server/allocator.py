"""Making the memory that a large request has freed go back to the system."""

import ctypes
import os
import platform

# glibc's names and numbers for its settings.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 15_000_000  # just under the blocks in which Pillow holds a picture


def return_freed_memory() -> None:
    """Call it before MLflow is imported, and before any thread starts.

    Otherwise every thread keeps as much as its largest picture took, and Arrow as much as its largest table.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        set_option(_M_TRIM_THRESHOLD, 4 * _LARGE_BYTES)  # enough that ordinary films reuse the same pages
