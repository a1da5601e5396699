"""Noting how far other programs disturbed each sample."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from cipherbench.measure.progress import say
from cipherbench.measure.timing import Reading

CALM = 1.25
"""Times the reference task's best. A shared core is well above this, and a drifting clock below."""
_SILENT_SECONDS = 3
_HASHED = bytes(32 * 1024)
_LOOPED = range(4000)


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
class NoiseMonitor:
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
