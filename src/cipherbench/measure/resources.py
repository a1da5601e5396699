"""Looking at free memory and disk before the work that needs them."""

import ctypes
import platform
import shutil
from pathlib import Path

import psutil

from cipherbench.sizes import KiB, format_size

_LARGE_BUFFER = 512 * KiB
_CGROUP = Path("/sys/fs/cgroup")


class InsufficientMemory(MemoryError, ValueError):
    """The size that was asked for cannot fit. Nothing has been allocated."""


def available_memory() -> int:
    process, available = psutil.Process(), [psutil.virtual_memory().available]
    limit = _CGROUP / "memory.max"  # A container's limit, of which the system's figure knows nothing.
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        available.append(int(text) - process.memory_info().rss)
    if psutil.LINUX:  # `ulimit -v` and `ulimit -d`
        for kind, used in {psutil.RLIMIT_AS: "vms", psutil.RLIMIT_DATA: "data"}.items():
            if (most := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                available.append(most - getattr(process.memory_info(), used))
    return max(0, min(available))


def require_memory(needed: int, purpose: str) -> None:
    if needed > (available := available_memory()):
        raise InsufficientMemory(
            f"{purpose} needs about {format_size(needed)} of memory, "
            f"and {format_size(available)} is available. Choose a smaller size."
        )


def steady_the_allocator() -> None:
    """From now on, give every large buffer fresh pages, as Windows does and as glibc does above 32 MiB.

    Below that size glibc sometimes keeps freed pages and sometimes not, by the history of the process. A call
    that allocates would then be several times quicker or slower by the luck of what ran before it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, _LARGE_BUFFER)
        ctypes.CDLL(None).mallopt(trim_threshold, 2 * _LARGE_BUFFER)


def require_disk(needed: int, folder: Path, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise OSError(
            f"{purpose} needs {format_size(needed)} of disk in {folder}, and {format_size(free)} is free."
        )
