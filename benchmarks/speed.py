"""Race the CPU kernels against other libraries and the processor's limits, taking turns in one run.

Every entrant's output is verified before it is timed. The exit status is 1 unless every target is met, which
means that the whole 95% interval of its ratio lies above it.
"""

import functools
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import limits
import peers
import report
import sweep
from harness import Entrant
from sweep import TWO_THREADS
from tqdm import tqdm
from workload import SCALAR, SIMD, Workload

import cipherbench as cb
from cipherbench import catalog
from cipherbench.kernels.simd import library
from cipherbench.kernels.simd.vectors import REGISTER
from cipherbench.measure import inputs, machine
from cipherbench.results.estimate import Estimate
from cipherbench.sizes import KiB, format_size, parse_size
from cipherbench.study.claims import Check, above, all_of

CIPHERS = [
    f"{algorithm}-{mode}"
    for algorithm in ("des", "des-ede3", "rc6", "aes-128", "aes-256", "blowfish")
    for mode in ("ecb", "ctr")
] + ["chacha20"]
CASCADES = [("des-ecb", "aes-128-ecb"), ("des-ctr", "aes-128-ctr")]
IN_CACHE = 256 * KiB
DECRYPTING, STAGES = "decrypting", "its stages"


class Target(NamedTuple):
    """`ours` must be `factor` times as fast as the fastest of `rivals`."""

    factor: float
    rivals: tuple[str, ...]
    ours: str = SIMD


_WIDTH_FACTOR = 1 if REGISTER == 64 else 0.5  # The targets that are set for AVX-512 are halved without it.
TARGETS = {
    "des": [Target(10 * _WIDTH_FACTOR, ("libgcrypt",))],
    "triple_des": [Target(5 * _WIDTH_FACTOR, ("libgcrypt",))],
    "rc6": [Target(4 * _WIDTH_FACTOR, (SCALAR,)), Target(0.8, ("Crypto++",), SCALAR)],
    "aes": [Target(1, ("OpenSSL", "libgcrypt", "PyCryptodome"))],
    "blowfish": [Target(1, ("libgcrypt",))],
    "chacha20": [Target(0.9, ("OpenSSL", "libgcrypt"))],
    "cascade": [Target(0.95, (STAGES,))],
}
THREADED = ("des", "rc6", "blowfish")


class Race(NamedTuple):
    name: str
    family: str
    size: int
    speeds: dict[str, Estimate]


def race(work: Workload, size: int, rounds: int) -> Race:
    family = work.spec.algorithm.family
    # PyCryptodome would take minutes over DES and 3DES. scalar.py races it on a shorter message.
    rivals = [peer for peer in peers.PEERS if peer != "PyCryptodome" or not family.endswith("des")]
    entrants = {
        **work.theirs(size, rivals),
        SCALAR: work.ours(size, SCALAR),
        SIMD: work.ours(size),
        DECRYPTING: work.ours(size, operation="decrypt"),
        **limits.entrants(work.spec, work.source[:size], work.out[:size]),
    }
    if family in THREADED:
        entrants[TWO_THREADS] = work.ours(size, threads=2)
    return Race(work.name, family, size, work.race(size, entrants, rounds))


def race_cascade(first: Workload, second: Workload, rounds: int) -> Race:
    name, size = f"{first.name}+{second.name}", len(first.source)
    source, out, expected = first.source, first.out.data[:size], memoryview(bytearray(size))
    peers.pycryptodome(second.name, second.key, second.iv, first.reference("encrypt"), expected)()
    whole = cb.Cipher(name, [first.key, second.key], backend=SIMD, padding=None).prepare()
    one, other = first.cipher(SIMD).prepare(), second.cipher(SIMD).prepare()

    def in_turn() -> None:
        other.encrypt(one.encrypt(source, iv=first.iv, out=out), iv=second.iv, out=out)

    at_once = functools.partial(whole.encrypt, source, iv=[first.iv, second.iv], out=out)
    entrants = {SIMD: Entrant(at_once, expected, size), STAGES: Entrant(in_turn, expected, size)}
    return Race(name, "cascade", size, first.race(size, entrants, rounds))


def speed_row(race: Race) -> dict[str, object]:
    shown = {**{peer: peer for peer in peers.PEERS}, SCALAR: f"`{SCALAR}`", SIMD: f"`{SIMD}`"}
    row = {"Cipher": f"`{race.name}`", "Size": format_size(race.size)}
    row |= {
        title: f"{race.speeds[key].value:,.0f}" if key in race.speeds else "" for key, title in shown.items()
    }
    if race.family != "cascade":
        unit, limit = limits.limit(catalog.SPECS[race.name], race.speeds)
        row |= {"Limit": f"{limit.value:,.0f}", "Set by": unit, "Share": f"{race.speeds[SIMD] / limit:.0%}"}
    return row


def verdicts(race: Race) -> Iterator[tuple[dict[str, object], Check]]:
    for factor, rivals, ours in TARGETS[race.family]:
        absent = [rival for rival in rivals if rival not in race.speeds]
        if absent:
            rival, ratio = absent[0], Estimate.unavailable(f"{absent[0]} is missing")
        else:
            rival = max(rivals, key=lambda each: race.speeds[each].value)
            ratio = race.speeds[ours] / race.speeds[rival]
        check = above(ratio, factor)
        row = {"Cipher": f"`{race.name}`", "Size": format_size(race.size), "Ours": f"`{ours}`"}
        yield row | {"Target": f"{factor:g} × {rival}", "Ratio": ratio, "Verdict": check.verdict}, check


def over_encryption(races: list[Race], entrant: str, least: float) -> Check:
    ratios = {
        f"`{race.name}`, {format_size(race.size)}": race.speeds[entrant] / race.speeds[SIMD]
        for race in races
        if entrant in race.speeds
    }
    return all_of({label: above(ratio, least) for label, ratio in ratios.items()})


def conditions(record: Mapping[str, object], rounds: int) -> str:
    versions = {"Numba": record["versions"]["numba"], **peers.found()}
    techniques = [{"Cipher": family, "What ran": library.technique(family)} for family in library.FAMILIES]
    return (
        f"{record['processor']}, {record['usable_cores']} cores, with {', '.join(record['features'])}.\n"
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}. "
        f"Medians of {rounds} rounds.\n\n{report.table(techniques)}"
    )


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--size", type=parse_size, default="16 MiB")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--ciphers", nargs="+", choices=CIPHERS, default=CIPHERS, metavar="NAME")
    parser.add_argument("--figure", type=Path, help="where to draw speed against size, as PNG")
    arguments = parser.parse_args()
    size, rounds = arguments.size, arguments.rounds
    if size % 16 or size < 4 * KiB or rounds < 1:
        parser.error("--size must be a multiple of 16 bytes, 4 KiB or more, and --rounds at least 1")
    if arguments.update_docs and arguments.ciphers != CIPHERS:
        parser.error("--update-docs needs every cipher")

    peers.found()
    source = inputs.random_bytes(size).load().data
    works = {name: Workload(name, source) for name in arguments.ciphers}
    races, sweeps = [], {}
    for name, work in tqdm(works.items(), "Racing", unit="cipher", leave=False, disable=None):
        races.append(race(work, size, rounds))
        sweeps[name] = sweep.run(work, rounds) | {size: races[-1].speeds}
        if name.startswith("aes") and size > IN_CACHE:
            races.append(race(work, IN_CACHE, rounds))
    races += [race_cascade(works[a], works[b], rounds) for a, b in CASCADES if a in works and b in works]

    rows, checks = zip(*(verdict for each in races for verdict in verdicts(each)), strict=True)
    others = {
        "Decryption over encryption: above 0.9": over_encryption(races, DECRYPTING, 0.9),
        "Two threads over one, DES, RC6 and Blowfish: above 1.7": over_encryption(races, TWO_THREADS, 1.7),
    }
    others = {target: check for target, check in others.items() if check.parts} | sweep.checks(sweeps)
    record = machine.conditions()
    sections = {
        "machine": conditions(record, rounds),
        "speeds": f"MiB/s on one thread:\n\n{report.table([speed_row(each) for each in races])}",
        "targets": f"{report.table(rows)}\n\n{report.judged(others)}",
    }
    report.publish(sections, arguments.update_docs)
    for path in filter(None, [arguments.figure, arguments.update_docs and report.PAGE.with_suffix(".png")]):
        sweep.draw(sweeps, record["processor"], path)
        print(f"Speed against size: {path}\n")
    return report.exit_status([*checks, *others.values()])


if __name__ == "__main__":
    sys.exit(main())
