"""A race is one call of `cipherbench.benchmark`, read as the speed of each entrant."""

from typing import Any

import numpy as np

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.statistics.case_times import median_time
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.trial import Trial
from cipherbench.sizes import MiB

SIMD, SCALAR = "numba-simd", "numba-scalar"


def _most_direct_call(case: Case, source: memoryview, out: memoryview) -> Trial:
    has_native = registry.load(case.backend).has_native(case.specs[0], setup=False)
    return TIMERS["native" if has_native else "cipher"].bind(case, source, out)


MOST_DIRECT = Timer("native, or else cipher", _most_direct_call, uses_out=True)
"""It lets the Python libraries take turns with compiled code, without timing that from Python as well."""


def _on_ordinary_buffers(case: Case, source: memoryview, out: memoryview) -> Trial:
    return _most_direct_call(case, memoryview(bytes(source)), np.zeros(len(out), np.uint8).data)


AS_ALLOCATED = Timer("the same, on ordinary buffers", _on_ordinary_buffers, uses_out=True)
"""The message is `bytes` and the result goes to a NumPy array. A benchmark's own buffers start on a page."""


def run_race(*what: Any, by: str | list[str], rounds: int, **options: Any) -> dict[Any, Estimate]:
    """Call `benchmark(*what, **options)`, and return each case's MiB/s by its values in the columns `by`.

    Dividing two of these speeds pairs their samples by round, exactly as `cipherbench.compare` does. Its
    table would not do here, since a target over many cases must widen each interval.
    """
    options = {"operations": "encrypt", "timers": MOST_DIRECT} | options
    samples = cb.benchmark(*what, repeats=rounds, progress=False, fresh=True, **options)
    if unfinished := samples.attrs.get("unfinished"):  # A target must not hold because its peer crashed.
        raise SystemExit(f"The race did not finish: {unfinished[0]['reason']}.")
    return {
        key: int(rows["bytes"].iloc[0]) / MiB / median_time(rows)
        for key, rows in samples.groupby(by, sort=False)
    }
