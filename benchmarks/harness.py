"""Timing several implementations in turns, once each has given PyCryptodome's result."""

import random
from typing import Any

from peers import Call

from cipherbench.measure import sampling
from cipherbench.measure.estimate import Estimate, median_of_rounds
from cipherbench.measure.verification import require_equal
from cipherbench.sizes import MiB


def take_turns(name: str, calls: dict[str, Call], out: Any, rounds: int) -> dict[str, Estimate]:
    """Each entrant's speed in MiB/s. A call writes its result to the array `out`, or returns it as bytes."""
    results, calibrations = {}, {}
    for entrant, call in calls.items():
        out[:] = 0
        first = sampling.wall_clock(call, 1)
        results[entrant] = first.returned if isinstance(first.returned, bytes) else out.tobytes()
        calibrations[entrant] = sampling.calibrate(call, sampling.wall_clock, first.seconds)
    for entrant, result in results.items():
        require_equal(result, results["PyCryptodome"], f"{name} on {entrant} disagrees with PyCryptodome")

    shuffler = random.Random(name)
    seconds: dict[str, dict[int, float]] = {entrant: {} for entrant in calls}
    for number in range(rounds):
        for entrant in shuffler.sample(list(calls), len(calls)):
            seconds[entrant][number] = sampling.sample(
                calls[entrant], sampling.wall_clock, calibrations[entrant]
            ).seconds
    return {entrant: len(out) / MiB / median_of_rounds(samples) for entrant, samples in seconds.items()}
