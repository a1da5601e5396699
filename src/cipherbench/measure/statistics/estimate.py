"""Measured values with 95% intervals, arithmetic that carries the intervals along, and when to stop."""

import functools
import math
import operator
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, NamedTuple

TAIL = 0.025
"""How often the truth may lie beyond one end of an interval."""
LEAST_PROCESSES, MOST_PROCESSES = 6, 30
NARROW_ENOUGH = 1.02
_LOOK_EVERY = 3
_ALLOWANCE = 1.15
"""A run stops when its spread looks small, so that spread is too small on average. This makes up for it."""
_FAR_FREEDOM = 5
"""Far tails are skewed and heavy however many units there are, so they get no more degrees of freedom."""


class Lack(Enum):
    """The kinds of reason for which there is no value."""

    MISSING = auto()
    NOT_OFFERED = auto()
    NO_GPU = auto()
    PAPERS_MACHINE = auto()


class Round(NamedTuple):
    """Cases took turns in it. Where the process is unknown, it is None."""

    process: Hashable
    turn: Hashable


class About(NamedTuple):
    """What an estimate is of, so that a sentence can be made of it."""

    name: tuple[str, ...] = ()
    """The subject, and then phrases that narrow it down: `("AES", "decrypting", "at 4 MiB")`."""
    quantity: str = ""
    unit: str = ""
    relative: bool = False
    """Whether 1 means no difference."""
    terms: tuple["Estimate", ...] = ()
    """Of a ratio, its numerator and denominator."""
    caveat: str = ""
    """What every verdict that rests on the estimate must say."""


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. One that could not be measured says why in `missing` and `lack`."""

    value: float
    low: float
    high: float
    missing: str = ""
    lack: Lack | None = field(default=None, compare=False, repr=False)
    freedom: float = field(default=math.inf, compare=False, repr=False)
    """The interval's degrees of freedom. 0 if its ends are certain, like those of a rounded number."""
    rounds: Mapping[Hashable, float] = field(default_factory=dict, compare=False, repr=False)
    """The value in each round of an interleaved run, if this is the median of those."""
    about: About = field(default=About(), compare=False, repr=False)

    @classmethod
    def unavailable(cls, reason: str, lack: Lack = Lack.MISSING) -> "Estimate":
        return cls(math.nan, math.nan, math.nan, reason, lack)

    @classmethod
    def certain(cls, value: float, give_or_take: float = 0) -> "Estimate":
        """A count, or a reading that is as good as its resolution."""
        return cls(value, max(value - give_or_take, min(value, 0)), value + give_or_take, freedom=0)

    def named(self, name: str, quantity: str = "", unit: str = "") -> "Estimate":
        """For a finding, as in `named("DES", "memory", "KiB")`. What is not given stays."""
        return self.described(
            name=(name,), quantity=quantity or self.about.quantity, unit=unit or self.about.unit, terms=()
        )

    def described(self, **about: Any) -> "Estimate":
        return replace(self, about=self.about._replace(**about))

    def widened(self, chances: float) -> "Estimate":
        """With an interval that misses so many times as seldom, for when luck has that many chances."""
        if chances == 1 or not self.freedom or not math.isfinite(self.high - self.low):
            return self
        freedom = min(self.freedom, _FAR_FREEDOM)
        more = (_student(freedom, TAIL / chances) / _student(freedom, TAIL) - 1) / 2
        if self.low <= 0:
            extra = more * (self.high - self.low)
            return replace(self, low=self.low - extra, high=self.high + extra)
        factor = _exp(more * math.log(self.high / self.low))
        return replace(self, low=self.low / factor, high=self.high * factor)

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return combined(operator.add, [self, other])
        return self._mapped(lambda value: value + other)

    __radd__ = __add__

    def __rsub__(self, other: float) -> "Estimate":
        return self._mapped(lambda value: other - value)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return combined(operator.sub, [self, other]) if isinstance(other, Estimate) else self + -other

    def __mul__(self, factor: float) -> "Estimate":
        return self._mapped(lambda value: value * factor).described(unit="")

    __rmul__ = __mul__

    def __rtruediv__(self, numerator: float) -> "Estimate":
        return self._mapped(lambda value: _quotient(numerator, value)).described(quantity="", unit="")

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        if not isinstance(other, Estimate):
            return self * (1 / other)
        ratio = combined(_quotient, [self, other])
        return ratio.described(name=(), quantity="", unit="", relative=True, terms=(self, other))

    def _mapped(self, function: Callable[[float], float]) -> "Estimate":
        low, high = sorted((function(self.low), function(self.high)))
        rounds = {key: function(value) for key, value in self.rounds.items()}
        about = self.about._replace(terms=())
        return replace(self, value=function(self.value), low=low, high=high, rounds=rounds, about=about)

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
    """The median of independent values, with Tukey and McLaughlin's interval on their logarithms.

    That is Student's interval once the outermost values are set aside: none of 5, one at each end of 6, and
    an ever larger share of more, so that what remains closes in on the median.
    """
    ordered = sorted(values)
    count, middle = len(ordered), float(statistics.median(ordered))
    if count < 2 or not all(map(math.isfinite, ordered)):
        return Estimate(middle, 0.0, math.inf)
    positive = ordered[0] > 0
    aside = 0 if count < LEAST_PROCESSES else max(count // 5, round(count / 2 - 1.3 * math.sqrt(count)))
    kept = [math.log(value) if positive else value for value in ordered[aside : count - aside]]
    pulled_in = [kept[0]] * aside + kept + [kept[-1]] * aside
    centre, freedom = statistics.fmean(kept), len(kept) - 1
    error = math.dist(pulled_in, [statistics.fmean(pulled_in)] * count) / math.sqrt(len(kept) * freedom)
    reach = _ALLOWANCE * _student(freedom, TAIL) * error
    low, high = (_exp(end) if positive else end for end in (centre - reach, centre + reach))
    return Estimate(middle, min(low, middle), max(high, middle), freedom=freedom)


def median_of_rounds(rounds: Mapping[Hashable, float]) -> Estimate:
    """The median over the units, each of which counts once. A key names a round among all ever run."""
    return replace(median(map(statistics.median, by_unit(rounds))), rounds=rounds)


def by_unit(rounds: Mapping[Hashable, float]) -> list[list[float]]:
    """The values of each process if there are several, which share its luck, and else of each round."""
    units: dict[Hashable, list[float]] = {}
    several = spans_processes(rounds)
    for key, value in rounds.items():
        units.setdefault(_process(key) if several else key, []).append(value)
    return list(units.values())


def spans_processes(rounds: Iterable[Hashable]) -> bool:
    return len(set(map(_process, rounds))) > 1


def is_settled(process_medians: Sequence[float]) -> bool:
    """Whether a case needs no more processes, given the median time of each so far, in their order.

    It looks only at every third count, since each look is a chance to stop on a lucky streak.
    """
    count = len(process_medians) - len(process_medians) % _LOOK_EVERY
    if not LEAST_PROCESSES <= count < MOST_PROCESSES:
        return count >= MOST_PROCESSES
    so_far = median(process_medians[:count])
    return so_far.high <= so_far.low * NARROW_ENOUGH**2


def combined(function: Callable[..., float], terms: Sequence[Estimate]) -> Estimate:
    """`function` of the terms, with an interval of its own. It must only rise or only fall with each.

    Terms that share two thirds of their units are combined round by round, which cancels the machine's drift.
    """
    if absent := next((term for term in terms if term.missing), None):
        return absent
    if shared := _shared_rounds(terms):
        result = median_of_rounds({key: function(*(term.rounds[key] for term in terms)) for key in shared})
    else:
        result = _from_intervals(function, terms)
    first, every = terms[0].about, [term.about for term in terms]
    name = tuple(phrase for phrase in first.name if all(phrase in about.name for about in every))
    caveat = "; ".join(dict.fromkeys(about.caveat for about in every if about.caveat))
    return replace(result, about=first._replace(name=name, terms=(), caveat=caveat))


def _shared_rounds(terms: Sequence[Estimate]) -> list[Hashable]:
    shared = [key for key in terms[0].rounds if all(key in term.rounds for term in terms)]
    several = any(spans_processes(term.rounds) for term in terms)

    def units(rounds: Iterable[Hashable]) -> int:
        return len(set(map(_process, rounds) if several else rounds))

    return shared if 3 * units(shared) >= 2 * max(units(term.rounds) for term in terms) else []


def _from_intervals(function: Callable[..., float], terms: Sequence[Estimate]) -> Estimate:
    """Terms that push the same way may share their luck, so their effects add up.

    Shared luck would only cancel between those that push opposite ways, which add in quadrature.
    """
    value = function(*(term.value for term in terms))
    start = [term.high if term.high < math.inf else term.value for term in terms]
    rises = [
        function(*start[:at], term.low, *start[at + 1 :]) <= function(*start) for at, term in enumerate(terms)
    ]

    def at_ends(rising_up: bool, falling_up: bool) -> float:
        ups = (rising_up if rising else falling_up for rising in rises)
        return function(*(term.high if up else term.low for term, up in zip(terms, ups, strict=True)))

    low, high = at_ends(False, True), at_ends(True, False)
    if all(term.freedom for term in terms) and 0 < low < high < math.inf:
        from_rising = math.log(at_ends(True, True) / low)
        reach = math.hypot(from_rising, math.log(high / low) - from_rising) / 2
        centre = math.sqrt(low * high)
        low, high = centre / math.exp(reach), centre * math.exp(reach)
    freedom = min((term.freedom for term in terms if term.freedom), default=0)
    return Estimate(value, min(low, value), max(high, value), freedom=freedom)


def _process(key: Hashable) -> Hashable:
    return key.process if isinstance(key, Round) else None


@functools.cache
def _student(freedom: float, tail: float) -> float:
    from scipy.special import stdtrit  # Not at import, which a process that only measures pays for too.

    return float(stdtrit(freedom, 1 - tail))


def _exp(power: float) -> float:
    return math.exp(power) if power < 700 else math.inf


def _quotient(numerator: float, denominator: float) -> float:
    if denominator:
        return numerator / denominator
    return math.inf if numerator else math.nan
