"""Speed targets: a bound on a measured value, in one case or in many, of which the worst decides."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from cipherbench.measure.statistics.bounds import Position, position
from cipherbench.measure.statistics.estimate import Estimate

_VERDICTS = {
    Position.OUTSIDE: "fails",
    Position.NOT_MEASURED: "not testable",
    Position.ACROSS_A_BOUND: "inconclusive",
    Position.INSIDE: "holds",
}
"""From worst to best."""


class Part(NamedTuple):
    """One case of a target."""

    measured: Estimate
    low: float
    high: float
    label: str = ""

    @property
    def clearance(self) -> float:
        """The factor by which the value meets its bound. It is below 1 for a value that misses it."""
        value = self.measured.value
        if not value > 0:
            return 0.0 if self.low > 0 else math.inf
        return value / self.low if self.low > 0 else self.high / value


class Check(NamedTuple):
    parts: tuple[Part, ...]

    def _position(self, part: Part) -> Position:
        return position(part.measured, part.low, part.high, comparisons=len(self.parts))

    @property
    def worst(self) -> Part:
        return min(self.parts, key=lambda part: (list(_VERDICTS).index(self._position(part)), part.clearance))

    @property
    def verdict(self) -> str:
        return _VERDICTS[self._position(self.worst)]

    @property
    def is_missed(self) -> bool:
        """Whether the whole interval of a case lies on the wrong side of the bound."""
        return self._position(self.worst) is Position.OUTSIDE


def above(measured: Estimate, bound: float) -> Check:
    return Check((Part(measured, bound, math.inf),))


def below(measured: Estimate, bound: float) -> Check:
    return Check((Part(measured, -math.inf, bound),))


def all_of(checks: Mapping[str, Check]) -> Check:
    """A target that must be met in each of these cases, by their labels."""
    return Check(tuple(part._replace(label=label) for label, check in checks.items() for part in check.parts))
