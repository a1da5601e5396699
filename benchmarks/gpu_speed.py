"""Race the GPU kernels against the card's limits, a CUDA C++ kernel and plain copies, in one run.

Every output is verified first, and what is wrong is not timed. The status is 1 unless every target is met.
"""

import argparse
import functools
import math
import random
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import gpu_limits
import numpy as np
import report
from targets import Check, above

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import cuda, registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.measure import inputs
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import Contestant, DroppedOut, Findings, Row, Workspace
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import format_size, parse_size

AES, CHACHA = "aes-128-ctr", "chacha20"
DES = ("des-ecb", "des-ctr")
PEER, COPY = f"{AES} in CUDA C++", "a copy on the card"
PINNED, ORDINARY = f"{AES}, pinned memory", f"{AES}, ordinary memory"
NO_KERNEL, WHOLE, HOST_COPY = "the same copies with no kernel", "one copy each way at once", "the host's copy"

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
        iv = bytes(4) + generator.randbytes(12) if name == CHACHA else generator.randbytes(8) + bytes(8)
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


def on_the_card(size: int, rounds: int, loops: int, wrong: Collection[str]) -> Speeds:
    import gpu_peer

    from cipherbench.crypto.backends.cuda import arrays, device, stage

    message = inputs.random_bytes(size).load().data
    secrets = {name: Secret.of(name) for name in (AES, *DES, CHACHA)}
    with ThreadPoolExecutor() as pool:  # The library's DES takes seconds.
        results = pool.map(lambda secret: secret.by_a_library(message), secrets.values())
        expected = dict(zip(secrets, results, strict=True))

    def ours(name: str, bitsliced_from: float = 0) -> Timing:
        spec, key, iv = secrets[name]
        with mock.patch.object(stage, "BITSLICED_FROM", bitsliced_from):
            resident = cuda.resident([Step.of(spec, key, False)], message, [iv or b""])
        resident.run()
        require_equal(resident.result(), expected[name], f"{name} on the GPU disagrees with the library")
        return lambda: resident.seconds(loops) / loops

    def other(label: str, queue: Callable[[], None], result: bytes | memoryview) -> Timing:
        queue()
        require_equal(arrays.read(target), result, f"{label} is wrong")
        return lambda: device.seconds(lambda: [queue() for _ in range(loops)], stream) / loops

    with device.current():
        stream, (source, target) = arrays.own_stream(), device.allocate(size, 2)
        arrays.write(source, message)
        peer = functools.partial(gpu_peer.bind, secrets[AES].key, secrets[AES].iv[:8], source, target, stream)
        copy = functools.partial(device.copy, target, source, size, stream)
        entrants = {
            **{name: functools.partial(ours, name) for name in (AES, CHACHA)},
            **{f"{name}, bitsliced": functools.partial(ours, name) for name in DES},
            **{f"{name}, by tables": functools.partial(ours, name, math.inf) for name in DES},
            PEER: lambda: other(PEER, peer(), expected[AES]),
            COPY: lambda: other(COPY, copy, message),
        }
        return race(entrants, size, rounds, wrong)


def from_the_host(size: int, rounds: int, wrong: Collection[str]) -> Speeds:
    from cipherbench.crypto.backends.cuda import device

    secret, message = Secret.of(AES), inputs.random_bytes(size).load()
    ciphertext, out = secret.by_a_library(message.data), np.empty(size, np.uint8)
    encrypt = functools.partial(cb.Cipher(AES, secret.key, backend=registry.GPU).encrypt, iv=secret.iv)
    with device.current():
        pinned, pinned_out = device.allocate_pinned(size), device.allocate_pinned(size)
        (arriving, leaving), streams = device.allocate(size, 2), (device.new_stream(), device.new_stream())
        pinned[:] = message
        device.upload(leaving, pinned, size, streams[1])

    def both_ways() -> None:
        with device.current():
            device.upload(arriving, pinned, size, streams[0])
            device.download(pinned_out, leaving, size, streams[1])
            for stream in streams:
                stream.synchronize()

    def verified(label: str) -> Timing:
        call, written, result = calls[label]
        written[:] = 0
        call()
        require_equal(written, result, f"{label} is wrong")
        return lambda: wall_clock(call, 1).seconds

    copies_alone = registry.load(registry.GPU).prepare_cascade([])
    calls = {
        PINNED: (functools.partial(encrypt, pinned, out=pinned_out), pinned_out, ciphertext),
        ORDINARY: (functools.partial(encrypt, message, out=out), out, ciphertext),
        NO_KERNEL: (functools.partial(copies_alone, pinned, pinned_out, []), pinned_out, message),
        WHOLE: (both_ways, pinned_out, message),
        HOST_COPY: (functools.partial(np.copyto, out, message), out, message),
    }
    return race({label: functools.partial(verified, label) for label in calls}, size, rounds, wrong)


def over_its_limit(label: str, result: Result) -> tuple[str, Estimate]:
    """The name of the target, and the share of the limit at the clock that each round really had."""
    from cipherbench.crypto.backends.cuda import device

    card, work = device.gpu(), gpu_limits.WORK[label]
    limit = result.clock * gpu_limits.gigabytes_per_megahertz(
        work, card.compute_capability, card.multiprocessors
    )
    unit = "lookups" if work.unit == gpu_limits.LOOKUPS else "logic instructions"
    return f"{label} over the limit of its {work.count} {unit}, {limit.value:,.0f} GB/s", result.speed / limit


def targets(on_card: Speeds, on_host: Speeds) -> dict[str, Check]:
    card, host = ({label: each.speed for label, each in results.items()} for results in (on_card, on_host))
    slower = min((NO_KERNEL, HOST_COPY), key=lambda label: host[label].value)
    shares = dict(over_its_limit(label, on_card[label]) for label in gpu_limits.WORK)
    ratios = {
        **{name: (share, 0.8) for name, share in shares.items()},
        f"{AES} over CUDA C++": (card[AES] / card[PEER], 0.95),
        f"{CHACHA} over {COPY}": (card[CHACHA] / card[COPY], 0.7),
        f"{PINNED}, over {NO_KERNEL}": (host[PINNED] / host[NO_KERNEL], 0.85),
        f"{ORDINARY}, over {slower}": (host[ORDINARY] / host[slower], 0.85),
    }
    return {f"{name}: above {least}": above(ratio, least) for name, (ratio, least) in ratios.items()}


def show(speeds: Speeds, message: str) -> None:
    """At once, since a run on a borrowed card may be cut off."""
    rows = [
        {"What": label, "Message": message, "GB/s": speed.missing or speed, "Clock (MHz)": clock}
        for label, (speed, clock) in speeds.items()
    ]
    print(report.table(rows), end="\n\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default="256 MiB", help="of a message on the card")
    parser.add_argument("--host-size", type=parse_size, default="1 GiB", help="of one in the host's memory")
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
    card = on_the_card(arguments.size, arguments.rounds, arguments.loops, arguments.leave_out)
    show(card, f"{format_size(arguments.size)} on the card")
    host = from_the_host(arguments.host_size, arguments.rounds, arguments.leave_out)
    show(host, f"{format_size(arguments.host_size)} on the host")
    checks = targets(card, host)
    print(report.judged(checks))
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
