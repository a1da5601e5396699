"""CPU use from a process clock that advances in ticks.

Windows counts process time in ticks of 15.6 ms, and a sample may last 5 ms. Most samples then read 0, and the
others three times too much. No single reading means anything, and neither does their median, but their sum
is right on average. The tick is recognised in the readings themselves, so stored runs need no record of it.
"""

import math

import numpy as np
import pandas as pd

from cipherbench.crypto.backends import registry
from cipherbench.measure.statistics.estimate import Estimate

_TICKS = (1 / 64, 0.0156, 0.01, 0.004, 0.001)
"""In seconds, longest first: those of Windows, and of Unix systems that count at 100, 250 or 1,000 Hz."""
TOO_COARSE = "the process clock of this system ticks too seldom for samples this short"


def calls_per_sample(samples: pd.DataFrame) -> pd.Series:
    """The factor from a row's times, which are those of one message, to the times that the clocks read."""
    counts = samples.reindex(columns=["loops", "messages"]).astype(float).fillna(1)
    return counts["loops"] * counts["messages"]


def clock_tick(samples: pd.DataFrame) -> float:
    """The step, in seconds, of the process clock that timed one case. 0 for a clock that has no ticks."""
    if "cpu_seconds" not in samples:
        return 0.0
    readings = (samples["cpu_seconds"].astype(float) * calls_per_sample(samples)).dropna().to_numpy()
    if not len(readings):
        return 0.0
    shares = (samples["cpu_seconds"] / samples["seconds"]).dropna().to_numpy(float)
    if len(shares) > 1 and shares[0] > 0 and np.allclose(shares, shares[0], rtol=1e-9, atol=0):
        return 0.0  # However round they are, readings that keep exact step with the wall clock lost nothing.
    for tick in _TICKS:
        if np.allclose(readings, np.round(readings / tick) * tick, rtol=1e-5, atol=1e-7):
            return tick
    # Every call takes some time, so a reading of 0 shows a tick even if it is none of the usual ones.
    return _TICKS[0] if (readings == 0).any() else 0.0


def share_from_ticks(samples: pd.DataFrame, tick: float) -> Estimate:
    """One case's process time over its wall time, where 1 is a whole core, from all its samples together."""
    samples = samples.dropna(subset="cpu_seconds")
    calls = calls_per_sample(samples)
    busy, wall = samples["cpu_seconds"] * calls, samples["seconds"] * calls
    share = float(busy.sum() / wall.sum())

    # Where a sample starts within a tick is chance, which gives its reading a standard deviation of at most
    # half a tick for each thread. The readings' own scatter counts instead if it is larger.
    threads = int(samples["threads"].iloc[0]) if "threads" in samples else 1
    deviation = max(threads * tick / 2, float((busy - share * wall).std(ddof=0)))
    reach = 2 * deviation * math.sqrt(len(samples)) / float(wall.sum())
    if busy.sum() < tick / 2 or reach > threads:  # The latter would fit idle threads as well as busy ones.
        return Estimate.unavailable(TOO_COARSE)

    # A thread cannot use more than a core, so an excess that the ticks can explain is theirs.
    most = threads if _runs_only_on_its_threads(samples) and share - 2 * reach < threads else math.inf
    share = min(share, most)
    return Estimate(share, max(0.0, share - reach), min(share + reach, most))


def _runs_only_on_its_threads(samples: pd.DataFrame) -> bool:
    """A GPU's driver, another runtime or a reader's library may keep further cores busy."""
    backend = samples["backend"].iloc[0] if "backend" in samples else None
    return backend in registry.BUILT_IN and backend != registry.GPU
