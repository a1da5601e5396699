"""How often two runs of the same code are called different, and how often a real slowdown is caught.

Every run is taken as `cipherbench bench` takes it, under two timers: five calls, and six of the same calls,
which is a real slowdown of 20%. Each run is compared with the next. The exit status is 1 unless, beside each
number of busy neighbours, at most 1 comparison in 20 raises an alarm and 19 slowdowns in 20 are caught, and
unless with no neighbour at most 1 comparison in 10 cannot be judged (status 4 of `cipherbench compare`).

With `--recorded` nothing is measured. The processes of each recorded study are dealt at random into two runs
instead. Such runs drift apart less than two real ones do, so these figures are optimistic.
"""

import argparse
import contextlib
import io
import itertools
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import report
from tqdm import trange

import cipherbench as cb
from cipherbench.cli.parser import PROCESSES, REPEATS
from cipherbench.measure.case import Case, Timer
from cipherbench.measure.cases.standard_timers import TIMERS
from cipherbench.measure.statistics.changes import TOLERANCE
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.system import machine
from cipherbench.measure.system.cores import usable_cores
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial

CIPHERS, BACKENDS, SIZES = ["aes-128-ctr", "chacha20"], ["openssl", "numba-simd"], ["1 KiB", "256 KiB"]
USUAL, SLOWED = "5 calls", "6 calls"
MOST_ALARMS, LEAST_CAUGHT, MOST_UNJUDGED = 1 / 20, 19 / 20, 1 / 10
CASES, SLOWDOWN = 8, 6 / 5
Runs = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]
"""A baseline, a second run of the same code, and a second run that does 20% more work."""
Method = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
NEIGHBOUR = """
import hashlib, random, time
block = bytearray(64 << 20)
while True:
    end = time.monotonic() + random.expovariate(1)
    work = random.choice([lambda: bytes(block), lambda: hashlib.sha512(memoryview(block)[: 1 << 20])])
    while time.monotonic() < end:
        work()
    time.sleep(random.expovariate(4))
"""
"""It copies memory or computes, in bursts of about a second."""


def calls(count: int) -> Timer:
    def bind(case: Case, source: memoryview, out: memoryview) -> Trial:
        single = TIMERS["cipher"].bind(case, source, out)

        def loop(loops: int) -> Reading:
            one = single.time(count * loops)
            return one._replace(seconds=count * one.seconds, cpu_seconds=count * one.cpu_seconds)

        return Trial(loop=loop, output=single.output)

    return Timer(f"{count} calls", bind, uses_out=True)


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", NEIGHBOUR])).kill)
        yield


def take_run() -> pd.DataFrame:
    options = {"operations": "encrypt", "repeats": REPEATS, "processes": PROCESSES, "progress": False}
    return cb.benchmark(CIPHERS, BACKENDS, SIZES, timers=[calls(5), calls(6)], **options)


def under(run: pd.DataFrame, timer: str = USUAL) -> pd.DataFrame:
    return run[run["timer"] == timer].assign(timer="cipher")


def by_medians(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([before.assign(run="before"), after.assign(run="after")])
    return cb.compare(both, baseline={"run": "before"}).query("run == 'after'")


def by_floors(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    with contextlib.redirect_stderr(io.StringIO()):
        return cb.compare_runs(before, after)


def share(outcomes: Iterable[bool]) -> str:
    every = list(outcomes)
    return f"{sum(every)} of {len(every)}"


def judge(method: Method, comparisons: list[Runs], quiet: bool) -> tuple[dict[str, str], bool]:
    """A row of the table, and whether it meets the targets."""
    alarms, caught, unjudged = [], [], []
    for before, same, slowed in comparisons:
        unchanged = method(before, same)
        alarms.append(surely_slower(unchanged).any())
        ruled_out = unchanged["ci_low"] * (1 + 2 * TOLERANCE) >= 1
        unjudged.append(not alarms[-1] and not ruled_out.all())
        caught += surely_slower(method(before, slowed)).tolist()
    row = {"False alarms": share(alarms), "Caught": share(caught), "Not judged": share(unjudged)}
    met = np.mean(alarms) <= MOST_ALARMS and np.mean(caught) >= LEAST_CAUGHT
    return row, bool(met and (not quiet or np.mean(unjudged) <= MOST_UNJUDGED))


def surely_slower(table: pd.DataFrame) -> pd.Series:
    return table["ci_high"] * (1 + TOLERANCE) < 1


def dealt_runs(samples: pd.DataFrame, count: int) -> list[Runs]:
    """From up to 8 of an experiment's cases that have about as many samples as two runs of `bench`."""
    samples = samples[samples["process"] < 2 * PROCESSES]
    cases = [
        rows.groupby("process").head(REPEATS)
        for _, rows in samples.groupby(CASE_COLUMNS)
        if (rows["process"].value_counts() >= REPEATS - 1).sum() == 2 * PROCESSES
    ]
    rng, comparisons = np.random.default_rng(0), []
    for _ in range(count if cases else 0):
        chosen = pd.concat(cases[at] for at in rng.permutation(len(cases))[:CASES])
        is_first = chosen["process"].isin(rng.permutation(2 * PROCESSES)[:PROCESSES])
        same = chosen[~is_first]
        comparisons.append((chosen[is_first], same, same.assign(seconds=SLOWDOWN * same["seconds"])))
    return comparisons


def judge_recorded(folder: Path, count: int) -> str:
    rows = []
    for path in sorted(folder.glob("*/*/samples.csv.gz")):
        for experiment, samples in cb.read_samples(path).groupby("experiment"):
            if comparisons := dealt_runs(samples, count):
                source = {"Machine": path.parts[-3], "Study": f"`{path.parts[-2]}`", "Experiment": experiment}
                rows.append(source | judge(by_floors, comparisons, quiet=True)[0])
    if not rows:
        raise SystemExit(f"No run under {folder} has a case with {2 * PROCESSES} processes.")
    return report.table(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--neighbours", type=int, nargs="+", default=[0, usable_cores()])
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those that it holds are used again")
    parser.add_argument("--update-docs", action="store_true", help="also write the table into docs/method.md")
    parser.add_argument("--recorded", type=Path, help="judge the runs in paper_repro/recorded, or the like")
    arguments, page = parser.parse_args(), report.PAGE.with_name("method.md")
    if arguments.recorded:
        text = judge_recorded(arguments.recorded, arguments.comparisons)
        report.publish({"recorded error bars": text}, arguments.update_docs, page)
        return 0
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    rows, met = [], True
    for count in arguments.neighbours:
        runs = []
        with neighbours(count):
            for number in trange(
                arguments.comparisons + 1, desc=f"{count} neighbours", unit="run", disable=None
            ):
                path = arguments.keep and arguments.keep / f"{count}-{number}.csv"
                runs.append(cb.read_samples(path) if path and path.exists() else take_run())
                if path:
                    cb.write_samples(runs[-1], path)
        comparisons = [(under(a), under(b), under(b, SLOWED)) for a, b in itertools.pairwise(runs)]
        medians, _ = judge(by_medians, comparisons, quiet=count == 0)
        floors, own_met = judge(by_floors, comparisons, quiet=count == 0)
        rows.append({"Neighbours": count, "Method": "Medians, as `cb.compare`"} | medians)
        rows.append({"Neighbours": count, "Method": "Floors, as `cipherbench compare`"} | floors)
        met = met and own_met
    record = machine.conditions()
    text = f"{record['processor']}, {record['usable_cores']} cores:\n\n{report.table(rows)}"
    report.publish({"error bars": text}, arguments.update_docs, page)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
