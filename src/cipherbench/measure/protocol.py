"""The method of measurement. `docs/method.md` gives the reasons."""

import functools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from cipherbench import adapters
from cipherbench.measure import machine, own_behaviour
from cipherbench.measure.case import Case, source_code
from cipherbench.measure.disturbance import Watch
from cipherbench.measure.file_bench import FileBench, streams
from cipherbench.measure.files import require_room, scratch_files
from cipherbench.measure.inputs import Input
from cipherbench.measure.job import NOT_REACHED, Outcome, Row
from cipherbench.measure.journal import Journal, digest
from cipherbench.measure.own_speed import SpeedCheck
from cipherbench.measure.resources import require_memory
from cipherbench.measure.verification import qualify
from cipherbench.measure.workbench import Workbench, memory_needed, verification_order
from cipherbench.progress import progress_bar, say, work
from cipherbench.sizes import format_size

__all__ = ["MEMORY", "Plan", "Task", "run", "source_code"]

MEMORY = "memory"
Task = tuple[Case, int | str]
"""A case, and the number of a sample or `MEMORY`."""


@dataclass(frozen=True)
class Plan:
    """A `Job`: every case on every input. The cases of one input take turns, so they can be compared."""

    cases: Sequence[Case]
    inputs: Sequence[Input]
    repeats: int
    memory: Sequence[Case] = ()
    """The cases whose memory is read too."""
    watch: Watch | None = None
    """With it, each sample also records how far the machine disturbed it."""
    fewer: Mapping[Case, int] = field(default_factory=dict)
    """The slow cases, each with the number of rounds after which it drops out."""

    def rounds(self, case: Case) -> range:
        return range(min(self.repeats, self.fewer.get(case, self.repeats)))

    def digest(self, source: Input) -> str:
        cases = [(str(case), case.padding, case.code) for case in self.cases]
        return digest(source.label, source.size, source.version, cases, self.repeats)

    def tasks(self, seed: str) -> list[Task]:
        """Round after round, each in an order of its own; then memory, apart from the timing."""
        shuffler = random.Random(seed)
        tasks: list[Task] = []
        for repeat in range(self.repeats):
            order = shuffler.sample(self.cases, len(self.cases))
            tasks += [(case, repeat) for case in order if repeat in self.rounds(case)]
        return tasks + [(case, MEMORY) for case in self.memory]

    def check_resources(self) -> None:
        largest = max((source.size for source in self.inputs), default=0)
        if any(map(streams, self.cases)):
            require_room(largest)
        if in_memory := [case for case in self.cases if not streams(case)]:
            needed = memory_needed(largest, in_memory, bool(self.memory))
            require_memory(needed, f"Measuring a message of {format_size(largest)}")

    def run(self, journal: Journal, progress: bool) -> None:
        entries = {source: _entries(self, source, journal["run"]) for source in self.inputs}
        pending = {
            source: {task: entry for task, entry in tasks.items() if entry not in journal}
            for source, tasks in entries.items()
        }
        if done := sum(map(len, entries.values())) - sum(map(len, pending.values())):
            say(f"Resuming an interrupted run: {done:,} finished readings are kept.")

        for case in _cases(task for tasks in pending.values() for task in tasks):
            qualify(case)
        total = sum(work(each.size) * (len(tasks) + len(_cases(tasks))) for each, tasks in pending.items())
        with progress_bar(total, shown=progress and total > 0) as bar:
            for source, tasks in pending.items():
                if tasks:
                    _measure(source, tasks, journal, bar, self.watch)
                    journal.checkpoint()

    def samples(self, journal: Journal) -> list[Row]:
        return [row for _, rows, whole in self._readings(journal) if whole for row in rows]

    def so_far(self, journal: Journal) -> list[Row]:
        """The samples of unfinished cases too."""
        return [row for _, rows, _ in self._readings(journal) for row in rows]

    def unfinished(self, journal: Journal) -> list[Row]:
        return [case | {"reason": NOT_REACHED} for case, _, whole in self._readings(journal) if not whole]

    def _readings(self, journal: Journal) -> Iterator[tuple[dict[str, Any], list[Row], bool]]:
        """For each case on each input: its columns, the rows that it has, and whether those are all."""
        for source in dict.fromkeys(self.inputs):
            names = _entries(self, source, journal["run"])
            for case in self.cases:
                columns = {"cipher": case.cipher, "backend": case.backend, "threads": case.threads}
                columns |= {"operation": case.operation, "timer": case.timer.name}
                columns |= {"data": source.label, "bytes": source.size}
                peak = journal.get(names[case, MEMORY]) if (case, MEMORY) in names else {}
                rows: list[Row] = [
                    columns | {"repeat": repeat} | journal[names[case, repeat]] | (peak or {})
                    for repeat in self.rounds(case)
                    if names[case, repeat] in journal
                ]
                yield columns, rows, len(rows) == len(self.rounds(case)) and peak is not None


def run(plan: Plan, journal: Journal, *, progress: bool = True) -> pd.DataFrame:
    """Do, on this machine, whatever part of the plan the journal lacks, and return all of its samples."""
    plan.check_resources()
    plan.run(journal, progress)
    return Outcome.of(plan, journal, machine.key()).samples


def _measure(source: Input, tasks: dict[Task, str], journal: Journal, bar: Any, watch: Watch | None) -> None:
    """Verify every case, then take the readings. The buffers are freed before the next input loads."""
    cases = _cases(tasks)
    with ExitStack() as stack:
        benches: dict[Case, Workbench | FileBench] = {}
        if in_memory := [case for case in cases if not streams(case)]:
            benches |= dict.fromkeys(in_memory, Workbench(source, in_memory))
        if on_files := [case for case in cases if streams(case)]:
            benches |= dict.fromkeys(on_files, FileBench(source, stack.enter_context(scratch_files())))

        bar.set_description_str(f"Verifying {format_size(source.size)}", refresh=False)
        for case in sorted(cases, key=verification_order):
            benches[case].verify(case)
            bar.update(work(source.size))
        own = list(filter(own_behaviour.is_own, cases))
        own_behaviour.check_on(source, own)
        speed_checks = {case: SpeedCheck(case, source, benches[case]) for case in own}

        bar.set_description_str(f"Measuring {format_size(source.size)}", refresh=False)
        for (case, repeat), entry in tasks.items():
            reading: Mapping[str, float]
            if repeat == MEMORY:
                reading = benches[case].read_memory(case)
            elif watch:
                alone = case.threads == 1 and case.backend != adapters.GPU
                reading = watch.take(functools.partial(benches[case].sample, case), alone)
            else:
                reading = benches[case].sample(case)
            if case in speed_checks and repeat != MEMORY:
                speed_checks[case].vouch_for(reading["seconds"])
            journal[entry] = reading
            bar.update(work(source.size))


def _entries(plan: Plan, source: Input, run: str) -> dict[Task, str]:
    """Each task in order, with its name in the journal."""
    prefix = plan.digest(source)
    return {(case, repeat): f"{prefix} {case} {repeat}" for case, repeat in plan.tasks(run + prefix)}


def _cases(tasks: Iterable[Task]) -> list[Case]:
    return list(dict.fromkeys(case for case, _ in tasks))
