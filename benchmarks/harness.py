"""Plain calls as contestants of the package's engine, in this process."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from peers import Call

from cipherbench.measure import engine
from cipherbench.measure.contestant import Bench, Contestant, Proof, Ready, Row
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading, wall_clock
from cipherbench.measure.verification import require_equal
from cipherbench.results.estimate import Estimate, median_of_rounds
from cipherbench.sizes import MiB


class Entrant(NamedTuple):
    call: Call
    """Writes its result to the race's array, or returns it as bytes."""
    expected: Any
    """None for a probe of the hardware, which has no result."""
    size: float
    """The bytes that one call stands for."""


@dataclass(frozen=True, eq=False)
class _Entered(Contestant):
    name: str
    entrant: Entrant
    out: Any
    sample_seconds: float

    def labels(self) -> list[Row]:
        return [{}]

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        def check(reading: Reading) -> None:
            """Only the first result, since reading every one would empty the caches that a race is about."""
            if not proof and self.entrant.expected is not None:
                result = reading.returned if isinstance(reading.returned, bytes) else self.out
                require_equal(result, self.entrant.expected, f"{self.name} disagrees with the reference")

        self.out[:] = 0
        return Ready(functools.partial(wall_clock, self.entrant.call), check)


def take_turns(
    name: str, entrants: Mapping[str, Entrant], out: Any, rounds: int, brevity: int = 1
) -> dict[str, Estimate]:
    """Each entrant's speed in MiB/s. `brevity` shortens the samples, for a sweep of many races."""
    entered = {
        label: _Entered(f"{name} on {label}", entrant, out, SAMPLE_SECONDS / brevity)
        for label, entrant in entrants.items()
    }
    rows = engine.measure(engine.Plan(dict.fromkeys(entered.values(), rounds)))
    return {label: each.entrant.size / MiB / median_seconds(rows[each]) for label, each in entered.items()}


def median_seconds(rows: list[Row]) -> Estimate:
    return median_of_rounds({row["repeat"]: row["seconds"] for row in rows})
