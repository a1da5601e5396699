"""What one worker process does: it verifies its contestants, samples them in turn, and reads their memory."""

import functools
import random
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from cipherbench.errors import BackendUnavailable
from cipherbench.measure import clock_speed
from cipherbench.measure.engine.contestant import Cause, DroppedOut, Row, Workspace, messages_in_a_loop
from cipherbench.measure.engine.plan import groups_that_fit
from cipherbench.measure.engine.records import Dropout, PeakMemory, Prepared, Sample, Step
from cipherbench.measure.engine.schedule import Assignment
from cipherbench.measure.noise import NoiseMonitor
from cipherbench.measure.system import cores
from cipherbench.measure.system.pages import STRAY_FAULTS, Pages, page_faults
from cipherbench.measure.timing import (
    WARM_EACH_PROCESS_BELOW_SECONDS,
    WARM_EACH_SAMPLE_BELOW_SECONDS,
    Reading,
    calibrate,
)
from cipherbench.measure.trial import Trial


@dataclass(frozen=True)
class AtWork:
    """A contestant that may crash is about to run. It is to blame if the process dies before its record."""

    number: int
    name: str


Reports = Generator[Step | AtWork | NoiseMonitor, None, None]
"""What a process sends: a record for each step, and at the end its noise monitor, for the next process."""


def take_turns(
    assignments: Sequence[Assignment], seed: str, noise: NoiseMonitor | None, pages: Pages
) -> Reports:
    """Do the work of one process. `seed` decides the order of the contestants in each round."""
    process_facts: Row = {}
    if not pages.arrange():
        pages = Pages.AS_THEY_COME
        process_facts["pages"] = str(pages)  # The rows must not pass for what was asked.
    samplers = {each.contestant: Sampler(each, noise, pages, process_facts) for each in assignments}
    shuffler = random.Random(seed)
    results_of_once: dict[Hashable, Any] = {}
    for contestants in groups_that_fit(list(samplers)):
        group = [samplers[each] for each in contestants]
        with Workspace(contestants, results_of_once) as workspace:
            yield from _prepare_all(group, workspace, shuffler)
            yield from _sample_in_rounds(group, shuffler)
            yield from _read_memory(group, workspace)
    if noise:
        yield noise


def _prepare_all(group: Sequence["Sampler"], workspace: Workspace, shuffler: random.Random) -> Reports:
    """Prepare them in the order that verifies them fastest or, once they are verified, often in its reverse.

    That order decides where their keys and buffers lie in memory, which can favour one of two equal cases.
    Were it the same in every process, no interval would show that.
    """
    backwards = all(each.assignment.findings.calibrated for each in group) and shuffler.random() < 0.5
    for sampler in sorted(group, key=lambda each: each.contestant.verification_order(), reverse=backwards):
        # A process that only reads a GPU case's memory must leave the GPU to its child process.
        if sampler.assignment.repeats or not sampler.contestant.on_gpu:
            yield from sampler.attempt(functools.partial(sampler.prepare, workspace))


def _sample_in_rounds(group: Sequence["Sampler"], shuffler: random.Random) -> Reports:
    wanted = {sampler: set(sampler.assignment.repeats) for sampler in group}
    for repeat in sorted(set[int]().union(*wanted.values())):
        for sampler in _shuffled(group, shuffler):
            if repeat in wanted[sampler]:
                yield from sampler.attempt(functools.partial(sampler.sample, repeat))


def _shuffled(group: Sequence["Sampler"], shuffler: random.Random) -> list["Sampler"]:
    """Return a random order in which the contestants that are likely to be compared stay together.

    A machine's speed changes even within a round. So the inputs are shuffled, then the main and the secondary
    contestants of each input, then the directions among those, and last the contestants themselves.
    """
    random_place = defaultdict[object, float](shuffler.random)

    def sort_key(sampler: Sampler) -> list[float]:
        operation = sampler.contestant.labels()[0].get("operation")
        levels = (sampler.contestant.source, sampler.assignment.secondary, operation, sampler)
        return [random_place[levels[: depth + 1]] for depth in range(len(levels))]

    return sorted(group, key=sort_key)


def _read_memory(group: Sequence["Sampler"], workspace: Workspace) -> Reports:
    for sampler in group:
        sampler.trial = None  # That frees its buffers, to make room for the processes that read memory.
    wanted = [each for each in group if each.assignment.reads_memory]
    attempts = [each.attempt(functools.partial(each.read_memory, workspace)) for each in wanted]
    at_once = min((each.contestant.memory_readings_at_once() for each in wanted), default=1)
    if at_once == 1:
        for attempt in attempts:
            yield from attempt
        return
    with ThreadPoolExecutor(at_once) as pool:
        for reports in pool.map(lambda attempt: list(attempt), attempts):
            yield from reports


class Sampler:
    """Carries out one assignment, a step at a time. `prepare`, `sample` and `read_memory` are the steps."""

    def __init__(
        self, assignment: Assignment, noise: NoiseMonitor | None, pages: Pages, process_facts: Row
    ) -> None:
        self.assignment = assignment
        self.contestant = assignment.contestant
        self.trial: Trial | None = None
        self._findings = assignment.findings
        self._noise = noise
        self._pages = pages
        self._process_facts = process_facts
        self._dropped_out = False
        self._rows_of_first_call: list[Row] | None = None

    def attempt(self, step: Callable[[], Step]) -> Reports:
        """Take a step and yield its record, or a `Dropout`. After a dropout, no step is taken."""
        if self._dropped_out:
            return
        number = self.assignment.number
        if self.contestant.may_crash:
            yield AtWork(number, str(self.contestant))
        try:
            record = step()
        except DroppedOut as failure:
            record = Dropout(number, failure.cause, str(failure))
        except BackendUnavailable as failure:  # Another process may have taken the GPU.
            if not self.contestant.on_gpu:
                raise
            record = Dropout(number, Cause.FAILED, str(failure).removesuffix("."))
        self._dropped_out = isinstance(record, Dropout)
        yield record

    def prepare(self, workspace: Workspace) -> Prepared:
        """Make the trial and warm it up. The first process also verifies and calibrates it."""
        findings = self._findings
        if self.contestant.counts_cycles():
            clock_speed.hertz()  # The first reading compiles its code, which must not disturb a sample.
        self.trial = self.contestant.prepare(workspace, findings)
        if not findings.calibrated:
            self._verify_and_calibrate(self.trial)
        elif self.contestant.looped and (
            WARM_EACH_SAMPLE_BELOW_SECONDS <= findings.seconds < WARM_EACH_PROCESS_BELOW_SECONDS
        ):
            self.trial.time(1)
        return Prepared(self.assignment.number, replace(findings))

    def _verify_and_calibrate(self, trial: Trial) -> None:
        loops = 1
        reading = trial.time(loops)
        trial.verify(reading, self.contestant)
        if self.contestant.first_call_counts:
            self._rows_of_first_call = self._rows(loops, reading, {})
        reading = reading._replace(returned=None)  # The result may be large.
        if self.contestant.looped:
            loops, reading = calibrate(trial.time, reading, self.contestant.sample_seconds)
        self._findings.loops = loops
        self._findings.seconds = reading.seconds
        self._findings.facts = dict(trial.facts) | self._process_facts

    def sample(self, repeat: int) -> Sample:
        """Take one sample, and check its result outside the timer."""
        assert self.trial
        if self._rows_of_first_call:
            rows = self._rows_of_first_call
            self._rows_of_first_call = None
            return Sample(self.assignment.number, repeat, rows)

        must_reuse_pages = self._pages is Pages.REUSED and self.contestant.looped
        faults_before = page_faults() if must_reuse_pages else 0
        reading, conditions = self._time(self.trial)
        if must_reuse_pages and page_faults() - faults_before > STRAY_FAULTS:
            del reading  # It paid for fresh pages. Once they are freed, a second try can reuse them.
            reading, conditions = self._time(self.trial)
        self.trial.verify(reading, self.contestant)
        return Sample(self.assignment.number, repeat, self._rows(self._findings.loops, reading, conditions))

    def _time(self, trial: Trial) -> tuple[Reading, Row]:
        """Return a reading, and the columns that say under what conditions it was taken."""
        conditions: Row = {}

        def warm_up_and_time(core: int | None) -> Reading:
            if core is not None and core in cores.core_kinds():
                conditions["core_kind"] = cores.core_kinds()[core]
            if self.contestant.looped and self._findings.seconds < WARM_EACH_SAMPLE_BELOW_SECONDS:
                trial.time(1)
            if not self.contestant.counts_cycles():
                return trial.time(self._findings.loops)
            # The clock's speed changes with the load and the temperature, so it is read beside each sample.
            hertz_before = clock_speed.hertz()
            reading = trial.time(self._findings.loops)
            hertz = (hertz_before + clock_speed.hertz()) / 2
            if "cycles" in reading.counters:  # A timer of the user's own has counted them.
                return reading
            conditions["clock_from"] = clock_speed.chain().description
            return reading._replace(counters={**reading.counters, "cycles": reading.seconds * hertz})

        if self.contestant.may_be_pinned():
            take_sample = functools.partial(cores.on_one_core, warm_up_and_time)
        else:
            take_sample = functools.partial(warm_up_and_time, core=None)

        if self._noise is None:
            return take_sample(), conditions
        reading, noise_columns = self._noise.take(take_sample, self.contestant.on_one_thread())
        conditions.update(noise_columns)
        conditions["waited_seconds"] /= messages_in_a_loop(self.contestant)
        return reading, conditions

    def _rows(self, loops: int, reading: Reading, conditions: Row) -> list[Row]:
        calls = loops * self.contestant.calls_in_a_loop
        return [{"loops": calls} | row | conditions for row in self.contestant.columns(reading)]

    def read_memory(self, workspace: Workspace) -> PeakMemory:
        return PeakMemory(self.assignment.number, self.contestant.read_memory(workspace, self._findings))
