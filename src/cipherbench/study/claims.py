"""The vocabulary in which a notebook states a claim.

Each word puts bounds on an `Estimate`. The check `holds` if the whole 95% interval is inside the bounds,
`fails` if it is wholly outside, is `inconclusive` if it straddles one, and is `not testable` if the estimate
could not be measured.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from cipherbench.results.estimate import Estimate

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
    verdict: Verdict
    measured: Estimate
    expected: str
    room: float
    """How far inside its bounds the value lies, as a factor: under 1 if it is outside."""
    label: str = ""

    @property
    def standing(self) -> tuple[int, float]:
        return list(Verdict).index(self.verdict), self.room


@dataclass(frozen=True)
class Check:
    parts: tuple[Part, ...]

    @property
    def worst(self) -> Part:
        return min(self.parts, key=lambda part: part.standing)

    @property
    def verdict(self) -> Verdict:
        return self.worst.verdict

    @property
    def note(self) -> str:
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if len(self.parts) == 1:
            return self.worst.label
        counts = Counter(part.verdict for part in self.parts)
        tally = ", ".join(f"{verdict}: {counts[verdict]}" for verdict in Verdict if counts[verdict])
        return f"worst of {len(self.parts)} parts ({tally}): {self.worst.label}"


def between(measured: Estimate, low: float, high: float, name: str = "") -> Check:
    """`name` says what the quantity is, for the `expected` column."""
    if not low < high:
        raise ValueError(f"The lower bound must be below the upper; got {low} and {high}.")
    if measured.missing:
        verdict = Verdict.NOT_TESTABLE
    elif low < measured.low and (measured.high < high or high == math.inf):
        verdict = Verdict.HOLDS
    elif measured.high < low or high < measured.low:
        verdict = Verdict.FAILS
    else:
        verdict = Verdict.INCONCLUSIVE

    if high == math.inf:
        bounds = f"above {low:.4g}"
    else:
        bounds = f"below {high:.4g}" if low == -math.inf else f"between {low:.4g} and {high:.4g}"
    over_low = measured.value / low if low > 0 else math.inf
    under_high = high / measured.value if 0 < measured.value < math.inf else math.inf
    return Check((Part(verdict, measured, f"{name} {bounds}".strip(), min(over_low, under_high)),))


def above(measured: Estimate, bound: float, name: str = "") -> Check:
    return between(measured, bound, math.inf, name)


def below(measured: Estimate, bound: float, name: str = "") -> Check:
    return between(measured, -math.inf, bound, name)


def within(measured: Estimate, share: float, of: float, name: str = "") -> Check:
    """`within(ratio, 0.25, of=8)` asks for 6 to 10."""
    return between(measured, of * (1 - share), of * (1 + share), name)


def lower(smaller: Estimate, than: Estimate, name: str = "ratio") -> Check:
    return above(than / smaller, MARGIN, name)


def faster(time: Estimate, than: Estimate) -> Check:
    return lower(time, than, "speed-up")


def lowest(winner: str, among: Mapping[str, Estimate]) -> Check:
    others = {name: estimate for name, estimate in among.items() if name != winner}
    return all_of({f"{name} ÷ {winner}": lower(among[winner], other) for name, other in others.items()})


def ascending(estimates: Mapping[str, Estimate]) -> Check:
    """An ordering: each estimate is lower than the next."""
    pairs = itertools.pairwise(estimates)
    return all_of(
        {f"{later} ÷ {earlier}": lower(estimates[earlier], estimates[later]) for earlier, later in pairs}
    )


def spread(estimates: Iterable[Estimate]) -> Estimate:
    """The largest over the smallest. Either could be any of them, so the interval allows for every pair."""
    ratios = [a / b for a, b in itertools.permutations(estimates, 2)]
    if missing := next((ratio for ratio in ratios if ratio.missing), None):
        return missing
    value, low, high = (
        max(1.0, *each) for each in zip(*((r.value, r.low, r.high) for r in ratios), strict=True)
    )
    return Estimate(value, low, high)


def alike(estimates: Iterable[Estimate], factor: float) -> Check:
    return below(spread(estimates), factor, "largest ÷ smallest")


def highest(winner: str, among: Mapping[str, Estimate]) -> Check:
    others = {name: estimate for name, estimate in among.items() if name != winner}
    return all_of({f"{winner} ÷ {name}": lower(other, among[winner]) for name, other in others.items()})


def most_of(checks: Mapping[str, Check]) -> Check:
    """More than half of them. That is decided by the one which would complete the majority."""
    ranked = sorted(checks, key=lambda label: checks[label].worst.standing, reverse=True)
    deciding = ranked[len(ranked) // 2]
    holding = sum(check.verdict == Verdict.HOLDS for check in checks.values())
    return Check(
        (
            replace(
                checks[deciding].worst, label=f"{holding} of {len(checks)} hold; the middle one is {deciding}"
            ),
        )
    )


def any_of(checks: Mapping[str, Check]) -> Check:
    """At least one of them. That is decided by the one which comes nearest."""
    best = max(checks, key=lambda label: checks[label].worst.standing)
    return all_of({best: checks[best]})


def is_true(outcome: bool, expected: str) -> Check:
    """A functional claim, which has no interval."""
    verdict = Verdict.HOLDS if outcome else Verdict.FAILS
    return Check((Part(verdict, Estimate(float(outcome), math.nan, math.nan), expected, math.inf),))


def all_of(checks: Mapping[str, Check]) -> Check:
    """A claim of several parts, each under a label that the note can name."""
    if not checks:
        raise ValueError("A claim needs at least one part; got none.")
    return Check(
        tuple(
            replace(part, label=", ".join(filter(None, (label, part.label))))
            for label, check in checks.items()
            for part in check.parts
        )
    )
