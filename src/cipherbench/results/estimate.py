"""Measured values with 95% intervals, and arithmetic that carries the intervals along."""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import scipy  # Its statistics load on first use, which a process that only measures never reaches.

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class Estimate:
    """A quantity that cannot be negative. One that could not be measured says why in `missing`."""

    value: float
    low: float
    high: float
    missing: str = ""
    rounds: Mapping[Hashable, float] = field(default_factory=dict, compare=False, repr=False)
    """The value in each round of an interleaved run, if this is the median of those."""

    @classmethod
    def unavailable(cls, reason: str) -> "Estimate":
        return cls(math.nan, math.nan, math.nan, reason)

    def __add__(self, amount: float) -> "Estimate":
        return Estimate(self.value + amount, self.low + amount, self.high + amount, self.missing)

    def __mul__(self, factor: float) -> "Estimate":
        rounds = {key: value * factor for key, value in self.rounds.items()}
        return Estimate(self.value * factor, self.low * factor, self.high * factor, self.missing, rounds)

    __rmul__ = __mul__

    def __rtruediv__(self, numerator: float) -> "Estimate":
        inverse = Estimate(numerator, numerator, numerator) / self
        return replace(
            inverse, rounds={key: _quotient(numerator, value) for key, value in self.rounds.items()}
        )

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        """A ratio, with an interval of its own.

        Estimates from the same rounds are divided round by round, which cancels the machine's drift. Others
        are taken as independent. On the logarithmic scale their ratio is a difference, whose limits follow
        from those of its terms, added in quadrature (the "method of variance estimates recovery").
        """
        if not isinstance(other, Estimate):
            return self * (1 / other)
        if self.missing or other.missing:
            return Estimate.unavailable(self.missing or other.missing)
        if self.rounds and self.rounds.keys() == other.rounds.keys():
            return median_of_rounds(
                {key: _quotient(value, other.rounds[key]) for key, value in self.rounds.items()}
            )
        if not self.value or not other.value:  # No logarithms: take the extremes.
            low, high = _quotient(self.low, other.high), _quotient(self.high, other.low)
            return Estimate(_quotient(self.value, other.value), low, high)
        ratio = self.value / other.value
        below = math.hypot(_gap(self.low, self.value), _gap(other.value, other.high))
        above = math.hypot(_gap(self.value, self.high), _gap(other.low, other.value))
        return Estimate(ratio, ratio * math.exp(-below), ratio * math.exp(above))

    def __format__(self, spec: str) -> str:
        if self.missing:
            return "not measured"
        value, low, high = (
            format(x, spec) if spec else rounded(x) for x in (self.value, self.low, self.high)
        )
        return f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


def rounded(number: float, digits: int = 3) -> str:
    """Three significant digits or the whole number, with an exponent only for the very small."""
    if not math.isfinite(number) or abs(number) < 1e-6:
        return f"{number:.{digits}g}"
    exponent = int(f"{number:.{digits - 1}e}".partition("e")[2])
    return f"{number:,.{max(0, digits - 1 - exponent)}f}"


def median(values: Iterable[float]) -> Estimate:
    """The median, with an interval that assumes nothing about the distribution if there are 6 values or more.

    With fewer, no two of them bracket the median 19 times in 20, and the interval is Student's, on the
    logarithms. A single value says nothing about the spread.
    """
    ordered = np.sort(np.fromiter(values, float))
    count, middle = len(ordered), float(np.median(ordered))
    if rank := _rank(count):
        return Estimate(middle, float(ordered[rank - 1]), float(ordered[-rank]))
    if count < 2 or ordered[0] <= 0:
        return Estimate(middle, 0.0, math.inf)
    factor = math.exp(scipy.stats.t.ppf(1 - _TAIL, count - 1) * scipy.stats.sem(np.log(ordered)))
    return Estimate(middle, min(middle / factor, float(ordered[0])), max(middle * factor, float(ordered[-1])))


def mean(values: Iterable[float]) -> Estimate:
    """With Student's interval."""
    numbers = np.fromiter(values, float)
    middle, count = float(numbers.mean()), len(numbers)
    error = (
        float(scipy.stats.t.ppf(1 - _TAIL, count - 1) * scipy.stats.sem(numbers)) if count > 1 else math.inf
    )
    return Estimate(middle, max(0.0, middle - error), middle + error)


def median_of_rounds(rounds: Mapping[Hashable, float]) -> Estimate:
    """The median of one value for each round, where a key names the round among all that were ever run."""
    return replace(median(rounds.values()), rounds=rounds)


@functools.cache
def _rank(count: int) -> int:
    """The largest k such that the k-th smallest value exceeds the true median with probability <= 2.5%."""
    return int(scipy.stats.binom.ppf(_TAIL, count, 0.5))


def _gap(lower: float, upper: float) -> float:
    return math.log(_quotient(upper, lower))


def _quotient(numerator: float, denominator: float) -> float:
    if denominator:
        return numerator / denominator
    return math.inf if numerator else math.nan
