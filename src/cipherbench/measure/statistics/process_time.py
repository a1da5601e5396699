"""CPU use from a process clock that advances in coarse ticks.

Windows counts a process's CPU time in ticks of 15.6 ms, and a sample may last only 5 ms. Two samples in three
then read 0, and the third reads three times too much. Neither a single reading nor their median means
anything, but their sum is right on average.

The tick is recognised in the readings themselves, so a stored run needs no record of it.
"""

import math

import numpy as np
import pandas as pd

from cipherbench.crypto.backends import registry
from cipherbench.measure.statistics.estimate import Estimate

_USUAL_TICKS = (1 / 64, 0.0156, 0.01, 0.004, 0.001)
"""In seconds, longest first: the two of Windows, and those of Unix systems at 100, 250 and 1,000 Hz."""
_TOO_COARSE = "the process clock of this system ticks too seldom for samples this short"


def calls_per_sample(samples: pd.DataFrame) -> pd.Series:
    """How many messages each sample timed. A row's time for one message, times this, is what a clock read."""
    counts = samples.reindex(columns=["loops", "messages"]).astype(float).fillna(1)
    return counts["loops"] * counts["messages"]


def clock_tick(samples: pd.DataFrame) -> float:
    """The tick, in seconds, of the process clock that timed one case. It is 0 if the clock is fine enough."""
    if "cpu_seconds" not in samples:
        return 0.0
    readings = (samples["cpu_seconds"].astype(float) * calls_per_sample(samples)).dropna().to_numpy()
    if not len(readings) or _keeps_step_with_wall_clock(samples):
        return 0.0
    for tick in _USUAL_TICKS:
        nearest_multiples = np.round(readings / tick) * tick
        if np.allclose(readings, nearest_multiples, rtol=1e-5, atol=1e-7):
            return tick
    # Every call takes some time, so a reading of 0 shows a tick of unknown length. We assume the longest.
    return _USUAL_TICKS[0] if (readings == 0).any() else 0.0


def _keeps_step_with_wall_clock(samples: pd.DataFrame) -> bool:
    """Whether CPU time is always the same multiple of wall time. Then round readings lost nothing."""
    ratios = (samples["cpu_seconds"] / samples["seconds"]).dropna().to_numpy(float)
    return bool(len(ratios) > 1 and ratios[0] > 0 and np.allclose(ratios, ratios[0], rtol=1e-9, atol=0))


def cpu_use_from_ticks(samples: pd.DataFrame, tick: float) -> Estimate:
    """One case's total CPU time divided by its total wall time, so that 1 is one busy core."""
    samples = samples.dropna(subset="cpu_seconds")
    calls = calls_per_sample(samples)
    cpu_times = samples["cpu_seconds"] * calls
    wall_times = samples["seconds"] * calls
    use = float(cpu_times.sum() / wall_times.sum())

    # A sample starts at a random point between two ticks. That gives its reading a standard deviation of at
    # most half a tick for each thread. If the readings scatter more than that, their scatter counts instead.
    threads = int(samples["threads"].iloc[0]) if "threads" in samples else 1
    scatter = float((cpu_times - use * wall_times).std(ddof=0))
    deviation = max(threads * tick / 2, scatter)
    # The deviation of a sum of n readings is the square root of n times that of one. Two of those give 95%.
    half_width = 2 * deviation * math.sqrt(len(samples)) / float(wall_times.sum())

    never_ticked = cpu_times.sum() < tick / 2
    could_be_idle_or_busy = half_width > threads
    if never_ticked or could_be_idle_or_busy:
        return Estimate.unavailable(_TOO_COARSE)

    # A thread cannot use more than one core. So an excess that is small enough must come from the ticks.
    ticks_explain_any_excess = use - 2 * half_width < threads
    ceiling = threads if _runs_only_on_its_threads(samples) and ticks_explain_any_excess else math.inf
    use = min(use, ceiling)
    return Estimate(use, max(0.0, use - half_width), min(use + half_width, ceiling))


def _runs_only_on_its_threads(samples: pd.DataFrame) -> bool:
    """A GPU's driver, another language's runtime or a user's library may keep further cores busy."""
    backend = samples["backend"].iloc[0] if "backend" in samples else None
    return backend in registry.BUILT_IN and backend != registry.GPU
