"""Tables of samples in which each cipher has a chosen speed."""

import itertools

import numpy as np
import pandas as pd

from cipherbench.measure.statistics.estimate import median
from cipherbench.sizes import KiB, MiB

SPREAD = np.linspace(0.96, 1.04, 9)
"""The times of a case's samples, as multiples of their median."""
ENDS = np.array([median(SPREAD).high, median(SPREAD).low])
"""A speed divided by these gives the low and the high end of its interval."""


def made_up(speeds, sizes=(KiB, MiB), timers=("cipher", "setup"), spread=SPREAD, **columns):
    """Samples of ciphers that run at these speeds in MiB/s, in every combination of the other columns."""
    defaults = {"backend": "openssl", "threads": 1, "operation": "encrypt", "data": "text", "machine": "m"}
    choices = {name: [value] for name, value in defaults.items()} | columns
    choices |= {"cipher": speeds, "bytes": sizes, "timer": timers, "repeat": range(len(spread))}
    rows = pd.DataFrame(itertools.product(*choices.values()), columns=list(choices))
    work = (rows["bytes"] / MiB).where(rows["timer"] != "setup", 1e-3)
    seconds = work / rows["cipher"].map(speeds) * np.asarray(spread)[rows["repeat"]]
    memory = {"baseline_bytes": 30 * MiB, "peak_bytes": 2 * rows["bytes"]}
    return rows.assign(seconds=seconds, cpu_seconds=seconds, loops=1, run="run-1", **memory)
