"""Race the CPU kernels against other libraries and the processor's limits, taking turns in one run.

Every entrant's output is verified. The exit status is 1 if a target is surely missed.
"""

import functools
import sys
from pathlib import Path
from typing import NamedTuple

import limits
import peers
import report
import sweep
from harness import SCALAR, SIMD, Entrant, Workload
from sweep import TWO_THREADS
from targets import Check, above, all_of
from tqdm import tqdm

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.crypto.kernels.simd import library
from cipherbench.crypto.kernels.simd.vectors import REGISTER
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.system import machine
from cipherbench.sizes import KiB, MiB, format_size

MODERN = [f"aes-{bits}-{mode}" for mode in ("gcm", "xts", "cbc", "ctr", "ecb") for bits in (128, 256)]
MODERN += ["chacha20-poly1305", "chacha20", "aegis-128l", "aegis-256"]
OLD = [f"{name}-{mode}" for name in ("des", "des-ede3", "blowfish", "rc6") for mode in ("ecb", "ctr")]
CIPHERS = [*MODERN, *OLD, "des-ede3-cbc"]
CASCADES = [("des-ecb", "aes-128-ecb"), ("des-ctr", "aes-128-ctr")]
IN_CACHE, LONG = 256 * KiB, 16 * MiB
OLD_FACTORS = {"des": 10, "triple_des": 5, "rc6": 4}
"""With AVX-512, and half of these without."""


class Race(NamedTuple):
    name: str
    operation: str
    size: int
    speeds: dict[str, Estimate]

    @property
    def label(self) -> str:
        return f"`{self.name}`, {self.operation}, {format_size(self.size)}"

    @property
    def fastest_peer(self) -> str | None:
        present = [peer for peer in peers.PEERS if peer in self.speeds]
        return max(present, key=lambda peer: self.speeds[peer].value, default=None)

    def over(self, other: str | None, ours: str = SIMD) -> Estimate:
        if other not in self.speeds:
            return Estimate.unavailable("its peer is missing")
        return self.speeds[ours] / self.speeds[other]

    @property
    def target(self) -> float:
        """Over the fastest peer."""
        spec = catalog.SPECS[self.name]
        if factor := OLD_FACTORS.get(spec.algorithm.family):
            return factor * (1 if REGISTER == 64 else 0.5)
        if (spec.mode.name, self.operation) == ("cbc", "encrypt"):
            return 0.97
        return 0.95 if (spec.mode.name, self.size) == ("gcm", IN_CACHE) else 1


def races_of(name: str, rounds: int) -> list[Race]:
    """The peers would take minutes over a long message in an old cipher."""
    races = []
    for size in (IN_CACHE, LONG) if name in MODERN else (IN_CACHE,):
        work = Workload(name, size)
        operations = OPERATIONS[: 1 if work.spec.mode.self_inverse or name in OLD else 2]
        for operation in operations[name == "des-ede3-cbc" :]:
            entrants = work.theirs(operation) | {SIMD: work.ours(operation)}
            entrants |= limits.entrants(work.spec, operation, work.plaintext.data, work.out[:size])
            if name in OLD:
                entrants |= {SCALAR: work.ours(backend=SCALAR), "decrypt": work.ours("decrypt")}
            races.append(Race(name, operation, size, work.race(entrants, rounds)))
    return races


def over_its_stages(first: str, second: str, rounds: int) -> Estimate:
    work, later = Workload(first, LONG // 4), Workload(second, 16)
    source, out, ivs = work.plaintext.data, work.out.data[: work.size], [work.iv, later.iv]
    expected = later.cipher("pycryptodome").encrypt(work.ciphertext, iv=later.iv)
    whole = cb.Cipher(f"{first}+{second}", [work.key, later.key], backend=SIMD, padding=None)
    one, other = work.cipher(SIMD), later.cipher(SIMD)
    calls = {
        "whole": functools.partial(whole.prepare().encrypt, source, iv=ivs, out=out),
        "stages": lambda: other.encrypt(one.encrypt(source, iv=ivs[0], out=out), iv=ivs[1], out=out),
    }
    speeds = work.race({label: Entrant(call, expected, work.size) for label, call in calls.items()}, rounds)
    return speeds["whole"] / speeds["stages"]


def two_threads_over_one(name: str, rounds: int) -> Estimate:
    work = Workload(name, LONG // 4)
    speeds = work.race({SIMD: work.ours(), TWO_THREADS: work.ours(threads=2)}, rounds)
    return speeds[TWO_THREADS] / speeds[SIMD]


def start_of_row(race: Race) -> dict[str, object]:
    return {"Cipher": f"`{race.name}`", "Operation": race.operation, "Size": format_size(race.size)}


def speed_row(race: Race) -> dict[str, object]:
    unit, limit = limits.limit(catalog.SPECS[race.name], race.operation, race.speeds)
    shown = {
        key: f"{race.speeds[key].value:,.0f}" if key in race.speeds else "" for key in (*peers.PEERS, SIMD)
    }
    share = f"{race.speeds[SIMD] / limit:.0%}"
    return start_of_row(race) | shown | {"Limit": f"{limit.value:,.0f}", "Set by": unit, "Share": share}


def target_row(race: Race, check: Check) -> dict[str, object]:
    target = f"{race.target:g} × {race.fastest_peer or 'a peer'}"
    return start_of_row(race) | {
        "Target": target,
        "Ratio": race.over(race.fastest_peer),
        "Verdict": check.verdict,
    }


def summary(races: list[Race]) -> str:
    """A row for each cipher, in the direction in which it is first raced."""
    rows: dict[str, dict[str, object]] = {}
    for race in races:
        name = f"`{race.name}`" + f", {race.operation}ing" * race.name.endswith("cbc")
        if race.name.startswith(("aes-256", "aegis-256")) or (race.name in OLD and race.name.endswith("ctr")):
            continue
        if name not in rows:
            _, limit = limits.limit(catalog.SPECS[race.name], race.operation, race.speeds)
            speed = race.speeds[SIMD]
            rows[name] = {
                "Cipher": name,
                "MiB/s": f"{speed.value:,.0f}",
                "Of the limit": f"{(speed / limit).value:.0%}",
            }
            rows[name]["Fastest peer"] = race.fastest_peer or ""
        if race.fastest_peer:
            rows[name].setdefault(
                f"Ratio, {format_size(race.size)}", f"{race.over(race.fastest_peer).value:.2f}"
            )
    return report.table(list(rows.values()))


def conditions(rounds: int) -> str:
    record = machine.conditions()
    versions = {"Numba": record["versions"]["numba"], **peers.found()}
    return (
        f"{record['processor']}, {record['usable_cores']} cores, with {', '.join(record['features'])}.\n"
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}. Medians of {rounds} rounds."
    )


def other_checks(races: list[Race], rounds: int) -> dict[str, Check]:
    old, names = [race for race in races if race.name in OLD], {race.name for race in races}
    parts = {
        "Decryption over encryption, old ciphers: above 0.9": {
            race.label: above(race.over(SIMD, "decrypt"), 0.9) for race in old
        },
        f"`{SCALAR}` over Crypto++, RC6: above 0.8": {
            race.label: above(race.over("Crypto++", SCALAR), 0.8) for race in old if "rc6" in race.name
        },
        "A cascade over its stages: above 0.95": {
            f"`{'+'.join(pair)}`": above(over_its_stages(*pair, rounds), 0.95)
            for pair in CASCADES
            if names >= set(pair)
        },
    }
    return {target: all_of(each) for target, each in parts.items() if each}


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument(
        "--ciphers", nargs="+", choices=CIPHERS, metavar="NAME", help="only these, and no sweep"
    )
    parser.add_argument("--figure", type=Path, help="where to draw speed against size, as PNG")
    arguments = parser.parse_args()
    rounds, offered = arguments.rounds, cb.ciphers(SIMD)
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.ciphers and (arguments.update_docs or arguments.figure):
        parser.error("--update-docs and --figure need every cipher")
    if lacking := [name for name in arguments.ciphers or [] if name not in offered]:
        parser.error(f"this processor lacks the instructions for {', '.join(lacking)}")

    peers.found()
    names = [name for name in arguments.ciphers or CIPHERS if name in offered]
    races = [
        race for name in tqdm(names, "Racing", leave=False, disable=None) for race in races_of(name, rounds)
    ]
    swept = [name for name in sweep.CIPHERS if name in offered and not arguments.ciphers]
    sweeps = {name: sweep.run(name) for name in tqdm(swept, "Sweeping", leave=False, disable=None)}
    checks = [above(race.over(race.fastest_peer), race.target) for race in races]
    others = other_checks(races, rounds) | sweep.checks(sweeps)
    threads = [f"`{name}` {two_threads_over_one(name, rounds)}" for name in swept if name in OLD]

    techniques = [{"Cipher": family, "What ran": library.technique(family)} for family in library.FAMILIES]
    targets = [report.table(list(map(target_row, races, checks))), *[report.judged(others)] * bool(others)]
    sections = {
        "machine": f"{conditions(rounds)}\n\n{report.table(techniques)}",
        "speeds": f"MiB/s on one thread:\n\n{report.table(list(map(speed_row, races)))}",
        "targets": "\n\n".join(targets + [f"Two threads over one: {'; '.join(threads)}."] * bool(threads)),
    }
    report.publish(sections, arguments.update_docs)
    if arguments.update_docs:
        report.publish({"speeds": f"{summary(races)}\n\n{conditions(rounds)}"}, True, report.PAGE)
    for path in filter(None, [arguments.figure, arguments.update_docs and report.PAGE.with_suffix(".png")]):
        sweep.draw(sweeps, machine.conditions()["processor"], path)
        print(f"Speed against size: {path}\n")
    return report.exit_status([*checks, *others.values()])


if __name__ == "__main__":
    sys.exit(main())
