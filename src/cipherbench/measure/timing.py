"""Timing any callable, and noting what else the machine was doing meanwhile."""

import gc
import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from cipherbench.measure.progress import say

SAMPLE_SECONDS = 0.005
"""A shorter call is looped until it lasts this long, which dwarfs the clock's cost and its resolution."""
SETTLE_BELOW_SECONDS = 0.05
"""A shorter call is made once before each sample, to bring back the caches that other cases displaced."""
WARM_UP_BELOW_SECONDS = 0.1
"""A shorter call is made once in each process before its samples. A longer one warms up on a short input."""
CALM = 1.25
"""Times the reference task's best. A shared core is well above this, and a drifting clock below."""
_SILENT_SECONDS = 3
_HASHED = bytes(32 * 1024)
_LOOPED = range(4000)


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


def reference_seconds() -> float:
    """The time of a fixed task, of a third of a millisecond, that uses nothing of ours.

    Like a cipher it keeps the core's execution units busy, so it slows down with the clock, and when another
    thread or virtual machine shares the core. The best of three leaves out interruptions.
    """
    return min(_reference() for _ in range(3))


def _reference() -> float:
    start, total = time.perf_counter(), 0
    hashlib.sha3_256(_HASHED).digest()
    for number in _LOOPED:
        total ^= number
    return time.perf_counter() - start


@dataclass(eq=False)
class Watch:
    """Takes samples when the machine is calm, if that comes within `patience` seconds in all."""

    patience: float = 0
    best: float = math.inf
    """The least time that the reference task is known to take here."""
    best_now: float = math.inf
    """The same, in this run."""
    spent: float = 0

    def take(self, sample: Callable[[], Reading], one_thread: bool) -> tuple[Reading, dict[str, float]]:
        """The sample, and its further columns: the reference's time, and that in which others had its core.

        That is wall time less process time, but only for a lone thread that was made to give way and never
        chose to: a call that sleeps, or waits for a disk or a lock, must pay for it.
        """
        process = psutil.Process()
        reference, before = self._await_calm(), process.num_ctx_switches()
        reading = sample()
        after = process.num_ctx_switches()
        reference = max(reference, reference_seconds())
        displaced = after.involuntary > before.involuntary and after.voluntary == before.voluntary
        excused = one_thread and displaced and reading.cpu_seconds
        waited = max(0.0, reading.seconds - reading.cpu_seconds) if excused else 0.0
        return reading, {"reference_seconds": reference, "waited_seconds": waited}

    def _await_calm(self) -> float:
        while True:
            began, reference = time.perf_counter(), reference_seconds()
            self.best, self.best_now = min(self.best, reference), min(self.best_now, reference)
            if reference <= CALM * self.best or self.spent >= self.patience:
                return reference
            earlier, self.spent = self.spent, self.spent + time.perf_counter() - began
            if earlier < _SILENT_SECONDS <= self.spent:
                say(
                    f"The machine is slower than usual. Waiting for calm, at most {self.patience:g} s in all."
                )
