"""Reading how much one call adds to the peak memory of its process.

The reading is made in a fresh process. This module imports little, so that it adds little to that process.
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from cipherbench.measure.system.capacity import available_memory
from cipherbench.measure.worker import resident_pages
from cipherbench.sizes import KiB, MiB

RESOLUTION = 512 * KiB
"""How far a reading may be off: the kernel counts resident pages in batches, and allocators keep some."""
UNREADABLE = "this system does not keep a process's peak memory"
"""The reason that is shown where a peak is missing."""
_STATUS = Path("/proc/self/status")
_PROBE = 4 * MiB
"""This much is allocated beyond the old peak, to see whether the system's figure moves at all."""


def resident() -> int:
    """Return the bytes that this process has in memory now."""
    return psutil.Process().memory_info().rss


def high_water_mark() -> int:
    """Return the most bytes that this process has ever had in memory."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    else:
        import resource

        mark = re.search(rb"VmHWM:\s*(\d+)", _STATUS.read_bytes()) if _STATUS.exists() else None
        if mark:
            return int(mark[1]) * KiB
        # This is the second choice, since on Linux the figure starts from that of the parent process.
        unit = 1 if sys.platform == "darwin" else KiB
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def growth_during(call: Callable[[], Any]) -> tuple[dict[str, int | None], Any]:
    """Make the call. Return the columns `baseline_bytes` and `peak_bytes`, and what the call returned.

    `peak_bytes` is the growth over the baseline, or None if the system keeps no high-water mark.
    """
    room_for_ballast = available_memory() // 2
    baseline = resident()
    module_count = len(sys.modules)

    # Loading libraries may have left the mark above what is resident now, and growth below the mark would go
    # unseen. Not every system can reset the mark, so ballast fills the gap.
    old_mark = high_water_mark()
    gap = max(0, old_mark - baseline)
    ballast = resident_pages(gap + _PROBE if gap < room_for_ballast else 0)
    mark_before = high_water_mark()
    mark_moves = mark_before - old_mark > _PROBE // 2
    returned = call()
    growth = max(0, high_water_mark() - mark_before) if mark_moves else None
    del ballast

    if len(sys.modules) > module_count:  # A module that the call imported is not its memory, so read again.
        del returned
        return growth_during(call)
    return {"baseline_bytes": baseline, "peak_bytes": growth}, returned
