"""The vocabulary in which a notebook states a claim.

Each word puts bounds on an `Estimate`. The check `holds` if the whole 95% interval is inside the bounds,
`fails` if it is wholly outside, is `inconclusive` if it straddles one, and is `not testable` if the estimate
could not be measured. A claim of several parts gives luck several chances, so a part of it fails only on an
interval that is wider by as much.
"""

import functools
import itertools
import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from cipherbench.measure.statistics.estimate import Estimate, Lack, combined
from cipherbench.study import wording

MARGIN = 1.05
"""Faster, lower and the like mean by more than 5%."""


class Verdict(StrEnum):
    """From worst to best, which is also how the parts of a claim decide it."""

    FAILS = "fails"
    NOT_TESTABLE = "not testable"
    INCONCLUSIVE = "inconclusive"
    HOLDS = "holds"


@dataclass(frozen=True)
class Part:
    """One estimate, and the bounds between which the claim has it."""

    measured: Estimate
    low: float
    high: float
    name: str = ""
    label: str = ""
    chances: int = 1
    """How many parts the claim has."""

    @functools.cached_property
    def verdict(self) -> Verdict:
        measured, wide = self.measured, self.measured.widened(self.chances)
        if measured.missing:
            return Verdict.NOT_TESTABLE
        if self.low < measured.low and (measured.high < self.high or self.high == math.inf):
            return Verdict.HOLDS
        return Verdict.FAILS if wide.high < self.low or self.high < wide.low else Verdict.INCONCLUSIVE

    @property
    def outcome(self) -> str:
        match self.verdict, self.measured.lack:
            case Verdict.HOLDS, _:
                return "holds"
            case Verdict.FAILS, _:
                return self._kind_of_failure()
            case Verdict.INCONCLUSIVE, _:
                return "noisy" if self._more_samples_would_tell() else "borderline"
            case _, Lack.NO_GPU:
                return "no gpu"
            case _, Lack.PAPERS_MACHINE:
                return "paper's machine"
        return "missing"

    def _kind_of_failure(self) -> str:
        value = self.measured.value
        if not self.measured.about.relative or self.low < 1 < self.high:
            return "differs"
        if 1 / MARGIN <= value <= MARGIN:
            return "tie"
        return "differs" if (value > 1) == (self.low >= 1) else "reversed"

    def _more_samples_would_tell(self) -> bool:
        low, high = self.measured.low, self.measured.high
        hugs = (bound / MARGIN <= low and high <= bound * MARGIN for bound in (self.low, self.high))
        return bool(self.measured.freedom) and not any(hugs)

    @property
    def sentence(self) -> str:
        return wording.sentence(self.measured, self.name, self.label)

    @property
    def expected(self) -> str:
        if self.high == math.inf:
            bounds = f"above {self.low:.4g}" if self.low > -math.inf else ""
        else:
            bounds = f"below {self.high:.4g}"
            bounds = bounds if self.low == -math.inf else f"between {self.low:.4g} and {self.high:.4g}"
        return f"{self.name} {bounds}".strip()

    @property
    def standing(self) -> tuple[int, bool, float]:
        """Last comes how far inside its bounds the value lies, as a factor: under 1 if it is outside."""
        value = self.measured.value
        over_low = value / self.low if self.low > 0 and not math.isnan(value) else math.inf
        under_high = self.high / value if 0 < value < math.inf else math.inf
        return list(Verdict).index(self.verdict), self.outcome != "noisy", min(over_low, under_high)


@dataclass(frozen=True)
class Check:
    parts: tuple[Part, ...]
    sentence: str = ""
    """The finding, where the worst part does not tell it."""
    readings: Mapping[str, "Check"] = field(default_factory=dict)
    """Those of which this is the best."""

    @functools.cached_property
    def worst(self) -> Part:
        return min(self.parts, key=lambda part: part.standing)

    @property
    def verdict(self) -> Verdict:
        return self.worst.verdict

    @property
    def outcome(self) -> str:
        verdicts = {check.verdict for check in self.readings.values()}
        return "one reading" if self.verdict == Verdict.HOLDS and len(verdicts) > 1 else self.worst.outcome

    @property
    def finding(self) -> str:
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        agreeing = sum(part.verdict == self.verdict for part in self.parts)
        return self.sentence or self.worst.sentence + wording.among(self.verdict, agreeing, len(self.parts))

    @property
    def note(self) -> str:
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if self.outcome == "one reading":
            holding = (name for name, check in self.readings.items() if check.verdict == Verdict.HOLDS)
            return f"holds under the reading: {', '.join(holding)}"
        if len(self.parts) == 1:
            return self.worst.label
        verdicts = [part.verdict for part in self.parts]
        tally = ", ".join(f"{each}: {verdicts.count(each)}" for each in Verdict if each in verdicts)
        return f"worst of {len(self.parts)} parts ({tally}): {self.worst.label}"

    def saying(self, sentence: str) -> "Check":
        """With a finding of the notebook's own, which it must compute from the run."""
        return replace(self, sentence=sentence)

    def as_far_as_known(self) -> "Check":
        """Without the parts that have no value, unless that is all of them."""
        known = tuple(part for part in self.parts if not part.measured.missing)
        return replace(self, parts=known or self.parts)


def between(measured: Estimate, low: float, high: float, name: str = "") -> Check:
    """`name` says what the quantity is, for the `expected` column."""
    if not low < high:
        raise ValueError(f"The lower bound must be below the upper; got {low} and {high}.")
    return Check((Part(measured, low, high, name or wording.name_of(measured)),))


def above(measured: Estimate, bound: float, name: str = "") -> Check:
    return between(measured, bound, math.inf, name)


def below(measured: Estimate, bound: float, name: str = "") -> Check:
    return between(measured, -math.inf, bound, name)


def within(measured: Estimate, share: float, of: float, name: str = "") -> Check:
    """`within(ratio, 0.25, of=8)` asks for 6 to 10."""
    return between(measured, of * (1 - share), of * (1 + share), name)


def lower(smaller: Estimate, than: Estimate, name: str = "") -> Check:
    return above(than / smaller, MARGIN, name)


def faster(time: Estimate, than: Estimate) -> Check:
    return lower(time, than)


def lowest(winner: str, among: Mapping[str, Estimate]) -> Check:
    return _in_order(among, [(winner, other) for other in among if other != winner])


def highest(winner: str, among: Mapping[str, Estimate]) -> Check:
    return _in_order(among, [(other, winner) for other in among if other != winner])


def ascending(estimates: Mapping[str, Estimate]) -> Check:
    """An ordering: each estimate is lower than the next."""
    return _in_order(estimates, itertools.pairwise(estimates))


def _in_order(estimates: Mapping[str, Estimate], pairs: Iterable[tuple[str, str]]) -> Check:
    named = {name: each if each.about.name else each.named(str(name)) for name, each in estimates.items()}
    try:
        return all_of({f"{large} ÷ {small}": lower(named[small], named[large]) for small, large in pairs})
    except KeyError as unknown:
        raise ValueError(f"{unknown} is not among {', '.join(map(str, estimates))}.") from None


def spread(estimates: Iterable[Estimate]) -> Estimate:
    """The largest over the smallest. Either could be any of them, so the interval allows for every pair."""
    ratios = [a / b for a, b in itertools.permutations(estimates, 2)]
    if not ratios:
        raise ValueError("It takes two estimates or more to be alike, or to have a spread.")
    if missing := next((ratio for ratio in ratios if ratio.missing), None):
        return missing
    widest = max(ratios, key=lambda ratio: ratio.value)
    low = max(1.0, *(ratio.widened(len(ratios)).low for ratio in ratios))
    return replace(widest, low=low, high=max(ratio.high for ratio in ratios), rounds={})


def alike(estimates: Iterable[Estimate], factor: float) -> Check:
    return below(spread(estimates), factor, "largest ÷ smallest")


def pooled(estimates: Iterable[Estimate], where: str = "") -> Estimate:
    """The geometric mean, for a claim about a range, which `where` puts in words."""
    terms = list(estimates)
    if not terms:
        return Estimate.unavailable("this run has no size in that range")
    mean = combined(lambda *values: math.prod(values) ** (1 / len(values)), terms)
    if not mean.about.name or mean.about.name == terms[0].about.name:
        return mean
    return mean.described(name=(*mean.about.name, where or f"over {len(terms)} sizes"))


def slope(values: Mapping[float, Estimate], logarithmic: bool = False) -> Estimate:
    """Of the straight line that fits the values best, by least squares. One that falls counts as 0."""
    if len(values) < 2:
        return Estimate.unavailable("a slope needs two sizes")
    scale = (lambda each: math.log(max(each, 1e-300))) if logarithmic else float
    places = [scale(place) for place in values]
    centre = statistics.fmean(places)
    weights = [(place - centre) / math.dist(places, [centre] * len(places)) ** 2 for place in places]
    fitted = combined(
        lambda *each: max(0, sum(weight * scale(value) for weight, value in zip(weights, each, strict=True))),
        list(values.values()),
    )
    return fitted.described(unit="", quantity=f"growth in {fitted.about.quantity or 'value'}")


def all_of(checks: Mapping[str, Check]) -> Check:
    """A claim of several parts, each under a label that the note can name."""
    if not checks:
        raise ValueError("A claim needs at least one part; got none.")
    count = sum(len(check.parts) for check in checks.values())
    return Check(
        tuple(
            replace(
                part, label=", ".join(filter(None, (label, part.label))), chances=max(count, part.chances)
            )
            for label, check in checks.items()
            for part in check.parts
        )
    )


def any_of(checks: Mapping[str, Check]) -> Check:
    """At least one of them. That is decided by the one which comes nearest."""
    best = max(checks, key=lambda label: checks[label].worst.standing)
    return all_of({best: checks[best]}).saying(checks[best].sentence)


def either(readings: Mapping[str, Check]) -> Check:
    """Where the paper leaves a choice open, its claim holds if it does under any reading."""
    known = {name: check for name, check in readings.items() if check.verdict != Verdict.NOT_TESTABLE}
    sentence = "; ".join(f"{name}, {check.sentence or check.worst.sentence}" for name, check in known.items())
    return replace(any_of(readings), sentence=sentence, readings=readings)


def most_of(checks: Mapping[str, Check]) -> Check:
    """More than half of them. That is decided by the one which would complete the majority."""
    ranked = sorted(checks, key=lambda label: checks[label].worst.standing, reverse=True)
    deciding = ranked[len(ranked) // 2]
    middle = checks[deciding]
    holding = f"{sum(check.verdict == Verdict.HOLDS for check in checks.values())} of {len(checks)}"
    part = replace(middle.worst, label=f"{holding} hold; the middle one is {deciding}")
    return Check((part,), f"it held in {holding} cases, and in the middle one {middle.finding}")


def is_true(outcome: bool, expected: str) -> Check:
    """A functional claim, which has no interval."""
    fact = _Fact(Estimate(float(outcome), math.nan, math.nan), -math.inf, math.inf, expected)
    return Check((fact,), f"it was {'true' if outcome else 'false'} that {expected}")


class _Fact(Part):
    @property
    def verdict(self) -> Verdict:
        return Verdict.HOLDS if self.measured.value else Verdict.FAILS

    def _kind_of_failure(self) -> str:
        return "reversed"


def untestable(reason: str, lack: Lack = Lack.MISSING) -> Check:
    return Check((Part(Estimate.unavailable(reason, lack), -math.inf, math.inf),))


def of_the_papers_machine(reason: str) -> Check:
    """What a paper says of its own computers cannot be tested on another."""
    return untestable(reason, Lack.PAPERS_MACHINE)
