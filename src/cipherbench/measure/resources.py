"""Looking at free memory and disk before the work that needs them."""

import shutil
from pathlib import Path

import psutil

from cipherbench.sizes import format_size

_CGROUP = Path("/sys/fs/cgroup")


class InsufficientMemory(MemoryError, ValueError):
    """The size that was asked for cannot fit. Nothing has been allocated."""


def available_memory() -> int:
    available = psutil.virtual_memory().available
    limit = _CGROUP / "memory.max"  # A container's limit, of which the system's figure knows nothing.
    if limit.exists() and (text := limit.read_text().strip()).isdigit():
        return min(available, int(text) - psutil.Process().memory_info().rss)
    return available


def require_memory(needed: int, purpose: str) -> None:
    if needed > (available := available_memory()):
        raise InsufficientMemory(
            f"{purpose} needs about {format_size(needed)} of memory, "
            f"and {format_size(available)} is available. Choose a smaller size."
        )


def require_disk(needed: int, folder: Path, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise OSError(
            f"{purpose} needs {format_size(needed)} of disk in {folder}, and {format_size(free)} is free."
        )
