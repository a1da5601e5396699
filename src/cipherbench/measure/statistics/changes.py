"""What both gates share: the verdict on a change in speed, and the rule by which a change passes.

`regression.py` compares two runs, and `paired.py` the back ends that took turns in one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.statistics.table_checks import flagged
from cipherbench.sizes import format_size

SLOWER, FASTER, NO_SLOWER, TOO_NOISY = "slower", "faster", "no slower", "too noisy"
ONLY_BEFORE, ONLY_AFTER = "only before", "only after"
OTHER_METHOD = "other method"
TOLERANCE = 0.05
PARTIAL = "partial"
"""The column that marks the samples of a run that was cut short."""
UNFINISHED = "unfinished_cases"
"""The column in which a saved run counts the cases that crashed, since they have no rows of their own."""


class NothingInCommon(ValueError):
    """There is no case that could be compared."""


class Comparison(NamedTuple):
    table: pd.DataFrame
    """A row for each case, with the `columns` of its change."""
    doubts: list[str]
    """Each reason why a slowdown of twice the tolerance cannot be ruled out, with advice on what to do.

    Cases that are certainly slower are not listed here.
    """


def check_tolerance(tolerance: float) -> None:
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be a fraction of 0 or more, such as 0.05; got {tolerance!r}.")


def is_partial(samples: pd.DataFrame) -> bool:
    return flagged(samples, PARTIAL)


def has_unfinished_cases(samples: pd.DataFrame) -> bool:
    return bool(samples.attrs.get("unfinished")) or flagged(samples, UNFINISHED)


def verdict(speedup: Estimate, tolerance: float) -> str:
    limit = 1 + tolerance
    if speedup.high * limit < 1:
        return SLOWER
    if speedup.low > limit:
        return FASTER
    return NO_SLOWER if speedup.low * limit >= 1 else TOO_NOISY


def rules_out_twice(speedup: Estimate, tolerance: float) -> bool:
    """Whether a case that is `too noisy` may still pass, since its whole range is under twice the tolerance.

    No measurement can tell a change just under the tolerance from one just over it.
    """
    return speedup.low * (1 + 2 * tolerance) >= 1


def columns(before: float, after: float, speedup: Estimate, its_verdict: str) -> dict[str, Any]:
    return {
        "before_s": before,
        "after_s": after,
        "speedup": speedup.value,
        "ci_low": speedup.low,
        "ci_high": speedup.high,
        "verdict": its_verdict,
    }


def worst_ratio(speedup: Estimate) -> str:
    """How many times as long the case may take, at the far end of its range."""
    return f"{1 / speedup.low if speedup.low > 0 else math.inf:.3g}"


def some(cases: Sequence[Mapping[str, Any]]) -> str:
    """Name the first of these cases, and count the others."""
    first = cases[0]
    details = f"{first['operation']}, {format_size(first['bytes'])}, timer {first['timer']}"
    name = f"{first['cipher']} on {first['backend']} ({details})"
    return name if len(cases) == 1 else f"{name} and {len(cases) - 1} more"
