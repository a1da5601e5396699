"""`numba-scalar` against PyCryptodome without AES instructions, on every cipher that both have.

Verdicts on `numba-scalar` should be about ciphers and not about slow code, so it must be at least 0.7 times
as fast, and 1.5 times for DES. ChaCha20 has no target, because PyCryptodome's uses SSE2.
"""

import functools
import sys
from collections import defaultdict
from unittest import mock

import report
from Crypto.Cipher import AES
from racing import SCALAR, run_race
from targets import above, all_of

import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Prepared, Step
from cipherbench.crypto.backends.pycryptodome import PyCryptodome
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import KiB

SIZE, ROUNDS = 64 * KiB, 11
PORTABLE = "pycryptodome-without-aesni"


class WithoutAesInstructions(PyCryptodome):
    def prepare(self, step: Step) -> Prepared:
        # A prepared step keeps the function `new` that it finds now, and calls it for every message.
        with mock.patch.object(AES, "new", functools.partial(AES.new, use_aesni=False)):
            return super().prepare(step)


def target(family: str) -> float:
    return 1.5 if family == "des" else 0.7


def ratios(name: str) -> dict[str, Estimate]:
    """Ours over PyCryptodome's, for each operation."""
    spec = catalog.SPECS[name]
    peer = PORTABLE if spec.algorithm.family == "aes" else "pycryptodome"
    operations = ["encrypt"] if spec.mode.self_inverse else OPERATIONS
    speeds = run_race(
        name, [SCALAR, peer], SIZE, operations=operations, by=["operation", "backend"], rounds=ROUNDS
    )
    return {operation: speeds[operation, SCALAR] / speeds[operation, peer] for operation in operations}


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    registry.register(registry.Entry(PORTABLE, functools.partial(WithoutAesInstructions, "pycryptodome")))
    parts = defaultdict(dict)
    for name in cb.ciphers(SCALAR):
        if name in cb.ciphers("pycryptodome") and name != "chacha20":
            family = catalog.SPECS[name].algorithm.family
            for operation, ratio in ratios(name).items():
                parts[family][f"`{name}`, {operation}"] = above(ratio, target(family))
    checks = {
        f"`numba-scalar` over PyCryptodome, {family}: above {target(family)}": all_of(each)
        for family, each in parts.items()
    }
    figure = f"ChaCha20, against SSE2: {ratios('chacha20')['encrypt']}."
    report.publish({"scalar": f"{report.judged(checks)}\n\n{figure}"}, arguments.update_docs)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
