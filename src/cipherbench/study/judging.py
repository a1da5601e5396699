"""The rules by which an estimate and its bounds become a verdict.

A `Part` is one estimate with the bounds that a claim puts on it. A `Check` is a claim's whole test: one part
or several, of which the worst decides. Where the paper leaves a choice open, a `Check` holds the check of
each `Reading` instead. The functions in `claims` build them.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Protocol

from cipherbench.measure.statistics.bounds import Position, position
from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.study import wording

MARGIN = 1.05
"""Words such as "faster" and "lower" mean by more than this factor."""
ALIKE = 1.25
"""Words such as "similar" and "alike" mean within this factor, in every study."""
_SAME_WITHIN = 0.02
"""A finding leaves out the worst case if it is this close to the typical one."""


class Verdict(StrEnum):
    """The verdicts from worst to best. A claim of several parts gets the worst of theirs."""

    FAILS = "fails"
    NOT_TESTABLE = "not testable"
    INCONCLUSIVE = "inconclusive"
    DEPENDS = "depends"
    """No single part has this verdict. It takes two readings of the paper, or two machines, that disagree."""
    HOLDS = "holds"

    @property
    def is_decided(self) -> bool:
        return self not in (Verdict.NOT_TESTABLE, Verdict.INCONCLUSIVE)


class Side(StrEnum):
    """On which side a claim about a range, such as "3 to 5 times as fast", missed that range."""

    BELOW = "below"
    ABOVE = "above"


class Judged(Protocol):
    """Anything that has a verdict: a check, or a row of a stored table."""

    @property
    def verdict(self) -> Verdict: ...

    @property
    def side(self) -> Side | None: ...


def disagree(first: Judged, second: Judged) -> bool:
    """Whether one holds and the other fails, or they fail on opposite sides of the claim's range.

    In the second case the claim would hold somewhere between them. Noise is never a disagreement.
    """
    if {first.verdict, second.verdict} == {Verdict.HOLDS, Verdict.FAILS}:
        return True
    return {first.side, second.side} == {Side.BELOW, Side.ABOVE}


def common_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the verdict of readings that do not disagree. Those that were not measured have no say."""
    measured = set(verdicts) - {Verdict.NOT_TESTABLE}
    if Verdict.INCONCLUSIVE in measured:
        return Verdict.INCONCLUSIVE
    return measured.pop() if measured else Verdict.NOT_TESTABLE


class Detail(StrEnum):
    """Why a claim got its verdict. It is the column `outcome`, which `docs/verdicts.md` explains."""

    HOLDS = "holds"
    DEPENDS = "depends"
    REVERSED = "reversed"
    TIE = "tie"
    DIFFERS = "differs"
    BORDERLINE = "borderline"
    NOISY = "noisy"
    NO_GPU = "no gpu"
    PAPERS_MACHINE = "paper's machine"
    MISSING = "missing"


_VERDICT_OF_A_POSITION = {
    Position.OUTSIDE: Verdict.FAILS,
    Position.NOT_MEASURED: Verdict.NOT_TESTABLE,
    Position.ACROSS_A_BOUND: Verdict.INCONCLUSIVE,
    Position.INSIDE: Verdict.HOLDS,
}
_DETAIL_OF_A_LACK: dict[Lack | None, Detail] = {
    Lack.NO_GPU: Detail.NO_GPU,
    Lack.OTHER_MACHINE: Detail.PAPERS_MACHINE,
}
_VERBS = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.FAILS: ("fails", "fail"),
    Verdict.INCONCLUSIVE: ("is undecided", "are undecided"),
}


class Rank(NamedTuple):
    """Orders parts from worst to best."""

    verdict_rank: int
    is_not_noisy: bool
    clearance: float
    """The factor by which the value lies inside its nearer bound. It is below 1 for a value outside."""


@dataclass(frozen=True)
class Part:
    """One estimate, and the bounds between which the claim says that it lies."""

    measured: Estimate
    low: float
    high: float
    name: str = ""
    """What the estimate is of, such as "time of DES ÷ AES"."""
    label: str = ""
    """Which part of its claim this is, such as "at 1 MiB"."""
    comparisons: int = 1
    """How many parts the claim has. The interval is widened for so many before the part can fail."""

    @functools.cached_property
    def verdict(self) -> Verdict:
        return _VERDICT_OF_A_POSITION[position(self.measured, self.low, self.high, self.comparisons)]

    @property
    def outcome(self) -> Detail:
        if self.verdict == Verdict.HOLDS:
            return Detail.HOLDS
        if self.verdict == Verdict.FAILS:
            return self._kind_of_failure()
        if self.verdict == Verdict.INCONCLUSIVE:
            return Detail.NOISY if self._more_samples_would_help() else Detail.BORDERLINE
        return _DETAIL_OF_A_LACK.get(self.measured.lack, Detail.MISSING)

    def _kind_of_failure(self) -> Detail:
        claims_a_direction = self.measured.about.relative and not self.low < 1 < self.high
        if not claims_a_direction:
            return Detail.DIFFERS
        ratio = self.measured.value
        if 1 / MARGIN <= ratio <= MARGIN:
            return Detail.TIE
        has_the_claimed_direction = (ratio > 1) == (self.low >= 1)
        return Detail.DIFFERS if has_the_claimed_direction else Detail.REVERSED

    def _more_samples_would_help(self) -> bool:
        """They would not if the interval is only a reading's resolution, or lies within 5% of a bound."""
        if not self.measured.freedom:
            return False
        low, high = self.measured.low, self.measured.high
        return not any(bound / MARGIN <= low and high <= bound * MARGIN for bound in (self.low, self.high))

    @property
    def side(self) -> Side | None:
        """The side on which it failed, if it did and it has two bounds."""
        if self.verdict != Verdict.FAILS or math.isinf(self.low) or math.isinf(self.high):
            return None
        return Side.BELOW if self.measured.value < self.low else Side.ABOVE

    @property
    def shows_a_lead(self) -> bool:
        """Whether it claims a lead of a certain size, and there is surely a lead, of whatever size."""
        claims_a_lead = self.measured.about.relative and self.low > MARGIN
        return claims_a_lead and self.measured.low > MARGIN

    @property
    def sentence(self) -> str:
        return wording.sentence(self.measured, self.name, self.label)

    @property
    def expected(self) -> str:
        """What the claim asks for, such as "time of DES ÷ AES above 1.05"."""
        has_low, has_high = self.low > -math.inf, self.high < math.inf
        if has_low and has_high:
            bounds = f"between {self.low:.4g} and {self.high:.4g}"
        elif has_low:
            bounds = f"above {self.low:.4g}"
        elif has_high:
            bounds = f"below {self.high:.4g}"
        else:
            bounds = ""
        return f"{self.name} {bounds}".strip()

    @property
    def rank(self) -> Rank:
        value = self.measured.value
        over_low = value / self.low if self.low > 0 and not math.isnan(value) else math.inf
        under_high = self.high / value if 0 < value < math.inf else math.inf
        return Rank(
            verdict_rank=list(Verdict).index(self.verdict),
            is_not_noisy=self.outcome != Detail.NOISY,
            clearance=min(over_low, under_high),
        )


class Fact(Part):
    """A part that is simply true or false. Its value is 1 or 0, and it has no interval."""

    @property
    def verdict(self) -> Verdict:
        return Verdict.HOLDS if self.measured.value else Verdict.FAILS

    def _kind_of_failure(self) -> Detail:
        return Detail.REVERSED


class Choice(NamedTuple):
    """Something that the paper leaves open, such as "the library", and the options that we measure."""

    name: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """One way to read the paper: an option for each open choice, and the claim's check under them."""

    options: Mapping[Choice, str]
    check: "Check"

    @property
    def name(self) -> str:
        return ", ".join(self.options.values())

    @property
    def finding(self) -> str:
        """Such as "with fresh pages, the claim fails: ECB was 30% faster than CBC"."""
        return f"{self.name}, the claim {_VERBS[self.check.verdict][0]}: {self.check.finding}"

    def differs_in(self, other: "Reading") -> list[str]:
        """Return the names of the choices for which the two have different options."""
        return [
            choice.name
            for choice, option in self.options.items()
            if other.options.get(choice, option) != option
        ]


@dataclass(frozen=True)
class Check:
    """The test of a claim, with its verdict."""

    parts: tuple[Part, ...]
    sentence: str = ""
    """A finding to show in place of the one that is made from the parts."""
    readings: tuple[Reading, ...] = ()
    """The ways to read the paper, if there are several. `parts` are then those of one of them."""

    @classmethod
    def of_readings(cls, readings: Iterable[Reading]) -> "Check":
        """Return the check of a claim under all of these readings.

        It takes its parts, and so the number that is reported, from the reading that is most telling. For a
        failure that is the one most favourable to the paper, and for a claim that holds the least favourable.
        """
        check = cls((), readings=tuple(readings))
        each = [reading.check for reading in check.readings]
        agreeing = [one for one in each if one.verdict == check.verdict]
        if check.verdict == Verdict.DEPENDS:
            telling = next(one for one in each if one.verdict.is_decided)
        elif check.verdict == Verdict.FAILS:
            telling = max(agreeing, key=lambda one: one.worst.rank)
        else:
            telling = min(agreeing, key=lambda one: one.worst.rank)
        return replace(check, parts=telling.parts)

    @functools.cached_property
    def worst(self) -> Part:
        return min(self.parts, key=lambda part: part.rank)

    @property
    def typical(self) -> Part:
        """The middle part, when they are put in order from the worst to the best."""
        in_order = sorted(self.parts, key=lambda part: part.rank)
        return in_order[len(in_order) // 2]

    @functools.cached_property
    def depends_on(self) -> list[str]:
        """The open choices that change the verdict.

        Two readings that disagree and differ in one choice alone show that this choice matters. If there is
        no such pair, it takes several choices together.
        """
        differences = [
            first.differs_in(second)
            for first, second in itertools.combinations(self.readings, 2)
            if disagree(first.check, second.check)
        ]
        in_one_choice = [names for names in differences if len(names) == 1]
        responsible = {name for names in in_one_choice or differences for name in names}
        return [name for name in self.choices if name in responsible]

    @property
    def choices(self) -> list[str]:
        """The names of the choices that the paper leaves open."""
        return list(dict.fromkeys(choice.name for reading in self.readings for choice in reading.options))

    @property
    def verdict(self) -> Verdict:
        if not self.readings:
            return self.worst.verdict
        if self.depends_on:
            return Verdict.DEPENDS
        return common_verdict(reading.check.verdict for reading in self.readings)

    @property
    def side(self) -> Side | None:
        """The side on which every failing part missed its range.

        A part that fails in any other way is a failure that no other reading makes up for. Then it is None.
        """
        sides = {part.side for part in self.parts if part.verdict == Verdict.FAILS}
        return sides.pop() if len(sides) == 1 and self.verdict == Verdict.FAILS else None

    @property
    def shows_a_lead(self) -> bool:
        return all(part.shows_a_lead for part in self.parts)

    @property
    def outcome(self) -> Detail:
        return Detail.DEPENDS if self.verdict == Verdict.DEPENDS else self.worst.outcome

    @property
    def finding(self) -> str:
        """What was measured, in words. The typical case comes first, and then the worst."""
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if self.sentence:
            return self.sentence
        if self.readings:
            return self._finding_of_readings()
        if len(self.parts) == 1:
            return self.worst.sentence
        worst_case = "at the closest" if self.verdict == Verdict.HOLDS else "at the worst"
        cases = self.typical.sentence
        if not math.isclose(self.worst.measured.value, self.typical.measured.value, rel_tol=_SAME_WITHIN):
            cases += f"; {worst_case}, {self.worst.sentence}"
        return f"{cases}; {self._how_the_parts_did()}"

    def _finding_of_readings(self) -> str:
        measured = [reading for reading in self.readings if reading.check.verdict != Verdict.NOT_TESTABLE]
        if self.verdict == Verdict.DEPENDS:
            findings = ". ".join(wording.capitalized(each.finding) for each in measured)
            if all(each.check.shows_a_lead for each in measured):
                return f"the lead is always there, and only its size changes. {findings}"
            return findings
        telling = next(reading for reading in measured if reading.check.parts is self.parts)
        finding = f"{telling.name}: {telling.check.finding}"
        if len(measured) > 1 and self.verdict.is_decided:
            finding += f". It {self.verdict} under {_all(len(measured))} readings"
        return finding

    def _how_the_parts_did(self) -> str:
        total = len(self.parts)
        agreeing = sum(part.verdict == self.verdict for part in self.parts)
        how_many = _all(total) if agreeing == total else f"{agreeing} of {total}"
        singular, plural = _VERBS[self.verdict]
        return f"{how_many} comparisons {singular if agreeing == 1 else plural}"

    @property
    def note(self) -> str:
        """Which part or reading decided the verdict."""
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if self.readings:
            return "; ".join(f"{reading.name}: {reading.check.verdict}" for reading in self.readings)
        if len(self.parts) == 1:
            return self.worst.label
        verdicts = [part.verdict for part in self.parts]
        tally = ", ".join(f"{each}: {verdicts.count(each)}" for each in Verdict if each in verdicts)
        return f"worst of {len(self.parts)} parts ({tally}): {self.worst.label}"

    def saying(self, sentence: str) -> "Check":
        """Return this check with a finding of the notebook's own, which must be computed from the run."""
        return replace(self, sentence=sentence)

    def as_far_as_known(self) -> "Check":
        """Return this check without the parts that have no value, unless that is all of them."""
        if self.readings:
            known_readings = (replace(each, check=each.check.as_far_as_known()) for each in self.readings)
            return Check.of_readings(known_readings).saying(self.sentence)
        known = tuple(part for part in self.parts if not part.measured.missing)
        return replace(self, parts=known or self.parts)


def _all(count: int) -> str:
    return "both" if count == 2 else f"all {count}"
