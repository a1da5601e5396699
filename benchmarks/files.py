"""Python's file path against `openssl enc`, and the memory that the `file` timer needs.

Both read the same file, write the same bytes and are flushed inside the timer. The exit status is 1 if a
target is missed.
"""

import random
import subprocess
import sys
from pathlib import Path

import report

from cipherbench.measure.files import CHUNK, file_system, require_room, scratch_files
from cipherbench.measure.inputs import random_part
from cipherbench.measure.on_file import chunks_of
from cipherbench.results.estimate import Estimate, median_of_rounds
from cipherbench.runtimes.file_runs import COPY, FileEntrant, verified_turn
from cipherbench.runtimes.program import OPENSSL_CLI, ready
from cipherbench.sizes import KiB, MiB, format_size, parse_size
from cipherbench.study.claims import above, all_of, below

MOST_MIB = 256
PEERS = {
    "openssl enc": FileEntrant(OPENSSL_CLI, chunk=8 * KiB),  # Its default.
    "openssl enc -bufsize 1048576": FileEntrant(OPENSSL_CLI, chunk=CHUNK),
}
OURS = {name: FileEntrant(name) for name in ("openssl", "pycryptodome", "numba-simd")}
PEAK = """
import sys, cipherbench as cb
from cipherbench.measure.memory import high_water_mark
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
    size, entrants = arguments.size, PEERS | OURS | {COPY: FileEntrant(COPY)}
    require_room(size, arguments.folder)

    openssl, shuffler = ready(OPENSSL_CLI), random.Random(0)
    seconds: dict[str, dict[int, float]] = {name: {} for name in entrants}
    with scratch_files(arguments.folder) as pair:
        pair.fill(chunks_of(random_part, size))
        for number in range(-1, arguments.rounds):  # The first round warms up.
            for name in shuffler.sample(list(entrants), len(entrants)):
                [reading] = verified_turn(
                    entrants[name], openssl if name in PEERS else None, pair, {}
                ).values()
                if number >= 0:
                    seconds[name][number] = reading["seconds"]
    times = {name: median_of_rounds(rounds) for name, rounds in seconds.items()}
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
