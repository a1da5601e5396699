"""A case's floor: its minimum time, and how well that is known.

A machine's speed drifts for longer than a run lasts, so the medians of two runs differ by more than their
intervals allow. Disturbance only ever adds time, though, so the minimum is much steadier.
"""

import math
from typing import NamedTuple

import pandas as pd

from cipherbench.measure.statistics.disturbance import CALM_QUANTILE
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.process_time import calls_per_sample, clock_tick
from cipherbench.measure.statistics.samples import has_processes

_REFERENCE_SCATTER = 1.25
"""On a quiet machine the reference task often takes this many times its best, and the ciphers no longer."""


class Floor(NamedTuple):
    seconds: float
    """The best sample, less the time in which other programs had the core."""
    confirmed: float
    """The time that a second process reached too, in every run that has one. Infinite for a lone process."""
    reference: float
    """The time of the reference task in the calmest moment that the case met. NaN if it was not recorded."""
    best_of_each_run: tuple[float, ...]
    """There are several if the case was measured in several runs, which were then saved in one table."""

    def machine_slowdown(self, later: "Floor") -> float:
        """How many times as slow the machine itself was at a later floor. 1 if that is unknown."""
        ratio = later.reference / self.reference
        return 1.0 if math.isnan(ratio) else ratio

    def speedup_to(self, later: "Floor") -> Estimate:
        """The range allows for how loosely each floor is known, and for the machine's own change."""
        slowdown = self.machine_slowdown(later)
        low = self.seconds / later.confirmed * min(slowdown, 1)
        high = self.confirmed / later.seconds * max(slowdown, 1)
        return Estimate(self.seconds / later.seconds, low, high)


def with_steady_reference(samples: pd.DataFrame) -> pd.DataFrame:
    """A whole table, in which every calm sample of a run has the same reference time.

    One reading of the reference task scatters far more than a cipher's time does. Taken at face value, it
    would make a quiet machine seem a tenth faster or slower from one case to the next.
    """
    if "reference_seconds" not in samples:
        return samples
    samples = samples.reset_index(drop=True)
    reference = samples["reference_seconds"].astype(float)
    runs = _numbered(samples, ["machine", "run", "experiment"])
    calm = reference.groupby(runs).transform("quantile", CALM_QUANTILE, interpolation="lower")
    return samples.assign(reference_seconds=reference.mask(reference <= _REFERENCE_SCATTER * calm, calm))


def floor(samples: pd.DataFrame) -> Floor:
    """Of the samples of one case."""
    samples = samples.reset_index(drop=True)
    samples = samples.assign(seconds=_undisturbed_seconds(samples))
    runs = [_best_of_each_process(rows) for _, rows in samples.groupby(_run_numbers(samples), sort=False)]
    best, second_best, *_ = [*sorted(time for run in runs for time in run), math.inf]
    # Nothing says which of several runs is the one that is meant, so a fast one must not hide a slow one.
    slowest_run = max(run[1] if len(run) > 1 else run[0] for run in runs)
    reference = samples["reference_seconds"].min() if "reference_seconds" in samples else math.nan
    return Floor(best, max(second_best, slowest_run), float(reference), tuple(run[0] for run in runs))


def _undisturbed_seconds(samples: pd.DataFrame) -> pd.Series:
    seconds = samples["seconds"]
    if "waited_seconds" not in samples:
        return seconds
    waited = samples["waited_seconds"].astype(float).fillna(0)
    if "messages" in samples and "cpu_seconds" in samples:
        # Files of 0.2.0 give the wait of a whole batch beside the times of one of its messages.
        waited = waited.mask(samples["messages"] > 1, waited.clip(upper=seconds - samples["cpu_seconds"]))
    # A wait is wall time less process time, so up to one tick of it may be the process clock's rounding.
    waited = (waited - clock_tick(samples) / calls_per_sample(samples)).clip(lower=0)
    return (seconds - waited).where(waited < seconds, seconds)


def _best_of_each_process(run: pd.DataFrame) -> list[float]:
    """Fastest first. Where the samples do not say which process took them, each has to count as one."""
    times = run.groupby("process")["seconds"].min() if has_processes(run) else run["seconds"]
    return times.sort_values().tolist()


def _run_numbers(samples: pd.DataFrame) -> pd.Series:
    """Which run each sample of one case is of, even if two runs have the same name or none."""
    names = ["machine", "run", "experiment", "version"]
    # A run takes each round once, so a round that comes again belongs to another run.
    occurrence = samples.groupby(_numbered(samples, [*names, "process", "repeat"])).cumcount()
    has_rounds = "repeat" in samples and samples["repeat"].notna().all()
    return _numbered(samples.assign(occurrence=occurrence if has_rounds else 0), [*names, "occurrence"])


def _numbered(samples: pd.DataFrame, columns: list[str]) -> pd.Series:
    """A number for each row, the same for rows that agree in those of the columns that the table has."""
    return samples.reindex(columns=columns).groupby(columns, sort=False, dropna=False).ngroup()
