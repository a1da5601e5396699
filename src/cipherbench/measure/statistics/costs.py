"""`costs`: each case's time as a fixed cost for a message, plus a cost for each of its bytes."""

import math
from typing import Any

import numpy as np
import pandas as pd

from cipherbench.measure.mixes import names_a_mix
from cipherbench.measure.statistics.case_times import median_cycles, median_time
from cipherbench.measure.statistics.column_names import CASE_AND_MACHINE
from cipherbench.measure.statistics.estimate import Estimate, combined
from cipherbench.measure.statistics.safety import with_unsafe_column
from cipherbench.measure.statistics.table_checks import with_a_speed

_SWEEP = [name for name in CASE_AND_MACHINE if name not in ("data", "bytes")]
"""Cases that agree in these columns are the points of one line."""


def costs(samples: pd.DataFrame) -> pd.DataFrame:
    """A row for each case that was timed at several sizes, with the line `time = fixed + per byte * bytes`.

    - `fixed_s` and `per_byte_s` are the two costs in seconds. Their 95% intervals are in `fixed_ci_low_s`,
      `fixed_ci_high_s`, `per_byte_ci_low_s` and `per_byte_ci_high_s`.
    - `fixed_cycles` and `cycles_per_byte` are the same in cycles, where the samples have those.
    - `sizes` is their number, and `misfit` is the most by which a time lies off the line, as a fraction. If
      that is large, no line describes the case: it changes its method with the length, or outgrows a cache.

    A mix is no point on that line, since its lengths also cost the processor wrong guesses at branches.
    """
    table = costs_if_any(samples)
    if table.empty:
        raise ValueError(
            "No case was timed at two sizes or more, which it takes to tell the two costs apart. "
            "A mix does not count as one."
        )
    return table


def costs_if_any(samples: pd.DataFrame) -> pd.DataFrame:
    """The table of `costs`, which may be empty."""
    samples = with_a_speed(samples)
    samples = samples[~samples["data"].map(names_a_mix)]
    rows = [
        dict(zip(_SWEEP, case, strict=True)) | _costs_of(sweep)
        for case, sweep in samples.groupby(_SWEEP, sort=False, dropna=False)
        if sweep["bytes"].nunique() > 1
    ]
    return with_unsafe_column(pd.DataFrame(rows)) if rows else pd.DataFrame()


def _costs_of(sweep: pd.DataFrame) -> dict[str, Any]:
    inputs = [rows for _, rows in sweep.groupby(["data", "bytes"], sort=False, dropna=False)]
    sizes = np.array([rows["bytes"].iloc[0] for rows in inputs], float)
    times = [median_time(rows) for rows in inputs]
    fixed, per_byte = _line(sizes, times)

    fixed_cycles = cycles_per_byte = math.nan
    in_cycles = [cycles for cycles in map(median_cycles, inputs) if cycles is not None]
    if len(in_cycles) == len(inputs):
        fixed_cycles, cycles_per_byte = (cost.value for cost in _line(sizes, in_cycles))

    on_the_line = fixed.value + per_byte.value * sizes
    return {
        "sizes": len(set(sizes)),
        "fixed_s": fixed.value,
        "fixed_ci_low_s": fixed.low,
        "fixed_ci_high_s": fixed.high,
        "per_byte_s": per_byte.value,
        "per_byte_ci_low_s": per_byte.low,
        "per_byte_ci_high_s": per_byte.high,
        "fixed_cycles": fixed_cycles,
        "cycles_per_byte": cycles_per_byte,
        "misfit": float(np.abs(on_the_line / [time.value for time in times] - 1).max()),
    }


def _line(sizes: Any, times: list[Estimate]) -> tuple[Estimate, Estimate]:
    """The intercept and the slope, by least squares on the relative errors.

    On the errors themselves, the noise of the longest message would swamp the fixed cost. Either result is a
    weighted sum of the times, so it is taken within each round and gets its interval as any other sum does.
    """
    weights = 1 / np.array([time.value for time in times])
    longest = sizes.max()  # Dividing by it keeps the two columns at a like scale.
    intercept, slope = np.linalg.pinv(np.column_stack([weights, weights * sizes / longest])) * weights

    def weighted_sum(factors: Any) -> Estimate:
        return combined(lambda *values: float(factors @ values), times)

    return weighted_sum(intercept), weighted_sum(slope / longest)
