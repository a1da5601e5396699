"""Race the GPU kernels against the card's limits, a CUDA C++ kernel and plain copies, in one run.

Every output is verified first, and what is wrong is not timed. The status is 1 unless every target is met.
"""

import argparse
import functools
import math
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import gpu_limits
import numpy as np
import report
from gpu_race import (
    NO_KERNEL,
    Secret,
    Speeds,
    Timing,
    is_an_h100,
    over_its_limit,
    race,
    show,
    start,
    verified_call,
)
from targets import Check, above

import cipherbench as cb
from cipherbench.crypto.backends import cuda, registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.measure import inputs
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import format_size

AES, CHACHA = "aes-128-ctr", "chacha20"
DES = ("des-ecb", "des-ctr")
PEER, COPY = f"{AES} in CUDA C++", "a copy on the card"
PINNED, ORDINARY = f"{AES}, pinned memory", f"{AES}, ordinary memory"
WHOLE, HOST_COPY = "one copy each way at once", "the host's copy"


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

    copies_alone = registry.load(registry.GPU).prepare_cascade([])
    calls = {
        PINNED: (functools.partial(encrypt, pinned, out=pinned_out), pinned_out, ciphertext),
        ORDINARY: (functools.partial(encrypt, message, out=out), out, ciphertext),
        NO_KERNEL: (functools.partial(copies_alone, pinned, pinned_out, []), pinned_out, message),
        WHOLE: (both_ways, pinned_out, message),
        HOST_COPY: (functools.partial(np.copyto, out, message), out, message),
    }
    return race(
        {label: functools.partial(verified_call, label, *call) for label, call in calls.items()},
        size,
        rounds,
        wrong,
    )


def targets(on_card: Speeds, on_host: Speeds) -> dict[str, Check]:
    card, host = ({label: each.speed for label, each in results.items()} for results in (on_card, on_host))
    slower = min((NO_KERNEL, HOST_COPY), key=lambda label: host[label].value)
    shares = dict(over_its_limit(label, on_card[label]) for label in gpu_limits.WORK if label in on_card)
    ratios = {
        **{name: (share, 0.8) for name, share in shares.items()},
        f"{AES} over CUDA C++": (card[AES] / card[PEER], 0.95),
        f"{CHACHA} over {COPY}": (card[CHACHA] / card[COPY], 0.7),
        f"{PINNED}, over {NO_KERNEL}": (host[PINNED] / host[NO_KERNEL], 0.85),
        f"{ORDINARY}, over {slower}": (host[ORDINARY] / host[slower], 0.85),
    }
    if is_an_h100():
        ratios[f"{AES} in GB/s"] = card[AES], 900
    return {f"{name}: above {least}": above(ratio, least) for name, (ratio, least) in ratios.items()}


def main() -> int:
    arguments = start(argparse.ArgumentParser(description=__doc__))
    card = on_the_card(arguments.size, arguments.rounds, arguments.loops, arguments.leave_out)
    show(card, f"{format_size(arguments.size)} on the card")
    host = from_the_host(arguments.host_size, arguments.rounds, arguments.leave_out)
    show(host, f"{format_size(arguments.host_size)} on the host")
    checks = targets(card, host)
    print(report.judged(checks))
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
