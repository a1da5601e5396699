"""Count how often the paired gate is wrong, through the two commands that the manual gives for it.

Three builds of one library take turns in each run: a baseline, the same code again, and a build that does 5%
more work. The gate, at 2%, must pass the second and fail the third. Any other exit status counts as an error.
The targets are at most 1 error of each kind in 20 runs, and under 30 s for a run, on a quiet machine and
beside a busy neighbour. A user's run has two builds, and so takes less time. This needs a C compiler.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import report
from error_bars import neighbours
from tqdm import trange

import cipherbench as cb
from cipherbench.cli import DONE, NOT_JUDGED, SLOWER
from cipherbench.cli.main import main as cipherbench
from cipherbench.crypto.backends import registry
from cipherbench.measure.system import machine

NEVER = 10**18
PERIODS = {"old": NEVER, "same": NEVER - 1, "slower": 20}
"""One call in so many does its work twice. The first two differ only so that they are two files."""
LONGEST_RUN_SECONDS = 30
ONE_ERROR_IN = 20


def build(folder: Path) -> Path:
    """Compile the builds, and return the plugin that adds them."""
    sodium = Path(registry.load("libsodium").library.path)
    link = [sodium, f"-Wl,-rpath,{sodium.parent}"] if sodium.is_absolute() else [f"-l:{sodium}"]
    lines = ["import cipherbench as cb"]
    for name, period in PERIODS.items():
        library, source = str(folder / f"{name}.so"), Path(__file__).with_suffix(".c")
        command = ["cc", "-O2", "-shared", "-fPIC", f"-DPERIOD={period}", "-o", library, source, *link]
        subprocess.run(command, check=True)
        lines.append(f"cb.add_library({name!r}, 'chacha20-poly1305', {library!r})")
    plugin = folder / "builds.py"
    plugin.write_text("\n".join(lines), "utf-8")
    return plugin


def take_run(plugin: Path, run: Path) -> float:
    """Return the seconds that the whole command took."""
    options = ["--plugin", plugin, "--backend", *PERIODS, "--size", "64", "16KiB", "--out", run, "--quiet"]
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "cipherbench", "bench", *options], check=True, capture_output=True)
    return time.perf_counter() - start


def status_of(build_name: str, run: Path) -> int:
    """The gate's exit status, on the rows of the baseline and of this build."""
    samples, pair = cb.read_samples(run), run.with_suffix(".pair.csv")
    cb.write_samples(samples[samples["backend"].isin(["old", build_name])], pair)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        status = cipherbench(["compare", os.fspath(pair), "--baseline", "old", "--fail-slower", "2%"])
    pair.unlink()
    return status


def trials(plugin: Path, folder: Path, neighbour_count: int, runs: int) -> tuple[dict[str, object], bool]:
    """Return a row of the table, and whether it meets the targets."""
    seconds, same, slower = [], Counter[int](), Counter[int]()
    with neighbours(neighbour_count):
        for number in trange(runs, desc=f"{neighbour_count} neighbours", unit="run", disable=None):
            run = folder / f"{neighbour_count}-{number}.csv"
            seconds.append(take_run(plugin, run))
            same[status_of("same", run)] += 1
            slower[status_of("slower", run)] += 1
    false_alarms, misses = runs - same[DONE], runs - slower[SLOWER]
    row = {
        "Busy neighbours": neighbour_count,
        "Runs": runs,
        "False alarms": false_alarms,
        "Misses": misses,
        "Of those, status 4": same[NOT_JUDGED] + slower[NOT_JUDGED],
        "Longest run": f"{max(seconds):.1f} s",
    }
    return row, ONE_ERROR_IN * max(false_alarms, misses) <= runs and max(seconds) < LONGEST_RUN_SECONDS


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--neighbours", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--keep", type=Path, help="an existing folder in which to keep the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        plugin, folder = build(Path(temporary)), arguments.keep or Path(temporary)
        results = [trials(plugin, folder, count, arguments.runs) for count in arguments.neighbours]
    record = machine.conditions()
    table = report.table([row for row, _ in results])
    text = f"On {record['processor']}, with {record['usable_cores']} cores:\n\n{table}"
    report.publish({"paired gate": text}, arguments.update_docs, report.PAGE)
    return 0 if all(is_met for _, is_met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
