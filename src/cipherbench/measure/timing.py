"""Timing any callable."""

import gc
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

SAMPLE_SECONDS = 0.005
"""A shorter call is looped until it lasts this long, which dwarfs the clock's cost and its resolution."""
SETTLE_BELOW_SECONDS = 0.05
"""A shorter call is made once before each sample, to bring back the caches that other cases displaced."""
WARM_UP_BELOW_SECONDS = 0.1
"""A shorter call is made once in each process before its samples. A longer one warms up on a short input."""


class Reading(NamedTuple):
    """The wall and process time of one call, and what the last call returned."""

    seconds: float
    cpu_seconds: float
    returned: Any


Stopwatch = Callable[[Callable[[], Any], int], Reading]


def wall_clock(call: Callable[[], Any], loops: int) -> Reading:
    earlier_calls = range(loops - 1)
    collecting = gc.isenabled()
    gc.disable()
    try:
        cpu_start, start = time.process_time(), time.perf_counter()
        for _ in earlier_calls:
            call()
        returned = call()
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    finally:
        if collecting:
            gc.enable()
    return Reading(seconds / loops, cpu_seconds / loops, returned)


def calibrate(run: Callable[[int], Reading], seconds: float, least: float) -> tuple[int, float]:
    """How many warm calls last `least` seconds, and the time of one. An earlier call took `seconds`."""
    loops = 1
    if seconds < SETTLE_BELOW_SECONDS:
        seconds = run(1).seconds
    while seconds * loops < least:
        loops = loops_for(loops, seconds, 1.2 * least)
        seconds = run(loops).seconds
    return loops, seconds


def loops_for(loops: int, seconds: float, aim: float) -> int:
    """How many calls last `aim` seconds. A reading near the clock's resolution is trusted only so far."""
    return min(100 * loops, math.ceil(aim / max(seconds, 1e-9)))
