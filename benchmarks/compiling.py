"""Compile every CPU kernel into an empty cache, which takes minutes and leaves the usual cache alone.

The exit status is 1 if that takes too long, or if a kernel was compiled without a word to the user.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from typing import NamedTuple

import report

from cipherbench.crypto import catalog

MOST_SECONDS = 180
PREPARE_ALL = """
import json, time
import cipherbench as cb
from cipherbench.crypto import catalog
from cipherbench.crypto.kernels import compiler

uses = []
for backend in ("numba-scalar", "numba-simd"):
    for name in cb.ciphers(backend):
        cipher = cb.Cipher(name, bytes(range(catalog.SPECS[name].algorithm.key_size)), backend=backend)
        for operation in ("encrypt", "decrypt"):
            known, start = len(compiler.dispatchers), time.perf_counter()
            cipher.prepare(operation)
            seconds = time.perf_counter() - start
            uses.append([backend, name, operation, seconds, len(compiler.dispatchers) - known])
print(json.dumps(uses))
"""


class FirstUse(NamedTuple):
    backend: str
    name: str
    operation: str
    seconds: float
    kernels: int
    """Those that no earlier use had needed, key schedules included."""


def first_uses(**environment: str) -> tuple[list[FirstUse], int]:
    """Prepare every cipher in a new process. Also counts the kernels that it said it was compiling."""
    command = [sys.executable, "-c", PREPARE_ALL]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"Preparing the kernels failed:\n{process.stderr}")
    return [FirstUse(*use) for use in json.loads(process.stdout)], process.stderr.count("Compiling ")


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    print("Compiling every kernel afresh.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        uses, announced = first_uses(NUMBA_CACHE_DIR=folder)
    seconds = {backend: Counter() for backend in dict.fromkeys(use.backend for use in uses)}
    for use in uses:
        seconds[use.backend][catalog.SPECS[use.name].algorithm.family] += use.seconds
    rows = [
        {"Seconds": f"`{backend}`", **{family: f"{each:.1f}" for family, each in by_family.items()}}
        for backend, by_family in seconds.items()
    ]
    total, kernels = sum(use.seconds for use in uses), sum(use.kernels for use in uses)
    summary = (
        f"{kernels} kernels compiled in {total:.0f} s, once (target: under {MOST_SECONDS} s), "
        f"and {announced} of them said so."
    )
    report.publish({"compiling": f"{summary}\n\n{report.table(rows)}"}, arguments.update_docs)
    return int(total >= MOST_SECONDS or announced != kernels)


if __name__ == "__main__":
    sys.exit(main())
