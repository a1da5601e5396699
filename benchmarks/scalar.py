"""`numba-scalar` against PyCryptodome without AES instructions, on every cipher that both have.

Verdicts on `numba-scalar` should be about ciphers and not about slow code, so it must be at least 0.7 times
as fast, and 1.5 times for DES. The exit status is 1 unless the whole 95% interval of every ratio lies above.
"""

import functools
import random
import sys
from collections import defaultdict

import numpy as np
import report
from harness import Entrant, take_turns
from peers import pycryptodome

import cipherbench as cb
from cipherbench import catalog
from cipherbench.cipher import OPERATIONS
from cipherbench.measure import inputs
from cipherbench.results.estimate import Estimate
from cipherbench.sizes import KiB
from cipherbench.study.claims import above, all_of

SIZE, ROUNDS = 256 * KiB, 15


def target(family: str) -> float:
    return 1.5 if family == "des" else 0.7


def ratio(name: str, operation: str) -> Estimate:
    spec, generator = catalog.SPECS[name], random.Random(name)
    key, iv = generator.randbytes(spec.algorithm.key_size), bytes(spec.iv_size) or None
    source, out = inputs.random_bytes(SIZE).load().data, np.zeros(SIZE, np.uint8)
    options = {"use_aesni": False} if spec.algorithm.family == "aes" else {}
    theirs = pycryptodome(name, key, iv, source, out.data, operation, **options)
    expected = theirs() or out.tobytes()
    ours = getattr(cb.Cipher(name, key, backend="numba-scalar", padding=None).prepare(operation), operation)
    entrants = {
        "PyCryptodome": Entrant(theirs, expected, SIZE),
        "numba-scalar": Entrant(functools.partial(ours, source, iv=iv, out=out.data), expected, SIZE),
    }
    speeds = take_turns(name, entrants, out, ROUNDS, brevity=2)
    return speeds["numba-scalar"] / speeds["PyCryptodome"]


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    parts = defaultdict(dict)
    for name in (name for name in cb.ciphers("numba-scalar") if name in cb.ciphers("pycryptodome")):
        spec = catalog.SPECS[name]
        family = spec.algorithm.family
        for operation in OPERATIONS[: 1 if spec.mode.self_inverse else 2]:
            parts[family][f"`{name}`, {operation}"] = above(ratio(name, operation), target(family))
    checks = {
        f"`numba-scalar` over PyCryptodome, {family}: above {target(family)}": all_of(each)
        for family, each in parts.items()
    }
    report.publish({"scalar": report.judged(checks)}, arguments.update_docs)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
