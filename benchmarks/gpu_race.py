"""What the races on a GPU share: taking turns, reading the clock, and showing the results."""

import argparse
import math
import random
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import gpu_limits
import report

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant, DroppedOut, Findings, Row, Workspace
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import parse_size

NO_KERNEL = "the same copies with no kernel"

Timing = Callable[[], float]
"""Takes one sample, and returns the seconds for one pass over the message."""
Entrant = Callable[[], Timing]
"""Runs once, and raises `VerificationError` unless the result is right."""


class Result(NamedTuple):
    speed: Estimate
    """In GB/s, of 10⁹ bytes, as the cards' data sheets count."""
    clock: Estimate
    """In MHz, read straight after each sample."""


Speeds = dict[str, Result]


class Secret(NamedTuple):
    spec: catalog.Spec
    key: bytes
    iv: bytes | None

    @classmethod
    def of(cls, name: str) -> "Secret":
        """The counter starts at 0, as the C++ kernel's does."""
        spec, generator = catalog.SPECS[name], random.Random(name)
        iv = bytes(4) + generator.randbytes(12) if name == "chacha20" else generator.randbytes(8) + bytes(8)
        return cls(spec, generator.randbytes(spec.algorithm.key_size), iv[: spec.iv_size] or None)

    def by_a_library(self, message: memoryview) -> bytes:
        return cb.Cipher(self.spec.name, self.key, padding=None).encrypt(message, iv=self.iv)


@dataclass(eq=False)
class OnCard(Contestant):
    """A failure costs only its own row, since the card may be at hand only once."""

    entrant: Entrant
    known_wrong: bool
    failure: str = ""
    looped = False

    def labels(self) -> list[Row]:
        return [{}]

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        import gpu_clock

        try:
            if self.known_wrong:
                raise cb.VerificationError("it failed its known answer")
            timing = self.entrant()
            gpu_clock.megahertz()
        except Exception as error:
            traceback.print_exc()
            self.failure = f"not timed: {' '.join(str(error).split())}"
            raise DroppedOut(self.failure) from error
        return Trial(
            loop=lambda loops: Reading(timing(), math.nan, gpu_clock.megahertz()),
            check=lambda reading: None,  # The entrant has just verified this very call.
        )

    def columns(self, reading: Reading) -> list[Row]:
        return [{"seconds": reading.seconds, "megahertz": reading.returned}]


def race(entrants: Mapping[str, Entrant], size: int, rounds: int, wrong: Collection[str]) -> Speeds:
    entered = {
        label: OnCard(entrant, label.partition(",")[0] in wrong) for label, entrant in entrants.items()
    }
    samples = driver.measure(Plan(dict.fromkeys(entered.values(), rounds), noise=None))

    def result(entrant: OnCard) -> Result:
        if entrant.failure:
            return Result(*[Estimate.unavailable(entrant.failure)] * 2)
        clock = median_of_rounds({row["repeat"]: row["megahertz"] for row in samples[entrant]})
        return Result(size / 1e9 / driver.median_seconds(samples[entrant]), clock)

    return {label: result(each) for label, each in entered.items()}


def over_its_limit(label: str, result: Result) -> tuple[str, Estimate]:
    """The name of the target, and the share of the limit at the clock that each round really had."""
    from cipherbench.crypto.backends.cuda import device

    card, work = device.gpu(), gpu_limits.WORK[label]
    limit = result.clock * gpu_limits.gigabytes_per_megahertz(
        work, card.compute_capability, card.multiprocessors
    )
    unit = "lookups" if work.unit == gpu_limits.LOOKUPS else "logic instructions"
    return f"{label} over the limit of its {work.count} {unit}, {limit.value:,.0f} GB/s", result.speed / limit


def show(speeds: Speeds, message: str) -> None:
    """At once, since a run on a borrowed card may be cut off."""
    rows = [
        {"What": label, "Message": message, "GB/s": speed.missing or speed, "Clock (MHz)": clock}
        for label, (speed, clock) in speeds.items()
    ]
    print(report.table(rows), end="\n\n", flush=True)


def verified_call(label: str, call: Callable[[], object], written: Any, expected: Any) -> Timing:
    """An entrant that is a call from Python, and writes to an array on the host."""
    written[:] = 0
    call()
    require_equal(written, expected, f"{label} is wrong")
    return lambda: wall_clock(call, 1).seconds


def is_an_h100() -> bool:
    """The targets in GB/s are for that card, and for the H200, which has the same multiprocessors."""
    from cipherbench.crypto.backends.cuda import device

    return device.gpu().compute_capability == (9, 0)


def start(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Add the options of every race, read the command line, and print which GPU this is."""
    parser.add_argument("--size", type=parse_size, default="256 MiB", help="of a message on the card")
    host_size = parser.get_default("host_size") or "1 GiB"
    parser.add_argument("--host-size", type=parse_size, default=host_size, help="of one in the host's memory")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--loops", type=int, default=20, help="launches in a sample on the card")
    parser.add_argument("--leave-out", nargs="*", default=[], help="ciphers that failed their known answer")
    arguments = parser.parse_args()
    if arguments.size % 16 or min(arguments.rounds, arguments.loops) < 1:
        parser.error("--size must be a multiple of 16 bytes, and --rounds and --loops at least 1")
    if reason := why_untimeable(registry.GPU):
        sys.exit(reason)

    about = "; ".join(f"{name}: {value}" for name, value in registry.load(registry.GPU).describe().items())
    print(f"{about}. Medians of {arguments.rounds} rounds.\n")
    return arguments
