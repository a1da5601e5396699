"""Race `encrypt_many` on `numba-simd` against ipsec-mb's job interface, and against a loop over OpenSSL.

Where ipsec-mb lacks the cipher or is missing, as on Arm, the peer is that loop. The exit status is 1 if a
target is surely missed.
"""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import peers
import report
from calls import ON_A_LIST
from racing import SIMD, run_race
from targets import above, all_of

import cipherbench as cb
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.crypto.padding import padding_for
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.trial import Trial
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
LOOP = "a loop over OpenSSL"


def _with_padding_untimed(case: Case, source: memoryview, out: memoryview) -> Trial:
    """ipsec-mb cannot pad. So, as under `native`, the padding is written first, and its block is timed."""
    [spec], unpadded = case.specs, replace(case, padding=None)
    if not spec.mode.whole_blocks:
        return TIMERS["cipher"].bind(case, source, out)
    if case.operation == "decrypt":
        call = unpadded.bound("decrypt", source, out)
        return Trial(call, output=lambda rows: rows[:, : -int(rows[0, -1])].tobytes())
    rows = np.asarray(source).reshape(case.messages, -1)
    padding = np.frombuffer(padding_for(rows.shape[1], spec.algorithm.block_size), np.uint8)
    padded = np.hstack([rows, np.tile(padding, (case.messages, 1))])
    return TIMERS["cipher"].bind(unpadded, padded.ravel().data, out)


ON_ROWS = Timer("cipher, padded beforehand", _with_padding_untimed, uses_out=True, batches=True)


def mixed_list_over_a_loop(rounds: int) -> Estimate:
    lengths = cb.mix(random.Random(0).choices(range(200, 4 * KiB + 1), k=MESSAGES))
    options = {"timers": ON_A_LIST, "messages": MESSAGES}
    speeds = run_race("aes-128-gcm", [SIMD, "openssl"], [lengths], by="backend", rounds=rounds, **options)
    return speeds[SIMD] / speeds["openssl"]


def ten_times_as_many(rounds: int) -> Estimate:
    few, more = MESSAGES, 10 * MESSAGES
    options = {"timers": "cipher", "messages": [few, more]}
    speeds = run_race("aes-128-gcm", SIMD, SIZES[0], by="messages", rounds=rounds, **options)
    return speeds[more] / speeds[few]


def run(names: Sequence[str], rounds: int, update_docs: bool) -> int:
    in_ipsec_mb = cb.ciphers(peers.IPSEC_MB) if peers.is_there(peers.IPSEC_MB) else []
    options = {"timers": ON_ROWS, "messages": MESSAGES, "rounds": rounds}
    rows, checks, decrypting = [], [], {}
    for name in names:
        peer = peers.IPSEC_MB if name in in_ipsec_mb else "openssl"
        speeds = run_race(name, [SIMD, peer], SIZES, by=["bytes", "backend"], **options)
        alone = run_race(name, SIMD, SIZES, operations=OPERATIONS, by=["bytes", "operation"], **options)
        for size, factor in zip(SIZES, TARGETS[name], strict=True):
            ours, theirs, backwards = speeds[size, SIMD], speeds[size, peer], alone[size, "decrypt"]
            checks.append(above(ours / theirs, factor))
            decrypting[f"`{name}`, {format_size(size)}"] = above(backwards / alone[size, "encrypt"], 1 / 1.2)
            row = {"Cipher": f"`{name}`", "Size": format_size(size)}
            row |= {SIMD: f"{ours.value:,.0f}", "decrypting": f"{backwards.value:,.0f}"}
            row |= {"Peer": LOOP if peer == "openssl" else peer, "Its speed": f"{theirs.value:,.0f}"}
            rows.append(row | {"Target": factor, "Ratio": ours / theirs, "Verdict": checks[-1].verdict})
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
