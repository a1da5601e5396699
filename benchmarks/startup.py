"""Costs besides speed: loading cached kernels, how soon a new process has encrypted, and a call's memory.

The exit status is 1 unless every target is met.
"""

import functools
import subprocess
import sys

import report
from compiling import first_uses
from targets import Check, all_of, below

import cipherbench as cb
from cipherbench.measure.statistics.estimate import Estimate, median
from cipherbench.measure.system.availability import timeable_backends
from cipherbench.measure.timing import wall_clock
from cipherbench.sizes import format_size

CASCADE, REPEATS = "des-ecb+aes-128-ecb", 6
ENCRYPT = (
    "import cipherbench; cipherbench.Cipher({!r}, [bytes(8), bytes(16)], backend={!r}).encrypt(bytes(4096))"
)


def loading(most_seconds: float) -> Check:
    first_uses()  # Fills the cache.
    runs = [first_uses()[0] for _ in range(REPEATS)]
    return all_of(
        {
            f"`{uses[0].name}` on `{uses[0].backend}`, {uses[0].operation}": below(
                median(use.seconds for use in uses), most_seconds
            )
            for uses in zip(*runs, strict=True)
            if uses[0].kernels
        }
    )


def starting(backend: str) -> Estimate:
    start = functools.partial(
        subprocess.run, [sys.executable, "-c", ENCRYPT.format(CASCADE, backend)], check=True
    )
    start()
    return median(wall_clock(start, 1).seconds for _ in range(REPEATS))


def memory(backends: list[str], most_mib: float) -> Check:
    """One reading of each, as a peak hardly varies."""
    sizes = ["32 MiB", "512 MiB"]
    stages = ["aes-128-ctr", "aes-128-ecb"]
    backends = [backend for backend in backends if set(stages) <= set(cb.ciphers(backend))]
    samples = cb.benchmark("+".join(stages), backends, sizes, repeats=1, memory=True)
    return all_of(
        {
            f"`{case.backend}`, {case.operation}, {format_size(case.bytes)}": below(
                Estimate(case.peak_mib, case.peak_mib, case.peak_mib), most_mib
            )
            for case in cb.summarize(samples).itertuples()
        }
    )


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    backends = timeable_backends()
    checks = {
        "Loading a cipher's kernels from the cache: under 1 s": loading(1),
        "From starting Python to the end of a DES-then-AES call: under 3 s": all_of(
            {
                f"`{backend}`": below(starting(backend), 3)
                for backend in backends
                if backend.startswith("numba")
            }
        ),
        "Peak memory added by a call into `out`: under 16 MiB": memory(backends, 16),
    }
    report.publish({"startup": report.judged(checks)}, arguments.update_docs)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
