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


class Reading(NamedTuple):
    """The wall and process time of one call, and what the last call returned."""

    seconds: float
    cpu_seconds: float
    returned: Any


Stopwatch = Callable[[Callable[[], Any], int], Reading]


class Calibration(NamedTuple):
    loops: int
    settle: bool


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


def calibrate(call: Callable[[], Any], stopwatch: Stopwatch, seconds: float) -> Calibration:
    """How to sample a warm call. `seconds` is what one earlier call took."""
    loops = 1
    if seconds < SETTLE_BELOW_SECONDS:
        seconds = stopwatch(call, 1).seconds
    while seconds * loops < SAMPLE_SECONDS:
        # Aim a little high, and trust a reading near the clock's resolution only so far.
        loops = min(100 * loops, math.ceil(1.2 * SAMPLE_SECONDS / max(seconds, 1e-9)))
        seconds = stopwatch(call, loops).seconds
    return Calibration(loops, settle=seconds < SETTLE_BELOW_SECONDS)


def sample(
    call: Callable[[], Any],
    stopwatch: Stopwatch,
    calibration: Calibration,
    just_before: Callable[[], None] = lambda: None,
) -> Reading:
    if calibration.settle:
        call()
    just_before()
    return stopwatch(call, calibration.loops)
