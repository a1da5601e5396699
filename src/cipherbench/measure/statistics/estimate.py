"""`Estimate`: a measured value with its 95% confidence interval, which arithmetic carries along.

    >>> slow, fast = median([4.0, 4.1, 4.2]), median([1.00, 1.01, 1.02])
    >>> print(slow / fast)
    4.06 [3.76, 4.38]

The formulas are in `intervals`, and the rules for pairing samples are in `rounds`.
"""

import math
import operator
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from cipherbench.measure.statistics import intervals
from cipherbench.measure.statistics.rounds import by_unit, paired_rounds


class Lack(Enum):
    """Why an estimate has no value, for code that treats the causes differently."""

    MISSING = auto()
    """It was not measured, for a reason other than those below."""
    NOT_OFFERED = auto()
    """The back end does not have the cipher."""
    NO_GPU = auto()
    """It needs a GPU, and the machine had none."""
    OTHER_MACHINE = auto()
    """It is a property of another machine, so it cannot be measured on this one."""


class About(NamedTuple):
    """Describes what was measured, so that an estimate can be put into a sentence."""

    name: tuple[str, ...] = ()
    """The subject, followed by phrases that narrow it down: `("AES", "decrypting", "at 4 MiB")`."""
    quantity: str = ""
    """For example, `time` or `memory`."""
    unit: str = ""
    """For example, `s` or `MiB`."""
    relative: bool = False
    """Whether the value is a ratio, for which 1 means no difference."""
    terms: tuple["Estimate", ...] = ()
    """The numerator and the denominator, if the estimate is the direct result of dividing two others."""
    caveat: str = ""
    """A limit of the measurement. Every estimate that is computed from this one inherits it."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% confidence interval, from `low` to `high`.

    Estimates can be added to, subtracted from and divided by each other, and combined with plain numbers.
    A value that could not be measured is an estimate too, and so is any result that is computed from it.
    """

    value: float
    low: float
    high: float
    missing: str = ""
    """Why there is no value, in words. It is empty if there is one."""
    lack: Lack | None = field(default=None, compare=False, repr=False)
    """The kind of reason that `missing` gives."""
    freedom: float = field(default=math.inf, compare=False, repr=False)
    """The degrees of freedom. 0 means that the ends are hard bounds, like those of a rounded number."""
    rounds: Mapping[Hashable, float] = field(default_factory=dict, compare=False, repr=False)
    """The value in each round of a benchmark, if this is their median. It allows pairing by round."""
    about: About = field(default=About(), compare=False, repr=False)

    @classmethod
    def unavailable(cls, reason: str, lack: Lack = Lack.MISSING) -> "Estimate":
        """A value that could not be measured."""
        return cls(math.nan, math.nan, math.nan, missing=reason, lack=lack)

    @classmethod
    def certain(cls, value: float, give_or_take: float = 0) -> "Estimate":
        """A value without random noise: a count, or a reading that is exact up to its resolution.

        The low end stops at 0, or at the value itself if that is negative.
        """
        lowest_possible = min(value, 0)
        return cls(value, max(value - give_or_take, lowest_possible), value + give_or_take, freedom=0)

    def named(self, name: str, quantity: str = "", unit: str = "") -> "Estimate":
        """A copy with this name, as in `named("DES", "memory", "KiB")`. What is not given is kept."""
        return self.described(
            name=(name,), quantity=quantity or self.about.quantity, unit=unit or self.about.unit, terms=()
        )

    def described(self, **about: Any) -> "Estimate":
        """A copy in which these fields of `About` are replaced."""
        return replace(self, about=self.about._replace(**about))

    def widened(self, comparisons: float) -> "Estimate":
        """A copy whose interval allows for being one of so many comparisons. See `intervals.widened`."""
        wide = intervals.widened(self._interval(), comparisons)
        return replace(self, low=wide.low, high=wide.high)

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return combined(operator.add, [self, other])
        return self._mapped(lambda value: value + other)

    __radd__ = __add__

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return combined(operator.sub, [self, other])
        return self._mapped(lambda value: value - other)

    def __rsub__(self, other: float) -> "Estimate":
        return self._mapped(lambda value: other - value)

    def __mul__(self, factor: float) -> "Estimate":
        # A factor usually converts the unit, so the old one no longer applies.
        return self._mapped(lambda value: value * factor).described(unit="")

    __rmul__ = __mul__

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        if not isinstance(other, Estimate):
            return self * (1 / other)
        ratio = combined(_quotient, [self, other])
        return ratio.described(name=(), quantity="", unit="", relative=True, terms=(self, other))

    def __rtruediv__(self, numerator: float) -> "Estimate":
        return self._mapped(lambda value: _quotient(numerator, value)).described(quantity="", unit="")

    def __format__(self, spec: str) -> str:
        if self.missing:
            return "not measured"
        value, low, high = (
            format(number, spec) if spec else rounded(number) for number in (self.value, self.low, self.high)
        )
        return f"{value} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)

    def _mapped(self, function: Callable[[float], float]) -> "Estimate":
        """Apply a monotonic function to the value, to both ends and to the value of each round."""
        low, high = sorted((function(self.low), function(self.high)))
        rounds = {key: function(value) for key, value in self.rounds.items()}
        about = self.about._replace(terms=())
        return replace(self, value=function(self.value), low=low, high=high, rounds=rounds, about=about)

    def _interval(self) -> intervals.Interval:
        return intervals.Interval(self.value, self.low, self.high, self.freedom)


def median(values: Iterable[float]) -> Estimate:
    """The median of independent values. `intervals.of_median` explains its interval."""
    return _from_interval(intervals.of_median(values))


def median_of_rounds(rounds: Mapping[Hashable, float]) -> Estimate:
    """The median of `{round: value}`. Each process counts once, with the median of its own rounds."""
    unit_medians = [statistics.median(values) for values in by_unit(rounds)]
    return replace(median(unit_medians), rounds=rounds)


def combined(function: Callable[..., float], terms: Sequence[Estimate]) -> Estimate:
    """`function` of the terms, with its interval. As one term grows, it must only rise or only fall.

    If the terms were measured in the same rounds, the function is applied within each round, and the result
    is the median of those values. That cancels drift: times of 2, 4 and 6 against 1, 2 and 3 are very noisy,
    yet their ratio is exactly 2. Otherwise the interval follows from those of the terms.
    """
    for term in terms:
        if term.missing:
            return term
    paired = paired_rounds([term.rounds for term in terms])
    if paired:
        result = median_of_rounds({key: function(*(term.rounds[key] for term in terms)) for key in paired})
    else:
        result = _from_interval(intervals.propagated(function, [term._interval() for term in terms]))
    return replace(result, about=_common_description([term.about for term in terms]))


def rounded(number: float, digits: int = 3) -> str:
    """A number as text, to so many significant digits: `0.0123`, `4.10`, `12,346` or `1.23e-07`.

    Digits before the decimal point are never dropped, and only a very small number gets an exponent.
    """
    if not math.isfinite(number) or abs(number) < 1e-6:
        return f"{number:.{digits}g}"
    # The exponent is read after rounding, since that can raise it: 9.996 becomes 10.0.
    _, _, exponent = f"{number:.{digits - 1}e}".partition("e")
    decimals = max(0, digits - 1 - int(exponent))
    return f"{number:,.{decimals}f}"


def _common_description(descriptions: Sequence[About]) -> About:
    """The first description, with only the phrases of its name that all have, and with all the caveats."""
    first = descriptions[0]
    name = tuple(phrase for phrase in first.name if all(phrase in about.name for about in descriptions))
    caveats = dict.fromkeys(about.caveat for about in descriptions if about.caveat)
    return first._replace(name=name, terms=(), caveat="; ".join(caveats))


def _from_interval(interval: intervals.Interval) -> Estimate:
    return Estimate(interval.value, interval.low, interval.high, freedom=interval.freedom)


def _quotient(numerator: float, denominator: float) -> float:
    """Division that allows a denominator of 0, since an interval may start there."""
    if denominator:
        return numerator / denominator
    return math.inf if numerator else math.nan
