"""Race short and awkward calls: packets as a C program sees them, and plain calls from Python.

From Python the peer is `cryptography`'s own object, with nothing of ours around it. Every entrant's output is
verified. The exit status is 1 if a target is surely missed.
"""

import random
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import peers
import report
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305
from racing import SIMD, run_race
from targets import Check, above, all_of

import cipherbench as cb
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure.case import Case, Message, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.system import machine
from cipherbench.measure.trial import Trial
from cipherbench.sizes import KiB, MiB, format_size

IN_PACKETS = ["aes-128-gcm", "aes-256-gcm", "chacha20-poly1305", "aegis-128l"]
PACKET_SIZES, HEADER_SIZE = [64, 576, 1500], 13
OBJECTS = {"aes-128-gcm": AESGCM, "chacha20-poly1305": ChaCha20Poly1305}
AWKWARD_SIZES = [1, 17, 333, 2047, 4099, 70_001, MiB + 1]
STRINGS = 10_000
CALLS_IN_A_THREAD = 5000


def packets(name: str, rounds: int) -> tuple[list[dict[str, object]], dict[str, Check], dict[str, Check]]:
    """A row for each packet, and its checks against the fastest peer and against OpenSSL's EVP."""
    ciphers, backends = peers.entries(name)
    options = {"operations": OPERATIONS, "aad": HEADER_SIZE, "by": ["bytes", "operation", "backend"]}
    speeds = run_race(ciphers, [SIMD, *backends], PACKET_SIZES, rounds=rounds, **options)
    rows, over_fastest, over_evp = [], {}, {}
    for size in PACKET_SIZES:
        row: dict[str, object] = {"Cipher": f"`{name}`", "Size": format_size(size)}
        for operation in OPERATIONS:
            of = {backend: speeds[size, operation, backend] for backend in [SIMD, *backends]}
            fastest = max(backends, key=lambda peer: of[peer].value)
            label = f"`{name}`, {operation}, {format_size(size)}"
            over_fastest[label] = above(of[SIMD] / of[fastest], 1)
            if "libcrypto" in of:
                over_evp[label] = above(of[SIMD] / of["libcrypto"], 2)
            row[f"ns to {operation}"] = f"{size / MiB / of[SIMD].value * 1e9:,.1f}"
            row[f"Over the fastest, to {operation}"] = f"{(of[SIMD] / of[fastest]).value:.2f} × {fastest}"
        rows.append(row)
    return rows, over_fastest, over_evp


def _plain_call(case: Case, source: memoryview, out: memoryview) -> Trial:
    [key], [iv], data, aad = case.keys, case.ivs, bytes(source), case.aad
    if case.backend == SIMD:
        ours = getattr(cb.Cipher(case.cipher, key, backend=SIMD), case.operation)
        return Trial(lambda: ours(data, iv=iv, aad=aad))
    theirs = getattr(OBJECTS[case.cipher](key), case.operation)
    return Trial(lambda: theirs(iv, data, aad))


def _in_two_threads(case: Case, source: memoryview, out: memoryview) -> Trial:
    call = _plain_call(case, source, out).call

    def call_often() -> Any:
        for _ in range(CALLS_IN_A_THREAD - 1):
            call()
        return call()

    def run() -> Any:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(call_often)
            return call_often()

    return Trial(run)


def _new_object_and_call(case: Case, source: memoryview, out: memoryview) -> Trial:
    name, [key], [iv], data = case.cipher, case.keys, case.ivs, bytes(source)
    ours, theirs = cb.Cipher, OBJECTS[name]
    if case.backend == SIMD:
        return Trial(lambda: ours(name, key, backend=SIMD).encrypt(data, iv=iv))
    return Trial(lambda: theirs(key).encrypt(iv, data, None))


def _list_of_results(case: Case, messages: Sequence[Message]) -> Trial:
    """OpenSSL gets the plain loop that its user would write."""
    if case.backend == SIMD:
        return TIMERS["cipher"].bind_series(case, messages)
    seal = OBJECTS[case.cipher](case.keys[0]).encrypt
    pairs = [(each.ivs[0], bytes(each.source)) for each in messages]
    return Trial(lambda: [seal(iv, plaintext, None) for iv, plaintext in pairs])


PLAIN_CALL = Timer("a plain call", _plain_call)
TWO_THREADS = Timer("plain calls in two threads", _in_two_threads)
NEW_OBJECT = Timer("a new object and a call", _new_object_and_call)
ON_A_LIST = replace(TIMERS["cipher"], name="a list of results", bind_series=_list_of_results)


def over_cryptography(names: list[str], sizes: Any, timer: Timer, **options: Any) -> dict[str, Estimate]:
    by = ["cipher", "operation", "bytes", "backend"]
    speeds = run_race(names, [SIMD, "openssl"], sizes, timers=timer, by=by, **options)
    return {
        f"`{name}`, {operation}, {format_size(size)}": speed / speeds[name, operation, size, "openssl"]
        for (name, operation, size, backend), speed in speeds.items()
        if backend == SIMD
    }


def from_python(names: list[str], rounds: int) -> dict[str, Check]:
    def check(least: float, sizes: Any, timer: Timer, **options: Any) -> Check:
        ratios = over_cryptography(names, sizes, timer, rounds=rounds, **options)
        return all_of({label: above(ratio, least) for label, ratio in ratios.items()})

    strings = cb.mix(random.Random(0).choices(range(1, 41), k=STRINGS))
    return {
        "A plain call on 1 KiB: above 1": check(1, KiB, PLAIN_CALL, operations=OPERATIONS),
        "The same on awkward lengths: above 1": check(1, AWKWARD_SIZES, PLAIN_CALL, operations=OPERATIONS),
        "1 MiB of associated data: above 1": check(1, 16, PLAIN_CALL, aad=MiB),
        f"A list of {STRINGS:,} short strings: above 1": check(1, [strings], ON_A_LIST, messages=STRINGS),
        "A list of 10 packets: above 1": check(1, 100, ON_A_LIST, messages=10),
        "Two Python threads on one object: above 1": check(1, [300, 5000], TWO_THREADS),
        "A new `Cipher` and 1 KiB: above 0.33": check(0.33, KiB, NEW_OBJECT),
    }


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    peers.use_current_builds()
    offered = cb.ciphers(SIMD)

    rows, over_fastest, over_evp = [], {}, {}
    for name in (name for name in IN_PACKETS if name in offered and peers.entries(name)[1]):
        more_rows, more_over_fastest, more_over_evp = packets(name, arguments.rounds)
        rows += more_rows
        over_fastest |= more_over_fastest
        over_evp |= more_over_evp
    parts = {"Over the fastest peer: above 1": over_fastest, "Over OpenSSL's EVP: above 2": over_evp}
    in_c = {target: all_of(each) for target, each in parts.items() if each}
    in_python = from_python([name for name in OBJECTS if name in offered], arguments.rounds)

    text = [
        f"On {machine.record()['processor']}. One packet with {HEADER_SIZE} B of associated data, from C:",
        report.table(rows),
        report.judged(in_c),
        "From Python, over `cryptography`'s own objects:",
        report.judged(in_python),
    ]
    report.publish({"calls": "\n\n".join(text)}, arguments.update_docs)
    return report.exit_status([*in_c.values(), *in_python.values()])


if __name__ == "__main__":
    sys.exit(main())
