"""Time `read_samples` and `summarize` on two million samples, and take the most memory that they need.

The table is a recorded run, repeated as if it had been made many times, with its times shaken.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import report

import cipherbench as cb
from cipherbench.measure.system import machine
from cipherbench.sizes import MiB
from cipherbench.study.folders import storage

ROWS = 2_000_000
RUN = Path(__file__).parent.parent / "paper_repro/recorded/zen-5-3/key_mode_study"


def write_table(path: Path) -> None:
    run, generator = storage.read_samples(RUN), np.random.default_rng(0)
    table = pd.concat(run.assign(run=f"run {number}") for number in range(ROWS // len(run) + 1))[:ROWS]
    shaken = {name: table[name] * generator.uniform(0.9, 1.1, ROWS) for name in ("seconds", "cpu_seconds")}
    table.assign(**shaken).to_csv(path, index=False)


def time_both(path: Path) -> list[dict[str, str]]:
    def row(call: str, seconds: float) -> dict[str, str]:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {"Call": f"`{call}`", "Seconds": f"{seconds:.1f}", "Peak so far, MiB": f"{peak / MiB:,.0f}"}

    start = time.perf_counter()
    samples = cb.read_samples(path)
    rows = [row("read_samples", time.perf_counter() - start)]
    start = time.perf_counter()
    summary = cb.summarize(samples)
    rows.append(row("summarize", time.perf_counter() - start))
    if summary["n"].sum() != ROWS:
        raise SystemExit(f"The summary counts {summary['n'].sum():,} samples of {ROWS:,}.")
    return rows


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    # Each step has a new process, so that writing the table does not count towards the peak.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        path = Path(folder, "samples.csv")
        processes.submit(write_table, path).result()
        rows, size = processes.submit(time_both, path).result(), path.stat().st_size
    heading = f"On {machine.record()['processor']}, with {ROWS:,} samples in {size / MiB:,.0f} MiB:"
    report.publish({"large tables": f"{heading}\n\n{report.table(rows)}"}, arguments.update_docs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
