"""Memory and disk: what is free, where a process's pages come from, and what one call adds to its peak.

A peak is read in a fresh process. This module imports little, so as to add little.
"""

import ctypes
import platform
import re
import shutil
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Any

import psutil

from cipherbench.measure import cgroups
from cipherbench.measure.worker import resident_pages
from cipherbench.sizes import KiB, MiB, format_size

RESOLUTION = 512 * KiB
"""How far a reading may be off: the kernel counts resident pages in batches, and allocators keep some."""
UNREADABLE = "this system does not keep a process's peak memory"
STATUS = Path("/proc/self/status")
_PROBE = 4 * MiB
_LARGE_BUFFER = 512 * KiB


class InsufficientMemory(MemoryError, ValueError):
    """The size that was asked for cannot fit. Nothing has been allocated."""


def available_memory() -> int:
    process, available = psutil.Process(), [psutil.virtual_memory().available]
    available += cgroups.memory_left(resident())
    if psutil.LINUX:  # `ulimit -v` and `ulimit -d`
        for kind, used in {psutil.RLIMIT_AS: "vms", psutil.RLIMIT_DATA: "data"}.items():
            if (most := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                available.append(most - getattr(process.memory_info(), used))
    return max(0, min(available))


def require_memory(needed: int, purpose: str, cure: str = "Choose a smaller size.") -> None:
    if needed > (available := available_memory()):
        raise InsufficientMemory(
            f"{purpose} needs about {format_size(needed)} of memory, "
            f"and {format_size(available)} is available. {cure}"
        )


def require_disk(needed: int, folder: Path, purpose: str) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise OSError(
            f"{purpose} needs {format_size(needed)} of disk in {folder}, and {format_size(free)} is free."
        )


class Pages(StrEnum):
    """Where a large result's memory comes from.

    A fresh page costs the operating system more than a fast cipher takes to fill it, and on a virtual machine
    that varies fourfold. Left alone, glibc reuses freed pages or not by the history of the process.
    """

    AS_THEY_COME = "as they come"
    REUSED = "reused"
    FRESH = "fresh"

    def arrange(self) -> bool:
        """For the rest of this process. False if the allocator cannot be told, which only glibc's can."""
        trim_threshold, mmap_threshold, mmap_max = -1, -3, -4
        settings = {
            Pages.REUSED: {mmap_max: 0, trim_threshold: -1},
            Pages.FRESH: {mmap_threshold: _LARGE_BUFFER, trim_threshold: 2 * _LARGE_BUFFER},
        }
        if self not in settings:
            return True
        if platform.libc_ver()[0] != "glibc":
            return False
        return all(ctypes.CDLL(None).mallopt(parameter, value) for parameter, value in settings[self].items())


def resident() -> int:
    return psutil.Process().memory_info().rss


def high_water_mark() -> int:
    """The most that this process has had resident."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    else:
        import resource

        if STATUS.exists() and (mark := re.search(rb"VmHWM:\s*(\d+)", STATUS.read_bytes())):
            return int(mark[1]) * KiB
        # Second choice, since on Linux this figure starts from that of the parent process.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else KiB)


def growth_during(call: Callable[[], Any]) -> tuple[dict[str, int | None], Any]:
    """`baseline_bytes` and `peak_bytes`, and what the call returned. The peak is None if it is unreadable."""
    room_for_ballast = available_memory() // 2
    baseline, modules = resident(), len(sys.modules)

    # Loading libraries may have left the mark above what is resident now, and growth below the mark would go
    # unseen. Not every system can reset it, so ballast fills the gap. A bit more shows that the mark moves.
    mark = high_water_mark()
    gap = max(0, mark - baseline)
    ballast = resident_pages(gap + _PROBE if gap < room_for_ballast else 0)
    before = high_water_mark()
    returned = call()
    growth = max(0, high_water_mark() - before) if before - mark > _PROBE // 2 else None
    del ballast
    if len(sys.modules) > modules:  # A module that only a long message needs is not the call's memory.
        del returned
        return growth_during(call)
    return {"baseline_bytes": baseline, "peak_bytes": growth}, returned
