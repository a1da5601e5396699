"""Race `encrypt_many` on `numba-simd` against ipsec-mb's job interface, and against a loop over OpenSSL.

Without ipsec-mb, as on Arm, the peer is that loop. The exit status is 1 if a target is surely missed.
"""

import functools
import random
import sys
from collections.abc import Sequence

import numpy as np
import peers
import report
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from harness import SIMD, Entrant, filled, some_iv, take_turns
from targets import above, all_of

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import KiB, format_size

MESSAGES, SIZES = 4096, (64, KiB, 3 * KiB)
TARGETS = {
    "aes-128-gcm": (2, 1, 1),
    "aes-128-ctr": (1, 1, 1),
    "aes-128-cbc": (1, 1, 1),
    "chacha20-poly1305": (1, 1, 1),
    "des-ede3-cbc": (4, 4, 4),
}
"""For each of the sizes."""
DECRYPTING, LOOP = "decrypting", "a loop over OpenSSL"


class Rows:
    """Messages of one length under one key, and what OpenSSL makes of each."""

    def __init__(self, name: str, size: int, count: int) -> None:
        spec, generator = catalog.SPECS[name], random.Random(name)
        self.name, self.key = name, generator.randbytes(spec.algorithm.key_size)
        self.ivs = [some_iv(spec, generator) for _ in range(count)]
        self.cipher = cb.Cipher(name, self.key, backend=SIMD, padding=None)
        self.library = cb.Cipher(name, self.key, backend="openssl", padding=None)
        self.plain = filled(count * size, np.random.default_rng(0).bytes(count * size)).reshape(count, size)
        sealed = b"".join(
            self.library.encrypt(row, iv=iv) for row, iv in zip(self.plain, self.ivs, strict=True)
        )
        self.sealed, self.out = filled(len(sealed), sealed).reshape(count, -1), filled(len(sealed))

    def entrant(self, method: peers.Call, given: np.ndarray, wanted: np.ndarray) -> Entrant:
        ivs = np.frombuffer(b"".join(self.ivs), np.uint8).reshape(len(given), -1)
        call = functools.partial(method, given, ivs=ivs, out=self.out[: wanted.size].reshape(wanted.shape))
        return Entrant(call, wanted.ravel(), self.plain.size)

    def entrants(self) -> dict[str, Entrant]:
        ours = {
            SIMD: self.entrant(self.cipher.encrypt_many, self.plain, self.sealed),
            DECRYPTING: self.entrant(self.cipher.decrypt_many, self.sealed, self.plain),
        }
        if "ipsec-mb" not in peers.found():
            return ours | {LOOP: self.entrant(self.library.encrypt_many, self.plain, self.sealed)}
        task = peers.Task(self.name, self.key, b"".join(self.ivs), self.plain.ravel().data, self.out.data)
        return ours | {
            "ipsec-mb": Entrant(peers.ipsec_mb(task, len(self.ivs)), self.sealed.ravel(), self.plain.size)
        }


def mixed_list_over_a_loop(rounds: int) -> Estimate:
    generator = random.Random(0)
    key, ivs = generator.randbytes(16), [generator.randbytes(12) for _ in range(MESSAGES)]
    messages = [generator.randbytes(generator.randint(200, 4 * KiB)) for _ in ivs]
    seal, cipher = AESGCM(key).encrypt, cb.Cipher("aes-128-gcm", key, backend=SIMD)
    calls = {
        LOOP: lambda: [seal(iv, message, None) for iv, message in zip(ivs, messages, strict=True)],
        SIMD: functools.partial(cipher.encrypt_many, messages, ivs=ivs),
    }
    expected, size = b"".join(calls[LOOP]()), sum(map(len, messages))
    entrants = {label: Entrant(call, expected, size) for label, call in calls.items()}
    speeds = take_turns("A list of mixed lengths", entrants, filled(1), rounds)
    return speeds[SIMD] / speeds[LOOP]


def ten_times_as_many(rounds: int) -> Estimate:
    few, more = (Rows("aes-128-gcm", SIZES[0], count) for count in (MESSAGES, 10 * MESSAGES))
    few.out = more.out
    entrants = {"few": few.entrants()[SIMD], "more": more.entrants()[SIMD]}
    speeds = take_turns("Ten times as many", entrants, more.out, rounds)
    return speeds["more"] / speeds["few"]


def run(names: Sequence[str], rounds: int, update_docs: bool) -> int:
    rows, checks, decrypting = [], [], {}
    for name in names:
        for size, factor in zip(SIZES, TARGETS[name], strict=True):
            work = Rows(name, size, MESSAGES)
            speeds = take_turns(f"{name}, many of {format_size(size)}", work.entrants(), work.out, rounds)
            *_, peer = speeds
            checks.append(above(ratio := speeds[SIMD] / speeds[peer], factor))
            decrypting[f"`{name}`, {format_size(size)}"] = above(speeds[DECRYPTING] / speeds[SIMD], 1 / 1.2)
            row = {"Cipher": f"`{name}`", "Size": format_size(size)}
            row |= {label: f"{speed.value:,.0f}" for label, speed in speeds.items()}
            rows.append(row | {"Target": factor, "Ratio": ratio, "Verdict": checks[-1].verdict})
    others = {"Decryption over encryption: above 0.83": all_of(decrypting)}
    if "aes-128-gcm" in names:
        mixed, more = above(mixed_list_over_a_loop(rounds), 1.5), above(ten_times_as_many(rounds), 0.9)
        others[f"A list of mixed lengths over {LOOP}: above 1.5"] = all_of({"200 B to 4 KiB": mixed})
        others["Ten times as many messages over these: above 0.9"] = all_of({"64 B": more})
    text = f"MiB/s on one thread, {MESSAGES:,} messages:\n\n{report.table(rows)}\n\n{report.judged(others)}"
    report.publish({"many": text}, update_docs)
    return report.exit_status([*checks, *others.values()])


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--ciphers", nargs="+", metavar="NAME", help="only those of these that have a target")
    arguments = parser.parse_args()
    names = [name for name in arguments.ciphers or TARGETS if name in TARGETS and name in cb.ciphers(SIMD)]
    return run(names, arguments.rounds, arguments.update_docs) if names else 0


if __name__ == "__main__":
    sys.exit(main())
