"""`compare`: the speed of each case relative to a baseline in the same table of samples."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cipherbench.measure.progress import say
from cipherbench.measure.statistics.case_times import median_time, unit_of
from cipherbench.measure.statistics.column_names import CASE_AND_MACHINE
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.safety import with_unsafe_column
from cipherbench.measure.statistics.table_checks import method_versions, with_columns
from cipherbench.sizes import parse_size

_BASELINE_COLUMNS = [*CASE_AND_MACHINE, "run"]
"""The columns by which a baseline can be chosen."""


def compare(samples: pd.DataFrame, baseline: Mapping[str, Any]) -> pd.DataFrame:
    """How many times as fast as its baseline each case is, byte for byte, with a 95% interval.

    A case's baseline is the case that has the values in `baseline` and is otherwise the same. With
    `{"backend": "pycryptodome"}`, AES on OpenSSL at 1 MiB is compared with AES on PyCryptodome at 1 MiB.
    Cases that have no baseline are left out, and a notice counts them.

    Cases on different machines are compared only if `baseline` names a `machine`. The table then has the
    further column `baseline_machine`.
    """
    samples = with_columns(samples, [*CASE_AND_MACHINE, "seconds"])
    wanted = _checked_baseline(samples, baseline)
    columns = list(dict.fromkeys([*CASE_AND_MACHINE, *wanted]))
    size_position = columns.index("bytes")
    groups = dict(iter(samples.groupby(columns, sort=False, dropna=False)))
    times = {case: median_time(group) for case, group in groups.items()}

    rows = []
    across_methods = 0
    for case, time in times.items():
        baseline_case = tuple(wanted.get(column, value) for column, value in zip(columns, case, strict=True))
        if baseline_case not in times:
            continue
        baseline_time = times[baseline_case]
        across_methods += len(method_versions(groups[case]) | method_versions(groups[baseline_case])) > 1
        time_ratio = Estimate.certain(1.0) if case == baseline_case else baseline_time / time
        # The sizes differ if the baseline is a size. Twice the bytes in the same time is twice as fast.
        speedup = time_ratio * (case[size_position] / baseline_case[size_position])
        rows.append([*case, speedup.value, speedup.low, speedup.high, unit_of(time, baseline_time)])

    if not rows:
        raise ValueError(f"No case has all the values of the baseline {dict(baseline)}.")
    if len(rows) < len(times):
        say(f"Left out: {len(times) - len(rows)} of {len(times)} cases, which have no baseline {wanted}.")
    if across_methods:
        say(
            f"{across_methods} of {len(rows)} cases were timed by another version of the method than their "
            "baseline, which alone changes the time of a short call. See the column method_version."
        )
    table = with_unsafe_column(pd.DataFrame(rows, columns=[*columns, "speedup", "ci_low", "ci_high", "unit"]))
    if "machine" in wanted:
        return table.assign(baseline_machine=wanted["machine"])
    return table


def _checked_baseline(samples: pd.DataFrame, baseline: Mapping[str, Any]) -> dict[str, Any]:
    """The baseline with its values spelt as in the samples: `"1 KiB"` as 1024, `"OpenSSL"` as `"openssl"`."""
    if not isinstance(baseline, Mapping) or not baseline or not set(baseline) <= set(_BASELINE_COLUMNS):
        raise ValueError(
            f"baseline must give values for some of {', '.join(_BASELINE_COLUMNS)}, "
            f"as in {{'backend': 'pycryptodome'}}; got {baseline!r}."
        )
    wanted = {}
    for column, given in baseline.items():
        present = samples[column].unique().tolist()
        value = parse_size(given) if column == "bytes" else given
        if value not in present and isinstance(value, str):
            value = value.lower()
        if value not in present:
            raise ValueError(f"No sample has {column} {given!r}. They have {', '.join(map(str, present))}.")
        wanted[column] = value
    return wanted
