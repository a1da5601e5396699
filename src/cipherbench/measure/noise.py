"""Noting how much other programs disturb each sample.

Two things are recorded beside a sample: the time of a fixed reference task, which shows how fast the core was
at that moment, and the time that the sample spent waiting for its core. `statistics/disturbance.py` and
`statistics/floors.py` read them.
"""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

from cipherbench.measure.progress import say
from cipherbench.measure.timing import Reading

QUIET = 1.25
"""The machine is quiet while the reference task takes at most this many times its best time.

A core that another program shares is well above this, and a drifting clock frequency stays below it.
"""
REFERENCE_TASK = "sha3-256"
"""Recorded with every sample, since the times of two different tasks cannot be compared."""
_REFERENCE_INPUT = bytes(64 * 1024)
_SILENT_SECONDS = 3
"""A wait for a quiet machine is announced once it has lasted this long."""


def reference_seconds() -> float:
    """The time of the reference task, which is about a tenth of a millisecond.

    The task is one call to a hash function of the standard library, so no change to this package or to a
    cipher under test can affect it. Like a cipher, it keeps the core's execution units busy, and so slows
    down when the clock does or another thread shares the core. It must run no Python loop: the time of
    interpreted code varies by a third on a quiet machine. The best of three tries leaves out interruptions.
    """
    best = math.inf
    for _ in range(3):
        start = time.perf_counter()
        hashlib.sha3_256(_REFERENCE_INPUT).digest()
        best = min(best, time.perf_counter() - start)
    return best


@dataclass(eq=False)
class NoiseMonitor:
    """Takes samples, and notes how much each was disturbed. It can first wait for the machine to be quiet."""

    patience: float = 0
    """The most seconds to spend waiting for a quiet machine, over the whole run."""
    best: float = math.inf
    """The shortest time that the reference task is known to take on this machine."""
    best_now: float = math.inf
    """The shortest time that it has taken in this run."""
    spent: float = 0
    """The seconds spent waiting for a quiet machine so far."""

    def take(self, sample: Callable[[], Reading], one_thread: bool) -> tuple[Reading, dict[str, Any]]:
        """Take the sample, and return it with the columns that describe its disturbance.

        `waited_seconds` is wall time less process time, but only for a single thread that the system
        interrupted and that never yielded its core by choice. A call that sleeps, or waits for a disk or a
        lock, is slow by its own doing.
        """
        process = psutil.Process()
        reference_before = self._wait_until_quiet()
        switches_before = process.num_ctx_switches()
        reading = sample()
        switches_after = process.num_ctx_switches()
        reference_after = reference_seconds()

        was_interrupted = switches_after.involuntary > switches_before.involuntary
        yielded = switches_after.voluntary > switches_before.voluntary
        waited = 0.0
        if one_thread and was_interrupted and not yielded and reading.cpu_seconds:
            waited = max(0.0, reading.seconds - reading.cpu_seconds)
        return reading, {
            "reference_seconds": max(reference_before, reference_after),
            "waited_seconds": waited,
            "reference_task": REFERENCE_TASK,
        }

    def _wait_until_quiet(self) -> float:
        """Repeat the reference task until it is quick or the patience is spent, and return its last time."""
        while True:
            start = time.perf_counter()
            reference = reference_seconds()
            self.best = min(self.best, reference)
            self.best_now = min(self.best_now, reference)
            if reference <= QUIET * self.best or self.spent >= self.patience:
                return reference
            spent_before = self.spent
            self.spent += time.perf_counter() - start
            if spent_before < _SILENT_SECONDS <= self.spent:
                say(
                    "The machine is slower than usual. Waiting for it to become quiet, "
                    f"for at most {self.patience:g} s over the whole run."
                )
