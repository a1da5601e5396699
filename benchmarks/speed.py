"""Race the CPU kernels against other libraries and the processor's limits, taking turns in one run.

Our kernels and the C libraries are called under the timer `native`, and the Python libraries under `cipher`.
Every entrant's output is verified. The exit status is 1 if a target is surely missed.
"""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import limits
import peers
import report
import sweep
from racing import AS_ALLOCATED, SCALAR, SIMD, run_race
from targets import Check, above, all_of
from tqdm import tqdm

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.crypto.kernels.simd import library
from cipherbench.crypto.kernels.simd.vectors import REGISTER
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.system import machine
from cipherbench.measure.trial import Trial
from cipherbench.sizes import KiB, MiB, format_size

MODERN = [f"aes-{bits}-{mode}" for mode in ("gcm", "xts", "cbc", "ctr", "ecb") for bits in (128, 256)]
MODERN += ["chacha20-poly1305", "chacha20", "aegis-128l", "aegis-256"]
AEGIS_X = [f"aegis-{bits}x{degree}" for bits in (128, 256) for degree in (2, 4)]
MODERN += AEGIS_X
OLD = [f"{name}-{mode}" for name in ("des", "des-ede3", "blowfish", "rc6") for mode in ("ecb", "ctr")]
CIPHERS = [*MODERN, *OLD, "des-ede3-cbc"]
CASCADES = [("des-ecb", "aes-128-ecb"), ("des-ctr", "aes-128-ctr")]
FIGURE = report.PAGE.with_suffix(".png")
SHORT, IN_CACHE, LONG = 16 * KiB, 256 * KiB, 16 * MiB
PROCESSES = 3
"""A rare process runs one kernel at half speed, and a median over several is not misled by it."""
FACTORS = {"chacha20": 1.15, "chacha20-poly1305": 1.25, "aes-128-gcm": 1.1, "aes-256-gcm": 1.1}
FACTORS |= dict.fromkeys(AEGIS_X, 1.05)
"""The targets over the fastest peer that are above 1, for a message that stays in the cache."""
OLD_FACTORS = {"des": 10, "triple_des": 5, "rc6": 4}
"""With AVX-512, and half of these without."""


class Race(NamedTuple):
    name: str
    operation: str
    size: int
    speeds: dict[str, Estimate]
    """By back end."""
    limit: limits.Limit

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
        return FACTORS.get(self.name, 1) if self.size <= IN_CACHE else 1


def operations_of(name: str) -> tuple[str, ...]:
    if name == "des-ede3-cbc":  # Its encryption is one chain, which no bitsliced kernel can speed up.
        return ("decrypt",)
    return ("encrypt",) if name in OLD or catalog.SPECS[name].mode.self_inverse else OPERATIONS


def races_of(name: str, rounds: int) -> list[Race]:
    """The peers would take minutes over a long message in an old cipher."""
    sizes, operations = [IN_CACHE, LONG] if name in MODERN else [IN_CACHE], operations_of(name)
    sizes += [SHORT] if name in AEGIS_X else []
    ciphers, backends = peers.entries(name)
    backends += [SIMD, SCALAR] if name.startswith("rc6") else [SIMD]
    columns = ["bytes", "operation", "backend"]
    spread_out = {"processes": PROCESSES, "rounds": math.ceil(rounds / PROCESSES)}
    speeds = run_race(ciphers, backends, sizes, operations=operations, by=columns, **spread_out)
    return [
        Race(name, operation, size, {each: speeds[size, operation, each] for each in backends}, limit)
        for (size, operation), limit in limits.measure(name, sizes, operations, rounds).items()
    ]


def on_ordinary_buffers(race: Race, rounds: int) -> Check:
    """The race again, with the peers that came within a factor of 1.5 of the fastest."""
    best = race.speeds[race.fastest_peer].value
    near = [peer for peer in peers.PEERS if peer in race.speeds and 1.5 * race.speeds[peer].value > best]
    options = {"operations": race.operation, "timers": AS_ALLOCATED, "by": "backend", "rounds": rounds}
    ciphers = [
        each for each in peers.entries(race.name)[0] if any(each in cb.ciphers(by) for by in [SIMD, *near])
    ]
    again = race._replace(speeds=run_race(ciphers, [SIMD, *near], race.size, **options))
    return above(again.over(again.fastest_peer), race.target)


def decryption_over_encryption(name: str, rounds: int) -> Estimate:
    speeds = run_race(name, SIMD, IN_CACHE, operations=OPERATIONS, by="operation", rounds=rounds)
    return speeds["decrypt"] / speeds["encrypt"]


def _stage_by_stage(case: Case, source: memoryview, out: memoryview) -> Trial:
    stages = zip(case.specs, case.keys, strict=True)
    first, second = (cb.Cipher(spec.name, key, backend=case.backend) for spec, key in stages)
    first_iv, second_iv = case.ivs
    return Trial(lambda: second.encrypt(first.encrypt(source, iv=first_iv, out=out), iv=second_iv, out=out))


def over_its_stages(cascade: str, rounds: int) -> Estimate:
    timers = ["cipher", Timer("stages", _stage_by_stage, uses_out=True)]
    speeds = run_race(cascade, SIMD, LONG // 4, timers=timers, by="timer", rounds=rounds)
    return speeds["cipher"] / speeds["stages"]


def start_of_row(race: Race) -> dict[str, object]:
    return {"Cipher": f"`{race.name}`", "Operation": race.operation, "Size": format_size(race.size)}


def speed_row(race: Race) -> dict[str, object]:
    set_by, limit, share = race.limit
    shown = {
        key: f"{race.speeds[key].value:,.0f}" if key in race.speeds else "" for key in (*peers.PEERS, SIMD)
    }
    limited = {"Limit": f"{limit.value:,.0f}", "Set by": set_by, "Share": f"{share:.0%}"}
    return start_of_row(race) | shown | limited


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
        if race.size == SHORT:
            continue
        if name not in rows:
            rows[name] = {
                "Cipher": name,
                "MiB/s": f"{race.speeds[SIMD].value:,.0f}",
                "Of the limit": f"{race.limit.share.value:.0%}",
            }
            rows[name]["Fastest peer"] = race.fastest_peer or ""
        if race.fastest_peer:
            rows[name].setdefault(
                f"Ratio, {format_size(race.size)}", f"{race.over(race.fastest_peer).value:.2f}"
            )
    return report.table(list(rows.values()))


def conditions(rounds: int) -> str:
    record = machine.conditions()
    versions = [f"Numba {record['versions']['numba']}", *peers.versions()]
    return (
        f"{record['processor']}, {record['usable_cores']} cores, with {', '.join(record['features'])}.\n"
        f"{', '.join(versions)}. Medians of {rounds} rounds in {PROCESSES} processes."
    )


def other_checks(races: list[Race], rounds: int) -> dict[str, Check]:
    old, names = [race for race in races if race.name in OLD], {race.name for race in races}
    parts = {
        f"`{name}` on buffers as `bytes` and NumPy give them: the same target": {
            f"{race.operation}, {format_size(race.size)}": on_ordinary_buffers(race, rounds)
            for race in races
            if race.name == name and race.size <= IN_CACHE and race.fastest_peer
        }
        for name in MODERN
    }
    parts |= {
        "Decryption over encryption, old ciphers: above 0.9": {
            f"`{race.name}`": above(decryption_over_encryption(race.name, rounds), 0.9) for race in old
        },
        f"`{SCALAR}` over Crypto++, RC6: above 0.8": {
            race.label: above(race.over(peers.CRYPTOPP, SCALAR), 0.8) for race in old if "rc6" in race.name
        },
        "A cascade over its stages: above 0.95": {
            f"`{'+'.join(pair)}`": above(over_its_stages("+".join(pair), rounds), 0.95)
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

    peers.use_current_builds()
    names = [name for name in arguments.ciphers or CIPHERS if name in offered]
    races = [
        race for name in tqdm(names, "Racing", leave=False, disable=None) for race in races_of(name, rounds)
    ]
    swept = [name for name in sweep.CIPHERS if name in offered and not arguments.ciphers]
    checks = [above(race.over(race.fastest_peer), race.target) for race in races]
    others = other_checks(races, rounds) | sweep.checks(swept)
    threads = [
        f"`{name}` {ratio}"
        for name in swept
        if name in OLD
        for ratio in sweep.two_threads_over_one(name, [LONG // 4], rounds).values()
    ]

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
    if paths := list(filter(None, [arguments.figure, arguments.update_docs and FIGURE])):
        curves = {name: sweep.curves(name) for name in tqdm(swept, "Sweeping", leave=False, disable=None)}
        for path in paths:
            sweep.draw(curves, machine.conditions()["processor"], path)
            print(f"Speed against size: {path}\n")
    return report.exit_status([*checks, *others.values()])


if __name__ == "__main__":
    sys.exit(main())
