"""How much memory and disk are free, so that work which cannot fit is refused before it starts."""

import shutil
from pathlib import Path

import psutil

from cipherbench.measure.system import cgroups
from cipherbench.sizes import format_size


class InsufficientMemory(MemoryError, ValueError):
    """The size that was asked for cannot fit. Nothing has been allocated."""


def available_memory() -> int:
    """Return the bytes that this process can still take, under the limits of its container and its shell."""
    process = psutil.Process()
    used = process.memory_info()
    available = [psutil.virtual_memory().available, *cgroups.memory_left(used.rss)]
    if psutil.LINUX:
        # These are the limits of `ulimit -v` and `ulimit -d`.
        for kind, in_use in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                available.append(limit - in_use)
    return max(0, min(available))


def require_memory(needed: int, purpose: str, cure: str = "Choose a smaller size.") -> None:
    """Raise `InsufficientMemory` unless `needed` bytes are available. `purpose` starts the message."""
    available = available_memory()
    if needed > available:
        raise InsufficientMemory(
            f"{purpose} needs about {format_size(needed)} of memory, "
            f"and {format_size(available)} is available. {cure}"
        )


def require_disk(needed: int, folder: Path, purpose: str) -> None:
    """Raise `OSError` unless `needed` bytes are free in a folder, which need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise OSError(
            f"{purpose} needs {format_size(needed)} of disk in {folder}, and {format_size(free)} is free."
        )
