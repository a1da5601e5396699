"""What a case costs when nothing disturbs it: the one figure on which two separate runs can agree.

A machine has moods that last longer than a run, so the medians of two runs differ by more than their
intervals allow. Disturbance only ever adds time, though, and the floor under the samples is sharp.
`benchmarks/error_bars.py` measures how often this method is wrong.
"""

import math
from typing import NamedTuple

import pandas as pd

from cipherbench.results.estimate import Estimate

WITNESSES = 2
"""A floor is known as closely as this many processes agree on it."""


class Floor(NamedTuple):
    seconds: float
    confirmed: float
    """The best time of the last witness."""
    reference: float
    """The least time of the reference task around the witnesses' best samples."""


def floor(samples: pd.DataFrame) -> Floor:
    """Of one case. Where the samples do not say which process took them, each has to count as one."""
    rows = samples.reindex(columns=["seconds", "waited_seconds", "reference_seconds", "run", "process"])
    rows = rows.assign(own=rows["seconds"] - rows["waited_seconds"].fillna(0))
    best = rows.assign(own=rows["own"].where(rows["own"] > 0, rows["seconds"])).sort_values("own")
    if has_processes(samples):
        best = best.drop_duplicates(["run", "process"])
    times, references = best["own"].to_numpy()[:WITNESSES], best["reference_seconds"][:WITNESSES].dropna()
    return Floor(float(times[0]), float(times[-1]) if len(times) == WITNESSES else math.inf, references.min())


def has_processes(samples: pd.DataFrame) -> bool:
    return "process" in samples and bool(samples["process"].notna().all())


def speedup(before: pd.DataFrame, after: pd.DataFrame) -> Estimate:
    """Of one case from one run to another.

    The range allows for how loosely each floor is known, and for as much of the change as the machine's
    own, which the reference task shows, could explain.
    """
    old, new = floor(before), floor(after)
    mood = 1.0 if math.isnan(shift := new.reference / old.reference) else shift
    low, high = old.seconds / new.confirmed * min(mood, 1), old.confirmed / new.seconds * max(mood, 1)
    return Estimate(old.seconds / new.seconds, low, high)
