"""The quantities that can be asked of a case, and how each is estimated from the case's samples."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from cipherbench.measure.statistics.case_times import median_time, rounds_of
from cipherbench.measure.statistics.estimate import Estimate, combined, median
from cipherbench.measure.statistics.process_time import clock_tick, cpu_use_from_ticks
from cipherbench.measure.statistics.rounds import by_unit
from cipherbench.measure.system.memory import RESOLUTION, UNREADABLE
from cipherbench.sizes import MiB


class Quantity(NamedTuple):
    name: str
    """What a finding calls it. It is also the `metric` under which a paper's numbers hold it."""
    unit: str
    estimate: Callable[[pd.DataFrame], Estimate]
    """Estimates it from the samples of one case."""


def _speed(samples: pd.DataFrame) -> Estimate:
    return int(samples["bytes"].iloc[0]) / MiB / median_time(samples)


def _cpu_percent(samples: pd.DataFrame) -> Estimate:
    if tick := clock_tick(samples):  # The process clock is too coarse for a single sample, as on Windows.
        return 100 * cpu_use_from_ticks(samples, tick)
    percentages = 100 * samples["cpu_seconds"] / samples["seconds"]
    by_round = dict(zip(rounds_of(samples), percentages, strict=True))
    return median(float(np.mean(unit)) for unit in by_unit(by_round))


def _cpu_time(samples: pd.DataFrame) -> Estimate:
    if tick := clock_tick(samples):
        return combined(operator.mul, [cpu_use_from_ticks(samples, tick), median_time(samples)])
    return median_time(samples.assign(seconds=samples["cpu_seconds"]))


def _call_memory(samples: pd.DataFrame) -> Estimate:
    return _memory(samples, ["peak_bytes"])


def _process_memory(samples: pd.DataFrame) -> Estimate:
    return _memory(samples, ["baseline_bytes", "peak_bytes"])


def _memory(samples: pd.DataFrame, columns: list[str]) -> Estimate:
    """Return the sum of these columns in MiB. The interval spans all readings and their resolution."""
    readings = samples[columns].dropna().sum(axis=1)
    if readings.empty:
        was_never_read = samples["baseline_bytes"].isna().all()
        return Estimate.unavailable("this run did not read its memory" if was_never_read else UNREADABLE)
    low = max(0, readings.min() - RESOLUTION)
    high = readings.max() + RESOLUTION
    return Estimate(float(readings.median()), float(low), float(high), freedom=0) / MiB


TIME = Quantity("time", "s", median_time)
SPEED = Quantity("speed", "MiB/s", _speed)
CPU_PERCENT = Quantity("CPU use", "%", _cpu_percent)
CPU_TIME = Quantity("CPU time", "s", _cpu_time)
CALL_MEMORY = Quantity("memory", "MiB", _call_memory)
PROCESS_MEMORY = Quantity("memory", "MiB", _process_memory)
