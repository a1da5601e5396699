"""`numba-scalar` against PyCryptodome without AES instructions, on every cipher that both have.

Verdicts on `numba-scalar` should be about ciphers and not about slow code, so it must be at least 0.7 times
as fast, and 1.5 times for DES. ChaCha20 has no target, because PyCryptodome's uses SSE2.
"""

import sys
from collections import defaultdict

import report
from harness import SCALAR, Entrant, Workload
from peers import pycryptodome
from targets import above, all_of

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import KiB

SIZE, ROUNDS = 64 * KiB, 11


def target(family: str) -> float:
    return 1.5 if family == "des" else 0.7


def ratio(name: str, operation: str) -> Estimate:
    work = Workload(name, SIZE)
    options = {"use_aesni": False} if work.spec.algorithm.family == "aes" else {}
    theirs = Entrant(pycryptodome(work.task(operation), **options), work.result(operation), SIZE)
    speeds = work.race({"PyCryptodome": theirs, SCALAR: work.ours(operation, SCALAR)}, ROUNDS)
    return speeds[SCALAR] / speeds["PyCryptodome"]


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    parts = defaultdict(dict)
    for name in (
        name for name in cb.ciphers(SCALAR) if name in cb.ciphers("pycryptodome") and name != "chacha20"
    ):
        spec = catalog.SPECS[name]
        family = spec.algorithm.family
        for operation in OPERATIONS[: 1 if spec.mode.self_inverse else 2]:
            parts[family][f"`{name}`, {operation}"] = above(ratio(name, operation), target(family))
    checks = {
        f"`numba-scalar` over PyCryptodome, {family}: above {target(family)}": all_of(each)
        for family, each in parts.items()
    }
    figure = f"ChaCha20, against SSE2: {ratio('chacha20', 'encrypt')}."
    report.publish({"scalar": f"{report.judged(checks)}\n\n{figure}"}, arguments.update_docs)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
