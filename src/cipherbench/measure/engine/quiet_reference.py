"""Remembering, from run to run, how long the noise monitor's reference task takes on a quiet machine.

A machine can be slow for longer than a whole run. From its own readings alone, that run would not notice.
"""

import math
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from cipherbench.measure.engine.journal import LIFETIME_SECONDS
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.noise import QUIET, REFERENCE_TASK, NoiseMonitor


def recall(conditions: str) -> float:
    """Return the task's time in the last quiet run under these conditions, or infinity if none is recent."""
    path = _path(conditions)
    with suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < LIFETIME_SECONDS:
            return float(path.read_bytes())
    return math.inf


def remember(conditions: str, noise: NoiseMonitor) -> None:
    """Keep the task's best time in a finished run, if the machine was quiet at some moment of it."""
    if noise.best_now <= QUIET * noise.best < math.inf:
        path = _path(conditions)
        with suppress(OSError):  # Without the file, the next run only takes longer to learn what quiet is.
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, repr(noise.best_now).encode())


def _path(conditions: str) -> Path:
    return platformdirs.user_cache_path("cipherbench") / f"reference-{REFERENCE_TASK}-{conditions}"
