"""Two costs besides speed: how soon a new process has encrypted, and the memory that a call into `out` adds.

The exit status is 1 if a target is missed.
"""

import functools
import subprocess
import sys

import cipherbench as cb
from cipherbench.measure.estimate import median
from cipherbench.measure.sampling import wall_clock
from cipherbench.measure.selection import timeable_backends

CASCADE = "des-ecb+aes-128-ecb"
MOST_SECONDS, MOST_MIB = 3, 16
ENCRYPT = (
    "import cipherbench; cipherbench.Cipher({!r}, [bytes(8), bytes(16)], backend={!r}).encrypt(bytes(4096))"
)


def main() -> int:
    backends, met = timeable_backends(), []
    print(
        f"Seconds from starting Python to the end of {CASCADE}, kernels cached (target: under {MOST_SECONDS})"
    )
    for backend in (name for name in backends if name.startswith("numba")):
        start = functools.partial(
            subprocess.run, [sys.executable, "-c", ENCRYPT.format(CASCADE, backend)], check=True
        )
        start()
        seconds = median(wall_clock(start, 1).seconds for _ in range(7))
        print(f"  {backend}: {seconds}")
        met.append(seconds.high < MOST_SECONDS)

    print(f"\nMost MiB added to the peak by a call into out, either direction (target: under {MOST_MIB})")
    samples = cb.benchmark(
        ["aes-128-ctr+aes-128-ecb"], backends, ["32 MiB", "512 MiB"], repeats=1, memory=True
    )
    peaks = cb.summarize(samples).pivot_table(
        index="backend", columns="bytes", values="peak_mib", aggfunc="max"
    )
    print(peaks.round(2).to_string())
    return int(not all(met) or peaks.max(axis=None) >= MOST_MIB)


if __name__ == "__main__":
    sys.exit(main())
