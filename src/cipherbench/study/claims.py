"""The vocabulary in which a notebook states a claim.

Each function puts bounds on an `Estimate`, and returns a `Check`. Its verdict is:

- `holds` if the whole 95% interval is inside the bounds,
- `fails` if the whole interval is outside them,
- `inconclusive` if the interval contains a bound,
- `not testable` if the estimate could not be measured.

The fifth verdict, `depends`, is for a claim whose readings disagree. See `either`.

Among many comparisons, noise alone would make one fail. So in a claim of several parts, a part fails only if
its interval is still outside the bounds after a Bonferroni correction has widened it.
"""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from cipherbench.measure.statistics.estimate import Estimate, Lack, combined
from cipherbench.study import wording
from cipherbench.study.judging import ALIKE, MARGIN, Check, Choice, Fact, Part, Reading, Verdict

# Bounds on one estimate


def between(measured: Estimate, low: float, high: float, name: str = "") -> Check:
    """The estimate lies between two bounds. `name` says what it is, if the estimate does not."""
    if not low < high:
        raise ValueError(f"The lower bound must be below the upper; got {low} and {high}.")
    return Check((Part(measured, low, high, name or wording.name_of(measured)),))


def above(measured: Estimate, bound: float, name: str = "") -> Check:
    """The estimate lies above the bound."""
    return between(measured, bound, math.inf, name)


def below(measured: Estimate, bound: float, name: str = "") -> Check:
    """The estimate lies below the bound."""
    return between(measured, -math.inf, bound, name)


def within(measured: Estimate, share: float, of: float, name: str = "") -> Check:
    """The estimate is near a value: `within(ratio, 0.25, of=8)` asks for 6 to 10."""
    return between(measured, of * (1 - share), of * (1 + share), name)


# Comparisons


def lower(smaller: Estimate, than: Estimate, name: str = "") -> Check:
    """One estimate is lower than another, by more than `MARGIN`."""
    return above(than / smaller, MARGIN, name)


def faster(time: Estimate, than: Estimate) -> Check:
    """One time is shorter than another, by more than `MARGIN`."""
    return lower(time, than)


def lowest(winner: str, among: Mapping[str, Estimate]) -> Check:
    """The estimate of that name is lower than each of the others."""
    return _in_order(among, [(winner, other) for other in among if other != winner])


def highest(winner: str, among: Mapping[str, Estimate]) -> Check:
    """The estimate of that name is higher than each of the others."""
    return _in_order(among, [(other, winner) for other in among if other != winner])


def ascending(estimates: Mapping[str, Estimate]) -> Check:
    """Each estimate is lower than the next."""
    return _in_order(estimates, itertools.pairwise(estimates))


def _in_order(estimates: Mapping[str, Estimate], pairs: Iterable[tuple[str, str]]) -> Check:
    """In each pair of names, the first estimate is lower than the second."""
    named = {name: each if each.about.name else each.named(str(name)) for name, each in estimates.items()}
    try:
        return all_of({f"{large} ÷ {small}": lower(named[small], named[large]) for small, large in pairs})
    except KeyError as unknown:
        raise ValueError(f"{unknown} is not among {', '.join(map(str, estimates))}.") from None


def alike(estimates: Iterable[Estimate], factor: float = ALIKE) -> Check:
    """The largest estimate is less than `factor` times the smallest."""
    return below(spread(estimates), factor, "largest ÷ smallest")


# One estimate from several


def spread(estimates: Iterable[Estimate]) -> Estimate:
    """Return the largest over the smallest. Either could be any of them, so every pair is allowed for."""
    ratios = [a / b for a, b in itertools.permutations(estimates, 2)]
    if not ratios:
        raise ValueError("It takes two estimates or more to be alike, or to have a spread.")
    for ratio in ratios:
        if ratio.missing:
            return ratio
    widest = max(ratios, key=lambda ratio: ratio.value)
    low = max(1.0, *(ratio.widened(len(ratios)).low for ratio in ratios))
    high = max(ratio.high for ratio in ratios)
    return replace(widest, low=low, high=high, rounds={})


def pooled(estimates: Iterable[Estimate], where: str = "") -> Estimate:
    """Return the geometric mean, for a claim about a range of sizes. `where` puts the range in words."""
    terms = list(estimates)
    if not terms:
        return Estimate.unavailable("this run has no size in that range")
    mean = combined(lambda *values: math.prod(values) ** (1 / len(values)), terms)
    if not mean.about.name or mean.about.name == terms[0].about.name:
        return mean
    if (
        mean.about.unit == "s"
    ):  # No case took the mean of the times at several sizes, so no finding quotes it.
        mean = mean.described(unit="")
    return mean.described(name=(*mean.about.name, where or f"over {len(terms)} sizes"))


def slope(values: Mapping[float, Estimate], logarithmic: bool = False) -> Estimate:
    """Return the slope of the least-squares line through `{x: y}`. A negative slope counts as 0.

    With `logarithmic`, both axes are, so the slope is the power of x by which y grows.
    """
    if len(values) < 2:
        return Estimate.unavailable("a slope needs two sizes")

    def scaled(number: float) -> float:
        # The lower end of an interval can be 0, which has no logarithm.
        return math.log(max(number, 1e-300)) if logarithmic else float(number)

    # The slope is a weighted sum of the y values, with weights that depend on the x values alone.
    xs = [scaled(x) for x in values]
    mean_x = statistics.fmean(xs)
    sum_of_squares = math.dist(xs, [mean_x] * len(xs)) ** 2
    weights = [(x - mean_x) / sum_of_squares for x in xs]

    def fit(*ys: float) -> float:
        return max(0, sum(weight * scaled(y) for weight, y in zip(weights, ys, strict=True)))

    fitted = combined(fit, list(values.values()))
    return fitted.described(unit="", quantity=f"growth in {fitted.about.quantity or 'value'}")


# One check from several


def either(readings: Mapping[str, Check], choice: str = "how the paper is read") -> Check:
    """Judge a claim under each option of a choice that the paper leaves open.

    The verdict is `depends` if two decided readings disagree, and `choice` is then what it depends on.
    Otherwise it is inconclusive if any reading is, and else the verdict that they share. A reading that this
    run lacks has no say. For two choices, give an `either` of the second under each option of the first.
    """
    if not readings:
        raise ValueError("A claim needs at least one reading; got none.")
    this_choice = Choice(choice, tuple(readings))
    return Check.of_readings(
        Reading({this_choice: option, **inner.options}, inner.check)
        for option, check in readings.items()
        for inner in _readings_of(check)
    )


def _readings_of(check: Check) -> tuple[Reading, ...]:
    return check.readings or (Reading({}, check),)


def _have_readings(checks: Mapping[str, Check]) -> bool:
    if not checks:
        raise ValueError("A claim needs at least one part; got none.")
    return any(check.readings for check in checks.values())


def _reading_by_reading(
    combine: Callable[[Mapping[str, Check]], Check], checks: Mapping[str, Check]
) -> Check:
    """Combine checks that came from `either`. Those with the same choice are taken under the same option."""
    readings = []
    for selection in itertools.product(*map(_readings_of, checks.values())):
        if not any(first.differs_in(second) for first, second in itertools.combinations(selection, 2)):
            options = {choice: option for each in selection for choice, option in each.options.items()}
            selected = {label: each.check for label, each in zip(checks, selection, strict=True)}
            readings.append(Reading(options, combine(selected)))
    return Check.of_readings(readings)


def all_of(checks: Mapping[str, Check]) -> Check:
    """Every check holds. Each has a label, by which the verdict's note names the worst."""
    if _have_readings(checks):
        return _reading_by_reading(all_of, checks)
    count = sum(len(check.parts) for check in checks.values())
    parts = []
    for label, check in checks.items():
        for part in check.parts:
            full_label = ", ".join(filter(None, (label, part.label)))
            parts.append(replace(part, label=full_label, comparisons=max(count, part.comparisons)))
    return Check(tuple(parts))


def any_of(checks: Mapping[str, Check]) -> Check:
    """At least one check holds. The one that comes nearest to holding decides the verdict."""
    if _have_readings(checks):
        return _reading_by_reading(any_of, checks)
    best = max(checks, key=lambda label: checks[label].worst.rank)
    return all_of({best: checks[best]}).saying(checks[best].sentence)


def most_of(checks: Mapping[str, Check]) -> Check:
    """More than half of the checks hold. The one that would complete the majority decides the verdict."""
    if _have_readings(checks):
        return _reading_by_reading(most_of, checks)
    best_first = sorted(checks, key=lambda label: checks[label].worst.rank, reverse=True)
    middle_label = best_first[len(best_first) // 2]
    middle = checks[middle_label]
    holding = f"{sum(check.verdict == Verdict.HOLDS for check in checks.values())} of {len(checks)}"
    part = replace(middle.worst, label=f"{holding} hold; the middle one is {middle_label}")
    return Check((part,), f"it held in {holding} cases, and in the middle one {middle.finding}")


# Claims without a measurement


def is_true(outcome: bool, expected: str) -> Check:
    """A claim that needs no timing, such as that a file arrives whole. `expected` puts it in words."""
    no_interval = Estimate(float(outcome), math.nan, math.nan)
    fact = Fact(no_interval, -math.inf, math.inf, name=expected)
    return Check((fact,), f"it was {'true' if outcome else 'false'} that {expected}")


def untestable(reason: str, lack: Lack = Lack.MISSING) -> Check:
    """A claim that this run cannot test, for the reason given."""
    return Check((Part(Estimate.unavailable(reason, lack), -math.inf, math.inf),))


def of_the_papers_machine(reason: str) -> Check:
    """A claim about the paper's own computers, which no other machine can test."""
    return untestable(reason, Lack.OTHER_MACHINE)
