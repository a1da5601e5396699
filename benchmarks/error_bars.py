"""How often two runs of the same code are called different, and how often a real slowdown is caught.

Every run is taken as `cipherbench bench` takes it, under two timers: five calls, and six of the same calls,
which is a real slowdown of 20%. Each run is compared with the next. The exit status is 1 unless, beside each
number of busy neighbours, at most 1 comparison in 20 raises an alarm and 19 slowdowns in 20 are caught.
"""

import argparse
import contextlib
import io
import itertools
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd
import report
from tqdm import trange

import cipherbench as cb
from cipherbench.cli.main import PROCESSES, REPEATS
from cipherbench.measure import machine
from cipherbench.measure.case import TIMERS, Case, Timer, Trial
from cipherbench.results import regression

CIPHERS, BACKENDS, SIZES = ["aes-128-ctr", "chacha20"], ["openssl", "numba-simd"], ["1 KiB", "256 KiB"]
USUAL, SLOWED = "5 calls", "6 calls"
MOST_ALARMS, LEAST_CAUGHT = 1 / 20, 19 / 20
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
        once = TIMERS["cipher"].bind(case, source, out).call
        return Trial(lambda: [once() for _ in range(count)][-1])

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


def judge(method: Method, runs: list[pd.DataFrame]) -> tuple[dict[str, str], bool]:
    limit, pairs = 1 + regression.TOLERANCE, list(itertools.pairwise(runs))
    same = [method(under(a), under(b)) for a, b in pairs]
    alarms = [(table["ci_high"] * limit < 1).any() for table in same]
    caught = [high * limit < 1 for a, b in pairs for high in method(under(a), under(b, SLOWED))["ci_high"]]
    unjudged = [(table["ci_low"] * regression.WIDEST_DOUBT <= 1).any() for table in same]
    row = {"False alarms": share(alarms), "Caught": share(caught), "Not judged": share(unjudged)}
    return row, sum(alarms) <= MOST_ALARMS * len(alarms) and sum(caught) >= LEAST_CAUGHT * len(caught)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--neighbours", type=int, nargs="+", default=[0, machine.usable_cores()])
    parser.add_argument("--keep", type=Path, help="a folder for the runs; those that it holds are used again")
    parser.add_argument("--update-docs", action="store_true", help="also write the table into docs/method.md")
    arguments = parser.parse_args()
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
        (medians, _), (floors, own_met) = judge(by_medians, runs), judge(by_floors, runs)
        rows.append({"Neighbours": count, "Method": "Medians, as `cb.compare`"} | medians)
        rows.append({"Neighbours": count, "Method": "Floors, as `cipherbench compare`"} | floors)
        met = met and own_met
    record = machine.conditions()
    text = f"{record['processor']}, {record['usable_cores']} cores:\n\n{report.table(rows)}"
    report.publish({"error bars": text}, arguments.update_docs, report.PAGE.with_name("method.md"))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
