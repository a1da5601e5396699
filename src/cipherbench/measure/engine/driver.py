"""Running a plan: one process after another, with each record added to the journal as it arrives.

`schedule` decides what each process does, and `turns.take_turns` does it.
"""

import functools
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from cipherbench.measure.engine.contestant import Cause, Contestant, Row
from cipherbench.measure.engine.journal import Journal, WorkDone
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.records import Discarded, Dropout, Step
from cipherbench.measure.engine.schedule import Assignment, schedule, step_weight, steps_left
from cipherbench.measure.engine.turns import AtWork, Reports, take_turns
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.progress import progress_bar, say
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.measure.worker import IDLE_STATUS, Crash

Spawn = Callable[[Callable[[], Reports]], Reports]
"""Runs a generator function somewhere: in this process, in a fresh one, or in one on another machine."""


def in_this_process(work: Callable[[], Reports]) -> Reports:
    return work()


def measure(plan: Plan, spawn: Spawn = in_this_process) -> dict[Contestant, list[Row]]:
    """Run a short plan, with no progress bar and no journal on disk, and return its samples."""
    journal = Journal()
    run(plan, journal, spawn, progress_bar(0, False))
    return samples(plan, journal)


def run(plan: Plan, journal: Journal, spawn: Spawn, bar: Any) -> NoiseMonitor | None:
    """Do whatever part of the plan the journal lacks. Return the noise monitor as the last process left it.

    A contestant that dropped out in an earlier call starts again, since its fault may have been mended. So
    does one whose `Prepared` record was damaged, since its rows would lack columns such as `version`.
    """
    for number in range(len(plan.repeats)):
        done = journal.done[number]
        if done.dropout or (done.samples and not done.findings.calibrated):
            journal.add(Discarded(number))

    noise = plan.noise and replace(plan.noise)
    display = _Display(plan, journal, bar)
    for process, assignments in schedule(plan, journal):
        display.start(process, assignments)
        work = functools.partial(take_turns, assignments, f"{journal.run_id} {process}", noise, plan.pages)
        reports = spawn(functools.partial(_if_code_is_unchanged, code_digest(), work))
        with closing(_with_crash_as_dropout(reports)) as reports_and_crash:
            for report in reports_and_crash:
                if isinstance(report, NoiseMonitor):
                    noise = report
                else:
                    journal.add(report)
                    display.show(report)
    return noise


def _if_code_is_unchanged(callers_code: str, work: Callable[[], Reports]) -> Reports:
    """Start a process's work, unless that process has loaded other code than its caller has."""
    if code_digest() != callers_code:
        raise ValueError("The files of cipherbench have changed since the run began.")
    return work()


def _with_crash_as_dropout(reports: Reports) -> Generator[Step | NoiseMonitor, None, None]:
    """Pass the reports on. If the process dies while a contestant is `AtWork`, that contestant drops out."""
    at_work = None
    with closing(reports):
        try:
            for report in reports:
                if isinstance(report, AtWork):
                    at_work = report
                else:
                    at_work = None
                    yield report
        except Crash as crash:
            if at_work is None or crash.status == IDLE_STATUS:
                raise
            yield Dropout(at_work.number, Cause.FAILED, f"{at_work.name} crashed, with status {crash.status}")


class _Display:
    """Moves the progress bar, and tells the user of each dropout."""

    def __init__(self, plan: Plan, journal: Journal, bar: Any) -> None:
        self._plan = plan
        self._journal = journal
        self._bar = bar
        self._contestants = list(plan.repeats)
        self._process = 0
        self._steps_left_in_process: dict[int, int] = {}
        self._reasons_given = set(plan.reasons_given)

    def start(self, process: int, assignments: Sequence[Assignment]) -> None:
        self._process = process
        self._steps_left_in_process = {each.number: each.steps for each in assignments}
        planned = self._plan.planned_processes
        if process >= planned:
            self._bar.total += sum(step_weight(each.contestant) * each.steps for each in assignments)
            self._bar.set_description_str(f"Process {process + 1}, an extra one")
        elif planned > 1:
            self._bar.set_description_str(f"Process {process + 1} of {planned}")
        else:
            self._bar.set_description_str("Measuring")

    def show(self, record: Step) -> None:
        contestant = self._contestants[record.number]
        if not isinstance(record, Dropout):
            self._steps_left_in_process[record.number] -= 1
            self._bar.update(step_weight(contestant))
            return
        # The estimate of the time left must not include work that will never be done.
        without_dropout = WorkDone(samples=self._journal.done[record.number].samples)
        later_steps = steps_left(self._plan, contestant, without_dropout, first_process=self._process + 1)
        self._bar.total -= step_weight(contestant) * (
            self._steps_left_in_process[record.number] + later_steps
        )
        if record.reason not in self._reasons_given:
            self._reasons_given.add(record.reason)
            say(f"Left out: {record.reason}.")


def samples(plan: Plan, journal: Journal) -> dict[Contestant, list[Row]]:
    """Return the rows of each contestant's samples so far. One that has dropped out has none."""
    found: dict[Contestant, list[Row]] = {contestant: [] for contestant in plan.repeats}
    for number, contestant in enumerate(plan.repeats):
        done = journal.done[number]
        if done.dropout:
            continue
        in_every_row = (done.memory or {}) | done.findings.facts
        for clock, labels in enumerate(contestant.labels()):
            for repeat, rows in sorted(done.samples.items()):
                process = {"process": plan.process_of(repeat)} if plan.processes else {}
                found[contestant].append(labels | {"repeat": repeat} | rows[clock] | in_every_row | process)
    return found


def median_seconds(rows: Sequence[Row]) -> Estimate:
    """Return the median of one contestant's rows from one process. A ratio of two is paired by round."""
    return median_of_rounds({row["repeat"]: row["seconds"] for row in rows})
