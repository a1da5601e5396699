"""Timing a loop of calls, and finding how many calls a sample needs."""

import gc
import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

METHOD_VERSION = 2
"""Recorded with every sample. It goes up whenever the same code would read differently under the same timer.

In version 1, which older files have, the timer `cipher` also held up to two microseconds of ours.
"""
SAMPLE_SECONDS = 0.005
"""A shorter call is looped until a sample lasts this long, which dwarfs the clock's cost and resolution."""
WARM_EACH_SAMPLE_BELOW_SECONDS = 0.05
"""A shorter call is made once before each sample, to bring back the caches that other cases displaced."""
WARM_EACH_PROCESS_BELOW_SECONDS = 0.1
"""A shorter call is made once in each process before its samples. A longer one warms up on a short input."""
_MOST_GROWTH = 100
"""A reading near the clock's resolution is unreliable, so it may multiply the calls by at most this."""


class Reading(NamedTuple):
    """What a loop of calls measured. Every quantity is the mean for one call."""

    seconds: float
    """Wall time."""
    cpu_seconds: float
    """Process time, of all threads together."""
    returned: Any
    """What the last call returned, so that it can be checked."""
    counters: Mapping[str, float] = {}
    """Whatever else the loop counted, such as processor cycles. Each becomes a column of the samples."""


def wall_clock(call: Callable[[], Any], loops: int) -> Reading:
    """Time `loops` calls from Python."""
    earlier_calls = range(loops - 1)

    def make_calls() -> Any:
        for _ in earlier_calls:
            call()
        return call()

    return timed(make_calls, loops)


def timed(make_calls: Callable[[], Any], loops: int) -> Reading:
    """Time a function that makes `loops` calls, and returns the last result. No garbage is collected."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        cpu_start = time.process_time()
        start = time.perf_counter()
        returned = make_calls()
        seconds = time.perf_counter() - start
        cpu_seconds = time.process_time() - cpu_start
    finally:
        if collecting:
            gc.enable()
    return Reading(seconds / loops, cpu_seconds / loops, returned)


def calibrate(loop: Callable[[int], Reading], first: Reading, least_seconds: float) -> tuple[int, Reading]:
    """Return how many warm calls last `least_seconds`, and the reading of that many.

    `first` is the reading of a single, cold call.
    """

    def without_result(loops: int) -> Reading:
        return loop(loops)._replace(returned=None)  # A result may be large.

    loops = 1
    reading = without_result(1) if first.seconds < WARM_EACH_SAMPLE_BELOW_SECONDS else first
    while reading.seconds * loops < least_seconds:
        loops = loops_for(loops, reading.seconds, aim=1.2 * least_seconds)
        reading = without_result(loops)
    return loops, reading


def loops_for(loops: int, seconds: float, aim: float) -> int:
    """Return how many calls last `aim` seconds, given that each of `loops` calls took `seconds`."""
    return min(_MOST_GROWTH * loops, math.ceil(aim / max(seconds, 1e-9)))
