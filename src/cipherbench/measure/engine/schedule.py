"""Deciding what each worker process is to do, from the plan and from what the journal already holds."""

import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cipherbench.measure.engine.contestant import Contestant, Findings, messages_in_a_loop
from cipherbench.measure.engine.journal import Journal, WorkDone
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.records import ExtraProcesses
from cipherbench.measure.statistics.stopping import MOST_PROCESSES, is_settled
from cipherbench.measure.timing import loops_for
from cipherbench.sizes import KiB

SETTLED_JOIN_EVERY = 3
"""The settled contestants join every third extra process, so that the others are still paired with them."""
_LEAST_WEIGHT = 256 * KiB
"""Short calls are looped, so no step takes less time than a message of about this size."""
_RUN_AND_CHECK = 1.4
"""A call that is not looped takes about this many times its own time, with its input and its check."""


@dataclass(frozen=True)
class Assignment:
    """The work that one process is to do for one contestant."""

    number: int
    """The contestant's position in the plan."""
    contestant: Contestant
    repeats: list[int]
    """The `repeat` of each sample to take."""
    findings: Findings
    reads_memory: bool = False
    secondary: bool = False

    @property
    def steps(self) -> int:
        """The number of records that it gives: one for preparing, and one for each sample and the memory."""
        return 1 + len(self.repeats) + int(self.reads_memory)

    @property
    def expected_seconds(self) -> float:
        """The time that its samples should take. Until it has been calibrated, that counts as 0."""
        if not self.findings.calibrated:
            return 0
        calls = self.findings.loops + 1 if self.contestant.looped else _RUN_AND_CHECK
        return self.findings.seconds * calls * len(self.repeats)


def schedule(plan: Plan, journal: Journal) -> Iterator[tuple[int, list[Assignment]]]:
    """Yield the number and the assignments of each process: the planned ones, and then any extra ones.

    The caller must add a process's records to the journal before it asks for the next.
    """
    for process in range(plan.planned_processes):
        # After a crash there is work left, which another process does under the same number.
        while assignments := _missing_work(plan, journal, process):
            if time.monotonic() + sum(each.expected_seconds for each in assignments) > plan.deadline:
                return
            yield process, _with_gpu_memory_put_off(assignments)
    yield from _extra_processes(plan, journal)


def _extra_processes(plan: Plan, journal: Journal) -> Iterator[tuple[int, list[Assignment]]]:
    """Yield processes for the uncertain contestants, for as long as there are some and there is time."""
    so_far = journal.extra_processes or ExtraProcesses(plan.planned_processes, seconds_spent=0)
    spent = so_far.seconds_spent
    for process in range(so_far.next_process, MOST_PROCESSES):
        seconds_left = min(plan.extra_seconds - spent, plan.deadline - time.monotonic())
        assignments = _extra_work(plan, journal, process, seconds_left) if seconds_left > 0 else []
        if not assignments:
            return
        # This comes first, so that a resumed run does not give the same number to another process.
        journal.add(ExtraProcesses(process + 1, spent))
        began = time.perf_counter()
        yield process, assignments
        spent += time.perf_counter() - began
        journal.add(ExtraProcesses(process + 1, spent))


def _missing_work(plan: Plan, journal: Journal, process: int) -> list[Assignment]:
    """Return the part of one process's work that the journal lacks."""
    assignments = []
    for number, contestant in enumerate(plan.repeats):
        done = journal.done[number]
        repeats = [repeat for repeat in plan.repeats_in(process, contestant) if repeat not in done.samples]
        reads_memory = process == 0 and _lacks_memory(plan, contestant, done)
        if (repeats or reads_memory) and not done.dropout:
            findings = _findings_for(process, contestant, done)
            secondary = contestant in plan.secondary
            assignments.append(Assignment(number, contestant, repeats, findings, reads_memory, secondary))
    return assignments


def _lacks_memory(plan: Plan, contestant: Contestant, done: WorkDone) -> bool:
    return plan.memory and contestant.reads_memory and done.memory is None


def _findings_for(process: int, contestant: Contestant, done: WorkDone) -> Findings:
    """Return a copy of the findings, with the number of calls in a sample calculated anew.

    That number affects the time per call: caches take several calls to fill, so a sample of fewer calls can
    read a tenth slower. A number from one reading would give every process the same error, which no interval
    shows. So it comes from all samples so far, and each process aims at a sample of a different length.
    """
    if not (contestant.looped and done.samples and done.findings.calibrated):
        return replace(done.findings)
    median = statistics.median(rows[0]["seconds"] for rows in done.samples.values())
    seconds = median * messages_in_a_loop(contestant)
    aim = contestant.sample_seconds * random.Random(process).uniform(1, 1.4)
    return replace(done.findings, loops=loops_for(done.findings.loops, seconds, aim), seconds=seconds)


def _with_gpu_memory_put_off(assignments: list[Assignment]) -> list[Assignment]:
    """Leave the GPU's memory readings to the next process, if this one has samples to take on the GPU.

    Memory is read in a child process, which cannot open an exclusive GPU while its parent is using it.
    """
    if not any(each.contestant.on_gpu and each.repeats for each in assignments):
        return assignments
    return [replace(each, reads_memory=False) if each.contestant.on_gpu else each for each in assignments]


def _extra_work(plan: Plan, journal: Journal, process: int, seconds_left: float) -> list[Assignment]:
    """Choose the uncertain contestants that there is time for, the cheapest first."""
    candidates = [
        each
        for each in _missing_work(plan, journal, process)
        if each.findings.calibrated and not each.secondary
    ]
    uncertain: list[Assignment] = []
    settled: list[Assignment] = []
    for each in sorted(candidates, key=lambda each: each.expected_seconds):
        kind = settled if _is_settled(plan, each.contestant, journal.done[each.number]) else uncertain
        kind.append(each)

    chosen = _as_many_as_fit(uncertain, seconds_left)
    if chosen and process % SETTLED_JOIN_EVERY == 0:
        chosen = _as_many_as_fit(chosen + settled, seconds_left)
    return sorted(chosen, key=lambda each: each.number)


def _as_many_as_fit(assignments: list[Assignment], seconds: float) -> list[Assignment]:
    chosen = []
    for each in assignments:
        if each.expected_seconds <= seconds:
            chosen.append(each)
            seconds -= each.expected_seconds
    return chosen


def _is_settled(plan: Plan, contestant: Contestant, done: WorkDone) -> bool:
    """Say whether the medians of its processes agree well enough, by every one of its clocks."""
    for clock in range(len(contestant.labels())):
        by_process = defaultdict[int, list[float]](list)
        for repeat, rows in done.samples.items():
            by_process[plan.process_of(repeat)].append(rows[clock]["seconds"])
        if not is_settled([statistics.median(times) for times in by_process.values()]):
            return False
    return True


def steps_left(plan: Plan, contestant: Contestant, done: WorkDone, first_process: int = 0) -> int:
    """Count the steps that a contestant lacks in the planned processes, from `first_process` on.

    They are counted and not listed, so that even the longest plan starts at once.
    """
    if done.dropout:
        return 0
    taken = Counter(map(plan.process_of, done.samples))
    steps = 0
    for process in range(first_process, plan.planned_processes):
        lacking = len(plan.repeats_in(process, contestant)) - taken[process]
        if process == 0 and _lacks_memory(plan, contestant, done):
            lacking += 1
        if lacking:
            steps += 1 + lacking  # The process first has to prepare the contestant.
    return steps


def step_weight(contestant: Contestant) -> int:
    """Return how much one of its steps moves the progress bar, which estimates the time left from that."""
    return max(contestant.source.size if contestant.source else 0, _LEAST_WEIGHT)


def work_left(plan: Plan, journal: Journal) -> int:
    """Return the weight of all the planned steps that the journal lacks."""
    return sum(
        step_weight(contestant) * steps_left(plan, contestant, journal.done[number])
        for number, contestant in enumerate(plan.repeats)
    )
