"""`numba-scalar` against PyCryptodome without AES instructions, on every cipher that both have.

Verdicts on `numba-scalar` should be about ciphers and not about slow code, so it must be at least 0.7 times
as fast. The exit status is 1 unless the whole 95% interval of every ratio lies above that.
"""

import functools
import random
import sys

import numpy as np
import pandas as pd
from harness import take_turns
from peers import pycryptodome

import cipherbench as cb
from cipherbench import catalog
from cipherbench.cipher import OPERATIONS
from cipherbench.measure import inputs
from cipherbench.sizes import KiB, format_size
from cipherbench.study.claims import above

TARGET, SIZE, ROUNDS = 0.7, 256 * KiB, 21


def race(name: str, operation: str) -> dict[str, object]:
    spec, generator = catalog.SPECS[name], random.Random(name)
    key, iv = generator.randbytes(spec.algorithm.key_size), bytes(spec.iv_size) or None
    source, out = inputs.random_bytes(SIZE).load().data, np.zeros(SIZE, np.uint8)
    options = {"use_aesni": False} if spec.algorithm.family == "aes" else {}
    ours = getattr(cb.Cipher(name, key, backend="numba-scalar", padding=None).prepare(operation), operation)
    calls = {
        "PyCryptodome": pycryptodome(name, key, iv, source, out.data, operation, **options),
        "numba-scalar": functools.partial(ours, source, iv=iv, out=out.data),
    }
    speeds = take_turns(name, calls, out, ROUNDS)
    ratio = speeds["numba-scalar"] / speeds["PyCryptodome"]
    rounded = {entrant: round(speed.value) for entrant, speed in speeds.items()}
    return {
        "cipher": name,
        "operation": operation,
        **rounded,
        "ratio": ratio,
        "verdict": above(ratio, TARGET).verdict,
    }


def main() -> int:
    table = pd.DataFrame(
        race(name, operation)
        for name in cb.ciphers("numba-scalar")
        if name in cb.ciphers("pycryptodome")
        for operation in OPERATIONS[: 1 if catalog.SPECS[name].mode.self_inverse else 2]
    )
    print(f"MiB/s on {format_size(SIZE)}, medians of {ROUNDS} rounds (target: a ratio above {TARGET})")
    print(table.to_string(index=False, formatters={"ratio": str}))
    return int((table["verdict"] != "holds").any())


if __name__ == "__main__":
    sys.exit(main())
