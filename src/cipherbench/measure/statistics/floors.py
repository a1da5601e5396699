"""A case's floor: its minimum time, and how well that minimum is known.

A machine's speed drifts for longer than a run lasts, so the medians of two runs differ by more than their
intervals allow. Noise only ever adds time, though, so the minimum is much steadier, and two runs are compared
by it.
"""

import math
from typing import NamedTuple

import pandas as pd

from cipherbench.measure.noise import QUIET
from cipherbench.measure.statistics.disturbance import QUIET_QUANTILE
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.process_time import calls_per_sample, clock_tick
from cipherbench.measure.statistics.table_checks import has_processes


class Floor(NamedTuple):
    seconds: float
    """The minimum time, after subtracting the time lost to other programs."""
    confirmed: float
    """The shortest time that at least two processes reached. It is infinite if there was only one process.

    If the case was measured in several runs, every one of them has reached this time.
    """
    reference: float
    """The shortest time of the reference task beside this case's samples. NaN if it was not recorded."""
    reference_task: str
    """Which task that was. It is empty for the task of version 0.2.0."""
    best_of_each_run: tuple[float, ...]
    """The minimum time of each run, where several runs of the case were saved in one table."""

    def machine_slowdown(self, later: "Floor") -> float:
        """How many times as slow the machine itself was at a later floor, or 1 if that is unknown."""
        ratio = later.reference / self.reference
        is_known = self.reference_task == later.reference_task and not math.isnan(ratio)
        return ratio if is_known else 1.0

    def speedup_to(self, later: "Floor") -> Estimate:
        """This floor over a later one, with a range for how well each is known and for the machine's change.

        If the later run took 10% longer on a machine that was 10% slower, the range includes "no change".
        """
        slowdown = self.machine_slowdown(later)
        low = self.seconds / later.confirmed * min(slowdown, 1)
        high = self.confirmed / later.seconds * max(slowdown, 1)
        return Estimate(self.seconds / later.seconds, low, high)


def with_steady_reference(samples: pd.DataFrame) -> pd.DataFrame:
    """The same table, with one reference time for all the quiet samples of each run.

    A single reading of the reference task has noise of its own. Taken at face value, it would make a quiet
    machine seem faster or slower from one case to the next.
    """
    if "reference_seconds" not in samples:
        return samples
    samples = samples.reset_index(drop=True)
    reference = samples["reference_seconds"].astype(float)
    runs = _numbered(samples, ["machine", "run", "experiment"])
    quiet = reference.groupby(runs).transform("quantile", QUIET_QUANTILE, interpolation="lower")
    return samples.assign(reference_seconds=reference.mask(reference <= QUIET * quiet, quiet))


def floor(samples: pd.DataFrame) -> Floor:
    """The floor of one case, from that case's samples."""
    samples = samples.reset_index(drop=True)
    samples = samples.assign(seconds=undisturbed_seconds(samples))
    runs = [_best_of_each_process(rows) for _, rows in samples.groupby(_run_numbers(samples), sort=False)]
    times = sorted(time for run in runs for time in run)
    second_best = times[1] if len(times) > 1 else math.inf
    # Nothing says which of several runs the user means, so a fast one must not hide a slow one.
    slowest_run = max(run[1] if len(run) > 1 else run[0] for run in runs)
    return Floor(
        seconds=times[0],
        confirmed=max(second_best, slowest_run),
        reference=float(samples["reference_seconds"].min()) if "reference_seconds" in samples else math.nan,
        reference_task=reference_task(samples),
        best_of_each_run=tuple(run[0] for run in runs),
    )


def reference_task(samples: pd.DataFrame) -> str:
    """The name of the reference task in these samples, or the names if they come from several versions."""
    names = samples.reindex(columns=["reference_task"])["reference_task"].astype("string").fillna("")
    return "+".join(sorted(set(names.str.lower())))  # A spreadsheet may have changed the letter case.


def undisturbed_seconds(samples: pd.DataFrame) -> pd.Series:
    """Each sample's time, less the time that it waited for its core."""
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
    """Each process's minimum time, fastest first. Without a `process` column, each sample counts as one."""
    times = run.groupby("process")["seconds"].min() if has_processes(run) else run["seconds"]
    return times.sort_values().tolist()


def _run_numbers(samples: pd.DataFrame) -> pd.Series:
    """Number the runs to which one case's samples belong, even if two runs have the same name or none."""
    names = ["machine", "run", "experiment", "version"]
    # A run takes each round once, so a round that comes again belongs to another run.
    occurrence = samples.groupby(_numbered(samples, [*names, "process", "repeat"])).cumcount()
    has_rounds = "repeat" in samples and samples["repeat"].notna().all()
    return _numbered(samples.assign(occurrence=occurrence if has_rounds else 0), [*names, "occurrence"])


def _numbered(samples: pd.DataFrame, columns: list[str]) -> pd.Series:
    """A number for each row, the same for rows that agree in those of the columns that the table has."""
    return samples.reindex(columns=columns).groupby(columns, sort=False, dropna=False).ngroup()
