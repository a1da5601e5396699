"""The arithmetic of 95% confidence intervals, on plain numbers.

Timing noise is proportional: a disturbance makes a call 10% slower, whatever its length. So wherever the
values are positive, we compute on their logarithms, and an interval reaches the same factor up and down.
"""

import functools
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

TAIL = 0.025
"""The probability that the true value lies beyond one end of an interval. Two such tails leave 95%."""

_FEWEST_TO_TRIM = 6
"""With fewer values than this, none can be spared as an outlier."""
_EARLY_STOP_FACTOR = 1.15
"""Every interval of a median is widened by this factor.

A run stops once its values look close together (see `stopping`), so on average they understate the noise.
"""
_MOST_FREEDOM_IN_FAR_TAILS = 5
"""The far tails of timings are skewed and heavy however many values there are.

To widen an interval, we therefore use Student's t distribution with at most this many degrees of freedom.
"""


class Interval(NamedTuple):
    """A value and the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float
    freedom: float = math.inf
    """The degrees of freedom. 0 means that the ends are hard bounds, like those of a rounded number."""


def of_median(values: Iterable[float]) -> Interval:
    """The median of independent values, with Tukey and McLaughlin's interval for a trimmed mean.

    That is Student's t interval after dropping the smallest and largest values, so that an outlier does not
    widen it. For example, 1.00, 1.01, 1.01, 1.02, 1.02 and 1.90 give 1.015 in [1.002, 1.028].

    A single value says nothing about the noise, so its interval runs from 0 to infinity.
    """
    ordered = sorted(values)
    median = float(statistics.median(ordered))
    if len(ordered) < 2 or not all(map(math.isfinite, ordered)):
        return Interval(median, 0.0, math.inf)

    if ordered[0] > 0:
        log_low, log_high, freedom = _trimmed_mean_interval([math.log(value) for value in ordered])
        low, high = _exp(log_low), _exp(log_high)
    else:
        low, high, freedom = _trimmed_mean_interval(ordered)
    # The interval is centred on the trimmed mean, and must still contain the median that it is shown with.
    return Interval(median, min(low, median), max(high, median), freedom)


def _trimmed_mean_interval(ordered: list[float]) -> tuple[float, float, int]:
    """The low end, the high end and the degrees of freedom, for values in ascending order."""
    count = len(ordered)
    dropped = _dropped_at_each_end(count)
    kept = ordered[dropped : count - dropped]
    freedom = len(kept) - 1

    # The kept values alone would understate the spread. So for the standard error, each dropped value is
    # replaced by the nearest kept one, which is called winsorizing.
    winsorized = [kept[0]] * dropped + kept + [kept[-1]] * dropped
    root_sum_of_squares = math.dist(winsorized, [statistics.fmean(winsorized)] * count)
    standard_error = root_sum_of_squares / math.sqrt(len(kept) * freedom)

    centre = statistics.fmean(kept)
    half_width = _EARLY_STOP_FACTOR * _t_quantile(freedom, TAIL) * standard_error
    return centre - half_width, centre + half_width, freedom


def _dropped_at_each_end(count: int) -> int:
    """None of 5 values, 1 of 6, 2 of 10 and 8 of 30.

    The fraction grows with the count, so that the mean of the remaining values approaches the median.
    """
    if count < _FEWEST_TO_TRIM:
        return 0
    return max(count // 5, round(count / 2 - 1.3 * math.sqrt(count)))


def widened(interval: Interval, comparisons: float) -> Interval:
    """The interval with Bonferroni's correction for being one of several that are looked at.

    Of twenty 95% intervals, one misses the truth on average. If each is made to miss twenty times less
    often, all twenty hold together with 95% confidence.
    """
    low, high = interval.low, interval.high
    if comparisons == 1 or not interval.freedom or not math.isfinite(high - low):
        return interval
    freedom = min(interval.freedom, _MOST_FREEDOM_IN_FAR_TAILS)
    growth = _t_quantile(freedom, TAIL / comparisons) / _t_quantile(freedom, TAIL)
    growth_at_each_end = (growth - 1) / 2
    if low <= 0:
        extra = growth_at_each_end * (high - low)
        return interval._replace(low=low - extra, high=high + extra)
    factor = _exp(growth_at_each_end * math.log(high / low))
    return interval._replace(low=low / factor, high=high * factor)


def propagated(function: Callable[..., float], terms: Sequence[Interval]) -> Interval:
    """`function` of the terms' values, with an interval that follows from theirs.

    The function must be monotonic: as one term grows, the result only rises or only falls.

    Two times from one machine may both be too long for the same reason. If they move the result the same
    way, as in `a + b`, their errors then add up in full: 3% and 3% give 3% of the sum. If they move it
    opposite ways, as in `a / b`, a common error cancels, so independent errors are the worst case. Those add
    in quadrature (as the root of the sum of squares): 3% and 3% give 4.2%. Hard bounds always add in full.
    """
    rises = [_rises_with(function, terms, position) for position in range(len(terms))]

    def at_ends(*, rising_high: bool, falling_high: bool) -> float:
        """The result when the terms that raise it are at one end, and those that lower it at one end."""
        arguments = []
        for term, is_rising in zip(terms, rises, strict=True):
            use_high = rising_high if is_rising else falling_high
            arguments.append(term.high if use_high else term.low)
        return function(*arguments)

    low = at_ends(rising_high=False, falling_high=True)
    high = at_ends(rising_high=True, falling_high=False)
    if all(term.freedom for term in terms) and 0 < low < high < math.inf:
        width_from_rising = math.log(at_ends(rising_high=True, falling_high=True) / low)
        width_from_falling = math.log(high / low) - width_from_rising
        factor = math.exp(math.hypot(width_from_rising, width_from_falling) / 2)
        centre = math.sqrt(low * high)
        low, high = centre / factor, centre * factor

    value = function(*(term.value for term in terms))
    freedom = min((term.freedom for term in terms if term.freedom), default=0)
    return Interval(value, min(low, value), max(high, value), freedom)


def _rises_with(function: Callable[..., float], terms: Sequence[Interval], position: int) -> bool:
    """Whether the result rises with the term at `position`. We find out by lowering that term alone."""
    highs = [term.high if term.high < math.inf else term.value for term in terms]
    one_lowered = highs.copy()
    one_lowered[position] = terms[position].low
    return function(*one_lowered) <= function(*highs)


@functools.cache
def _t_quantile(freedom: float, tail: float) -> float:
    """The value that Student's t distribution exceeds with the probability `tail`."""
    # SciPy is slow to import, and most processes that import this module never get here.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - tail))


def _exp(power: float) -> float:
    """Like `math.exp`, but it gives infinity where that would raise `OverflowError`."""
    return math.exp(power) if power < 700 else math.inf
