"""Memory readings, each meant to run in a fresh process. This module imports little, so as to add little."""

import re
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from cipherbench.measure.case import Case, Trial
from cipherbench.measure.fresh import resident_pages
from cipherbench.sizes import KiB, MiB

RESOLUTION = 512 * KiB
"""How far a reading may be off: the kernel counts resident pages in batches, and allocators keep some."""
UNREADABLE = "this system does not keep a process's peak memory"
STATUS = Path("/proc/self/status")
_PROBE = 4 * MiB
TRACE_INTERVAL_SECONDS = 0.002
TRACE_MARGIN_SECONDS = 0.05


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


def read_peak(source: memoryview, case: Case) -> dict[str, int | None]:
    """`baseline_bytes` and `peak_bytes` for one call, and the `checksum` of its result."""
    trial = _ready(source, case)
    reading, returned = growth_during(lambda: trial.stopwatch(trial.call, 1).returned)
    return reading | {"checksum": zlib.crc32(trial.output(returned))}


def growth_during(call: Callable[[], Any]) -> tuple[dict[str, int | None], Any]:
    """`baseline_bytes` and `peak_bytes`, and what the call returned. The peak is None if it is unreadable."""
    baseline, modules = resident(), len(sys.modules)

    # Loading libraries may have left the mark above what is resident now, and growth below the mark would go
    # unseen. Not every system can reset it, so ballast fills the gap. A bit more shows that the mark moves.
    mark = high_water_mark()
    gap = max(0, mark - baseline)
    ballast = resident_pages(gap + _PROBE if gap < psutil.virtual_memory().available // 2 else 0)
    before = high_water_mark()
    returned = call()
    growth = max(0, high_water_mark() - before) if before - mark > _PROBE // 2 else None
    del ballast
    if len(sys.modules) > modules:  # A module that only a long message needs is not the call's memory.
        del returned
        return growth_during(call)
    return {"baseline_bytes": baseline, "peak_bytes": growth}, returned


def trace(source: memoryview, case: Case) -> list[tuple[float, float]]:
    """What memory_profiler sees around one call: seconds since it began, and MiB above the first reading."""
    from memory_profiler import memory_usage

    trial = _ready(source, case)

    def watched() -> float:
        time.sleep(TRACE_MARGIN_SECONDS)
        began = time.time()
        result = trial.call()
        time.sleep(TRACE_MARGIN_SECONDS)
        del result
        return began

    # Left to itself, memory_profiler samples ten times a second and runs a short function again and again.
    readings, began = memory_usage(
        (watched,), interval=TRACE_INTERVAL_SECONDS, timestamps=True, retval=True, max_iterations=1
    )
    return [(moment - began, mib - readings[0][0]) for mib, moment in readings]


def _ready(source: memoryview, case: Case) -> Trial:
    case.warm_up()
    out = resident_pages(case.ciphertext_size(len(source)) if case.timer.uses_out else 0)
    return case.timer.bind(case, source, out)
