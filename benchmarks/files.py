"""Python's file path against `openssl enc`, and the memory that the `file` timer needs.

Both read the same file, write the same bytes and are flushed inside the timer. The exit status is 1 if a
target is missed.
"""

import subprocess
import sys
from pathlib import Path

import report
from targets import above, all_of, below

from cipherbench.measure.case import CHUNK
from cipherbench.measure.engine import driver
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.streaming.scratch_files import file_system
from cipherbench.runtimes.file_job import COPY, FileRun
from cipherbench.runtimes.program import OPENSSL_CLI, ready
from cipherbench.sizes import KiB, MiB, format_size, parse_size

MOST_MIB = 256
PEERS = {"openssl enc": 8 * KiB, "openssl enc -bufsize 1048576": CHUNK}
"""Each with the bytes that it reads at a time."""
OURS = ("openssl", "pycryptodome", "numba-simd")
PEAK = """
import sys, cipherbench as cb
from cipherbench.measure.system.memory import high_water_mark
def run(size):
    cb.benchmark("aes-128-ecb", "openssl", size, timers="file", repeats=1, progress=False)
    return high_water_mark()
idle = run(1)
print(run(int(sys.argv[1])) - idle)
"""


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--size", type=parse_size, default="512 MiB")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="on the storage to be measured")
    arguments = parser.parse_args()
    size, folder = arguments.size, arguments.folder
    entered = {name: FileRun(OPENSSL_CLI, size, folder, chunk=chunk) for name, chunk in PEERS.items()}
    entered |= {name: FileRun(name, size, folder) for name in (*OURS, COPY)}
    openssl, plan = ready(OPENSSL_CLI), Plan(dict.fromkeys(entered.values(), arguments.rounds))
    plan.require_room()
    samples = driver.measure(plan)
    if not all(samples.values()):
        return 1
    times = {name: driver.median_seconds(samples[each]) for name, each in entered.items()}
    peer = min(PEERS, key=lambda name: times[name].value)

    command = [sys.executable, "-c", PEAK, str(size)]
    growth = int(subprocess.run(command, check=True, capture_output=True).stdout) / MiB
    rows = [{"File path": f"`{name}`", "MiB/s": size / MiB / time} for name, time in times.items()]
    checks = {
        f"Python's file path over `{peer}`: above 1": all_of(
            {f"`{name}`": above(times[peer] / times[name], 1) for name in OURS}
        ),
        f"Peak memory added by a `benchmark` of that file: under {MOST_MIB} MiB": below(
            Estimate(growth, growth, growth), MOST_MIB
        ),
    }
    about = f"`aes-128-ecb` on {format_size(size)}, on {file_system(arguments.folder)}; {openssl.version}:"
    report.publish(
        {"files": f"{about}\n\n{report.table(rows)}\n\n{report.judged(checks)}"}, arguments.update_docs
    )
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
