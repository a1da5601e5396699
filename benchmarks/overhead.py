"""What `Cipher` adds to the fastest ordinary call of each library: at most 2 µs or 5%, whichever is larger.

Every cipher is raced in both directions, with `out` and without, padded and not. The exit status is 1 unless
the whole 95% interval of every case lies within that allowance.
"""

import functools
import itertools
import random
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import report
from library_calls import WAYS, Message
from peers import SPARE, Call

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure import engine, inputs, machine
from cipherbench.measure.contestant import Bench, Contestant, Proof, Ready, Row
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.estimate import median_of_rounds
from cipherbench.measure.timing import SAMPLE_SECONDS, Reading, wall_clock
from cipherbench.measure.verification import require_equal
from cipherbench.sizes import KiB, MiB, format_size, parse_size
from cipherbench.study.claims import Check, Verdict, all_of, below

MOST_SECONDS, MOST_SHARE = 2e-6, 0.05
SIZES = [16, KiB, 16 * KiB, 64 * KiB, 256 * KiB, 4 * MiB]
SLOW_FAMILIES, LONGEST_SLOW = ("des", "triple_des", "blowfish", "camellia", "sm4"), 64 * KiB
"""Their longer messages would take most of the run, and are raced only if `--size` asks for them."""
ROUNDS = (7, 31, 121)
"""Among so many cases a brief race leaves some unproven, and those are raced afresh for longer."""


class Case(NamedTuple):
    backend: str
    name: str
    size: int
    operation: str
    padded: bool
    with_out: bool

    def __str__(self) -> str:
        return f"`{self.name}`, {self.operation}{', padded' * self.padded}{', `out`' * self.with_out}"


class Result(NamedTuple):
    direct: float
    added: float
    check: Check


@dataclass(eq=False)
class Way(Contestant):
    name: str
    call: Call
    expected: bytes
    out: np.ndarray
    """Where its result is, unless it returns bytes."""
    sample_seconds = SAMPLE_SECONDS / 10

    def labels(self) -> list[Row]:
        return [{}]

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        def check(reading: Reading) -> None:
            result = reading.returned if isinstance(reading.returned, bytes) else self.out
            require_equal(result, self.expected, f"{self.name} disagrees with the library's plainest call")

        self.out[:] = 0
        return Ready(functools.partial(wall_clock, self.call), check)


def cases(backend: str, names: list[str], size: int) -> Iterator[Case]:
    for name in names:
        paddings = (False, True) if catalog.SPECS[name].mode.whole_blocks else (False,)
        for choices in itertools.product(OPERATIONS, paddings, (False, True)):
            yield Case(backend, name, size, *choices)


def ways(case: Case) -> list[Way]:
    """`Cipher` is last. With `out`, the buffers are the `cipher` timer's. The library's has room to spare."""
    spec, generator = catalog.SPECS[case.name], random.Random(case.name)
    key = generator.randbytes(spec.algorithm.key_size)
    iv = (bytes(4) + generator.randbytes(32))[: spec.iv_size] or None
    block, plaintext = spec.algorithm.block_size * case.padded, bytes(inputs.random_part(0, case.size))
    reference = WAYS[case.backend](Message(case.name, key, iv, "encrypt", block, plaintext, None))
    ciphertext = reference["one call"]()
    source, expected = (plaintext, ciphertext) if case.operation == "encrypt" else (ciphertext, plaintext)

    array, roomy, out = np.zeros(len(ciphertext) + SPARE, np.uint8), None, None
    if case.with_out:
        source = np.frombuffer(source, np.uint8).copy().data.toreadonly()
        roomy, out = array.data, array.data[: len(ciphertext)]
    cipher = cb.Cipher(case.name, key, backend=case.backend, padding="pkcs7" if case.padded else None)
    method = getattr(cipher, case.operation)
    calls = WAYS[case.backend](Message(case.name, key, iv, case.operation, block, source, roomy))
    calls["Cipher"] = lambda: method(source, iv=iv, out=out)
    return [Way(f"{case}, {way}", call, expected, array[: len(expected)]) for way, call in calls.items()]


def race(case: Case) -> Result:
    for rounds in ROUNDS:
        samples = engine.measure(engine.Plan(dict.fromkeys(ways(case), rounds), watch=None))
        *theirs, ours = map(engine.median_seconds, samples.values())
        direct = min(theirs, key=lambda time: time.value)
        allowed = {turn: time + max(MOST_SECONDS, MOST_SHARE * time) for turn, time in direct.rounds.items()}
        check = below(ours / median_of_rounds(allowed), 1)
        if check.verdict == Verdict.HOLDS:
            break
    added = statistics.median(ours.rounds[turn] - time for turn, time in direct.rounds.items())
    return Result(direct.value, added, check)


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--backend", nargs="+", choices=list(WAYS), default=list(WAYS))
    parser.add_argument("--cipher", nargs="+", choices=cb.ciphers(), metavar="NAME")
    parser.add_argument("--size", nargs="+", type=parse_size, help="multiples of 16 bytes")
    parser.add_argument("--each", action="store_true", help="list every case, and not only the misses")
    arguments = parser.parse_args()
    if any(size % 16 for size in arguments.size or ()):
        parser.error("a size must be a multiple of 16 bytes")

    rows, checks = [], []
    for backend, size in itertools.product(arguments.backend, arguments.size or SIZES):
        names = [name for name in cb.ciphers(backend) if not arguments.cipher or name in arguments.cipher]
        if size > LONGEST_SLOW and not arguments.size:
            names = [name for name in names if catalog.SPECS[name].algorithm.family not in SLOW_FAMILIES]
        results = {}
        for case in cases(backend, names, size):
            direct, added, check = results[str(case)] = race(case)
            if arguments.each or check.verdict != Verdict.HOLDS:
                cost = f"{1e6 * direct:,.2f} µs {1e6 * added:+,.2f}"
                say(f"{backend}, {format_size(size)}, {case}: {cost}, {check.verdict}")
        if not results:
            continue
        checks.append(check := all_of({label: result.check for label, result in results.items()}))
        worst = results[check.worst.label]
        rows.append(
            {"Library": f"`{backend}`", "Size": format_size(size), "Cases": len(results)}
            | {"Worst case": check.worst.label, "Direct, µs": f"{1e6 * worst.direct:,.1f}"}
            | {"Added, µs": f"{1e6 * worst.added:,.1f}", "Time over allowed": check.worst.measured}
            | {"Verdict": check.verdict}
        )
    if not rows:
        parser.error("no chosen library has a chosen cipher at these sizes")
    processor = machine.conditions()["processor"]  # It is run apart from `make bench`.
    report.publish({"overhead": f"On {processor}:\n\n{report.table(rows)}"}, arguments.update_docs)
    return report.exit_status(checks)


if __name__ == "__main__":
    sys.exit(main())
