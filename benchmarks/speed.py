"""Race the CPU kernels against other libraries, on one thread, taking turns in one run.

Every entrant's output is compared with PyCryptodome's before it is timed. The exit status is 1 unless every
target is met, which means that the whole 95% interval of its ratio lies above it.
"""

import argparse
import functools
import random
import sys

import numpy as np
import pandas as pd
from harness import take_turns
from peers import PEERS, SPARE, Call, gcrypt_library

import cipherbench as cb
from cipherbench import catalog
from cipherbench.measure import inputs, machine
from cipherbench.measure.estimate import Estimate
from cipherbench.sizes import format_size, parse_size
from cipherbench.study.claims import above

TARGETS = [
    ("numba-simd", "aes-128-ecb", 0.8, ["OpenSSL", "PyCryptodome"]),
    ("numba-simd", "aes-128-ctr", 0.8, ["OpenSSL", "PyCryptodome"]),
    ("numba-simd", "des-ecb", 4.0, ["libgcrypt"]),
    ("numba-scalar", "des-ecb", 1.5, ["PyCryptodome"]),
    ("numba-scalar", "des-ctr", 1.5, ["PyCryptodome"]),
]
"""Our back end, the cipher, and how many times as fast as the fastest of these peers it must be."""


def race(name: str, source: memoryview, rounds: int) -> dict[str, Estimate]:
    """Each entrant's speed in MiB/s."""
    generator, spec = random.Random(name), catalog.SPECS[name]
    key, iv = generator.randbytes(spec.algorithm.key_size), generator.randbytes(spec.iv_size) or None
    out = np.zeros(len(source) + SPARE, np.uint8)
    calls: dict[str, Call] = {
        peer: call for peer, bind in PEERS.items() if (call := bind(name, key, iv, source, out.data))
    }
    for backend in ("numba-scalar", "numba-simd"):
        cipher = cb.Cipher(name, key, backend=backend, padding=None).prepare()
        calls[backend] = functools.partial(cipher.encrypt, source, iv=iv, out=out.data)

    return take_turns(name, calls, out[: len(source)], rounds)


def judge(speeds: dict[str, Estimate], backend: str, factor: float, peers: list[str]) -> dict[str, str]:
    present = [peer for peer in peers if peer in speeds]
    if not present:
        return {"target": f"{factor} × {peers[0]}", "ratio": "", "verdict": "not testable"}
    peer = max(present, key=lambda each: speeds[each].value)
    ratio = speeds[backend] / speeds[peer]
    return {"target": f"{factor} × {peer}", "ratio": str(ratio), "verdict": above(ratio, factor).verdict}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default="16 MiB")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()

    source = inputs.random_bytes(arguments.size).load().data
    speeds = {name: race(name, source, arguments.rounds) for name in dict.fromkeys(row[1] for row in TARGETS)}
    verdicts = pd.DataFrame(
        {"ours": backend, "cipher": name, **judge(speeds[name], backend, factor, peers)}
        for backend, name, factor, peers in TARGETS
    )

    conditions, gcrypt = machine.conditions(), gcrypt_library()
    print(
        conditions["processor"],
        *(" · ".join(each.values()) for each in conditions["backends"].values()),
        sep="\n",
    )
    print(
        f"libgcrypt {gcrypt.gcry_check_version(None).decode()}"
        if gcrypt
        else "No libgcrypt: install libgcrypt20."
    )
    print(f"\nMiB/s on {format_size(arguments.size)}, medians of {arguments.rounds} rounds")
    print(
        pd.DataFrame(speeds)
        .T.map(lambda speed: f"{speed.value:,.0f}", na_action="ignore")
        .to_string(na_rep="-")
    )
    print(f"\n{verdicts.to_string(index=False)}")
    return int((verdicts["verdict"] != "holds").any())


if __name__ == "__main__":
    sys.exit(main())
