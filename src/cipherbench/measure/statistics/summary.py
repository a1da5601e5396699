"""`summarize`: one row for each case of a table of samples."""

import math
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.case_times import is_noisy, median_cycles, median_time, unit_of
from cipherbench.measure.statistics.column_names import CASE_AND_MACHINE, SETUP_TIMERS
from cipherbench.measure.statistics.process_time import clock_tick, cpu_use_from_ticks
from cipherbench.measure.statistics.safety import with_unsafe_column
from cipherbench.measure.statistics.table_checks import flagged, with_columns
from cipherbench.sizes import MiB

_COLUMNS = [
    *CASE_AND_MACHINE,
    "n",
    "median_s",
    "ci_low_s",
    "ci_high_s",
    "mib_per_s",
    "cpu_percent",
    "peak_mib",
    "noisy",
    "unit",
    "rekeys",
    "messages_per_s",
    "cycles",
    "cycles_per_byte",
]


def summarize(samples: pd.DataFrame) -> pd.DataFrame:
    """A row for each case and machine: median time and its 95% interval, speed, cycles, CPU use, memory."""
    samples = with_columns(samples, [*CASE_AND_MACHINE, "seconds", "cpu_seconds", "peak_bytes"])
    rows = [
        _summary_row(dict(zip(CASE_AND_MACHINE, case, strict=True)), case_samples)
        for case, case_samples in samples.groupby(CASE_AND_MACHINE, sort=False, dropna=False)
    ]
    return with_unsafe_column(pd.DataFrame(rows, columns=_COLUMNS))


def _summary_row(case: dict[str, Any], samples: pd.DataFrame) -> dict[str, Any]:
    time = median_time(samples)
    has_speed = case["timer"] not in SETUP_TIMERS
    counted = median_cycles(samples)
    cycles = math.nan if counted is None else counted.value
    return case | {
        "n": len(samples),
        "median_s": time.value,
        "ci_low_s": time.low,
        "ci_high_s": time.high,
        "mib_per_s": case["bytes"] / MiB / time.value if has_speed else math.nan,
        "cpu_percent": _cpu_percent(samples),
        "peak_mib": samples["peak_bytes"].astype(float).dropna().median() / MiB,
        "noisy": is_noisy(time),
        "unit": unit_of(time),
        "rekeys": flagged(samples, "rekeys"),
        "messages_per_s": 1 / time.value if has_speed else math.nan,
        "cycles": cycles,
        "cycles_per_byte": cycles / case["bytes"] if has_speed and case["bytes"] else math.nan,
    }


def _cpu_percent(samples: pd.DataFrame) -> float:
    """One case's CPU time as a percentage of its wall time, so that 100 is one busy core."""
    tick = clock_tick(samples)
    if not tick:
        return 100 * samples["cpu_seconds"].sum(skipna=False) / samples["seconds"].sum()
    # The summary shows no interval for this number, so it stays empty where a coarse clock makes it a guess.
    use = cpu_use_from_ticks(samples, tick)
    return math.nan if is_noisy(use) else 100 * use.value
