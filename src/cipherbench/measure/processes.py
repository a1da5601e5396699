"""One plan in several fresh processes, since the samples of one process share its luck."""

import dataclasses
import functools
import math
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import platformdirs

from cipherbench.measure import machine
from cipherbench.measure.delegate import Delegate, Report
from cipherbench.measure.disturbance import CALM, Watch
from cipherbench.measure.job import Row
from cipherbench.measure.journal import Journal, digest
from cipherbench.measure.protocol import Plan
from cipherbench.progress import progress_bar, say
from cipherbench.results.samples import CASE_COLUMNS
from cipherbench.whole_files import write_whole

_STEPS = 100
"""Of the progress bar, for each process."""
_REMEMBERED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class InProcesses:
    """A `Job`: the whole plan in each process, one after another. Memory is read only once."""

    plan: Plan
    count: int
    patience: float = 0
    """The most seconds to spend waiting for a disturbed machine to calm down."""

    def check_resources(self) -> None:
        self.plan.check_resources()

    def run(self, journal: Journal, progress: bool) -> None:
        parts = self._parts(journal)
        pending = [number for number, (plan, part) in enumerate(parts) if plan.unfinished(part)]
        if done := self.count - len(pending):
            say(f"Resuming an interrupted run: {done} of its {self.count} processes had finished.")
        watch = Watch(self.patience, _usual_reference())
        with progress_bar(_STEPS * len(pending), progress) as bar:
            for number in pending:
                bar.set_description_str(f"Process {number + 1} of {self.count}")
                plan, part = parts[number]
                watch = _run_fresh(dataclasses.replace(plan, watch=watch), part, number, bar)
        if watch.best_now <= CALM * watch.best < math.inf:
            with suppress(OSError):  # Without it, the next run only takes longer to learn what calm is.
                _reference_path().parent.mkdir(parents=True, exist_ok=True)
                write_whole(_reference_path(), repr(watch.best_now).encode())

    def samples(self, journal: Journal) -> list[Row]:
        lacking = set(map(_case, self.unfinished(journal)))
        return [row for row in self.so_far(journal) if _case(row) not in lacking]

    def so_far(self, journal: Journal) -> list[Row]:
        rows = [
            {**row, "repeat": number * plan.repeats + row["repeat"], "process": number}
            for number, (plan, part) in enumerate(self._parts(journal))
            for row in plan.so_far(part)
        ]
        # As in any other table, a case's rows stand together and each has its one reading of memory.
        by_case: dict[tuple[Any, ...], list[Row]] = {}
        for row in rows:
            own = by_case.setdefault(_case(row), [])
            own.append({**own[0], **row} if own else row)
        return [row for own in by_case.values() for row in own]

    def unfinished(self, journal: Journal) -> list[Row]:
        rows = [row for plan, part in self._parts(journal) for row in plan.unfinished(part)]
        return list({_case(row): row for row in rows}.values())

    def _parts(self, journal: Journal) -> list[tuple[Plan, Journal]]:
        plans = [self.plan, *[dataclasses.replace(self.plan, memory=())] * (self.count - 1)]
        return [(plan, journal.part(f"process {number}")) for number, plan in enumerate(plans)]


def _case(row: Row) -> tuple[Any, ...]:
    return tuple(row[column] for column in CASE_COLUMNS)


def _reference_path() -> Path:
    return platformdirs.user_cache_path("cipherbench") / f"reference-{digest(machine.conditions())}"


def _usual_reference() -> float:
    """From the last calm run, since a machine's slow mood can outlast a whole one."""
    with suppress(OSError, ValueError):
        if time.time() - _reference_path().stat().st_mtime < _REMEMBERED_SECONDS:
            return float(_reference_path().read_bytes())
    return math.inf


def _run_watched(plan: Plan, journal: Journal) -> Watch | None:
    plan.run(journal, progress=True)
    return plan.watch


def _run_fresh(plan: Plan, journal: Journal, number: int, bar: Any) -> Watch:
    """Returns the watch as the process left it."""
    work = cloudpickle.dumps(functools.partial(_run_watched, plan))
    entries = journal | {"run": f"{journal['run']} {number}"}  # It seeds the order of the cases.
    delegate = Delegate(pickle.dumps((machine.code_digest(), work, entries)))
    start, report, answer = bar.n, Report(), False
    try:
        while not report.last:
            news = delegate.next_report(answer)
            if isinstance(news, int):
                raise ChildProcessError(f"The measuring process ended with status {news}.")
            if answer := news is not None:
                report = pickle.loads(news)
                for entry, value in report.entries.items():
                    journal[entry] = value
                for message in report.messages:
                    say(message)
                bar.update(start + round(_STEPS * report.share_done) - bar.n)
    finally:
        delegate.stop()
    if report.raised:
        raise report.raised
    return report.returned
