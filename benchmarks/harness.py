"""Timing several implementations in turns, once each has given the right result."""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from peers import Call

from cipherbench.measure import sampling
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


def take_turns(
    name: str, entrants: Mapping[str, Entrant], out: Any, rounds: int, brevity: int = 1
) -> dict[str, Estimate]:
    """Each entrant's speed in MiB/s. `brevity` shortens the samples, for a sweep of many races."""
    calibrations = {}
    for label, (call, expected, _) in entrants.items():
        out[:] = 0
        first = sampling.wall_clock(call, 1)
        if expected is not None:
            result = first.returned if isinstance(first.returned, bytes) else out
            require_equal(result, expected, f"{name} on {label} disagrees with the reference")
        loops, settle = sampling.calibrate(call, sampling.wall_clock, first.seconds)
        calibrations[label] = sampling.Calibration(max(1, loops // brevity), settle)

    shuffler = random.Random(name)
    seconds: dict[str, dict[int, float]] = {label: {} for label in entrants}
    for number in range(rounds):
        for label in shuffler.sample(list(entrants), len(entrants)):
            reading = sampling.sample(entrants[label].call, sampling.wall_clock, calibrations[label])
            seconds[label][number] = reading.seconds
    return {label: entrants[label].size / MiB / median_of_rounds(each) for label, each in seconds.items()}
