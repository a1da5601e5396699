"""The rules by which an estimate and its bounds become a verdict.

A `Part` is one estimate with the bounds that a claim puts on it. A `Check` is a claim's whole test: one part
or several, of which the worst decides. The functions in `claims` build them.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from cipherbench.measure.statistics.bounds import Position, position
from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.study import wording

MARGIN = 1.05
"""Words such as "faster" and "lower" mean by more than this factor."""


class Verdict(StrEnum):
    """The verdicts from worst to best. A claim of several parts gets the worst of theirs."""

    FAILS = "fails"
    NOT_TESTABLE = "not testable"
    INCONCLUSIVE = "inconclusive"
    HOLDS = "holds"


class Detail(StrEnum):
    """Why a claim got its verdict. It is the column `outcome`, which `docs/verdicts.md` explains."""

    HOLDS = "holds"
    ONE_READING = "one reading"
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


class Standing(NamedTuple):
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
    def standing(self) -> Standing:
        value = self.measured.value
        over_low = value / self.low if self.low > 0 and not math.isnan(value) else math.inf
        under_high = self.high / value if 0 < value < math.inf else math.inf
        return Standing(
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


@dataclass(frozen=True)
class Check:
    """The test of a claim, with its verdict."""

    parts: tuple[Part, ...]
    sentence: str = ""
    """A finding to show in place of the worst part's."""
    readings: Mapping[str, "Check"] = field(default_factory=dict)
    """For `either`: the check of each way to read the paper. This check is the best of them."""

    @functools.cached_property
    def worst(self) -> Part:
        return min(self.parts, key=lambda part: part.standing)

    @property
    def verdict(self) -> Verdict:
        return self.worst.verdict

    @property
    def outcome(self) -> Detail:
        readings_disagree = len({check.verdict for check in self.readings.values()}) > 1
        if self.verdict == Verdict.HOLDS and readings_disagree:
            return Detail.ONE_READING
        return self.worst.outcome

    @property
    def finding(self) -> str:
        """One sentence that says what was measured."""
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if self.sentence:
            return self.sentence
        if len(self.parts) == 1:
            return self.worst.sentence
        return f"{self.worst.sentence}; {self._how_the_parts_did()}"

    def _how_the_parts_did(self) -> str:
        total = len(self.parts)
        if self.verdict == Verdict.HOLDS:
            return f"that is the closest of {total} comparisons"
        agreeing = sum(part.verdict == self.verdict for part in self.parts)
        every_part = "both" if total == 2 else f"all {total}"
        how_many = every_part if agreeing == total else f"{agreeing} of {total}"
        if self.verdict == Verdict.FAILS:
            verb = "fails" if agreeing == 1 else "fail"
        else:
            verb = "is undecided" if agreeing == 1 else "are undecided"
        return f"{how_many} comparisons {verb}"

    @property
    def note(self) -> str:
        """Which part or reading decided the verdict."""
        if self.verdict == Verdict.NOT_TESTABLE:
            return self.worst.measured.missing
        if self.outcome == Detail.ONE_READING:
            holding = (name for name, check in self.readings.items() if check.verdict == Verdict.HOLDS)
            return f"holds under the reading: {', '.join(holding)}"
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
        known = tuple(part for part in self.parts if not part.measured.missing)
        return replace(self, parts=known or self.parts)
