"""The method of measurement. `docs/method.md` gives the reasons."""

import inspect
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cipherbench.measure import machine
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Input
from cipherbench.measure.journal import Journal, digest
from cipherbench.measure.progress import progress_bar, say, work
from cipherbench.measure.resources import require_memory
from cipherbench.measure.tables import SAMPLE_COLUMNS
from cipherbench.measure.verification import qualify
from cipherbench.measure.workbench import Workbench, memory_needed, verification_order
from cipherbench.sizes import format_size

MEMORY = "memory"
Task = tuple[Case, int | str]
"""A case, and the number of a sample or `MEMORY`."""


@dataclass(frozen=True)
class Plan:
    """Every case on every input. The cases of one input take turns, so they can be compared."""

    cases: Sequence[Case]
    inputs: Sequence[Input]
    repeats: int
    memory: Sequence[Case] = ()
    """The cases whose memory is read too."""

    def digest(self, source: Input) -> str:
        cases = [(str(case), case.padding, source_code(case.timer.bind)) for case in self.cases]
        return digest(source.label, source.size, source.version, cases, self.repeats)

    def tasks(self, seed: str) -> list[Task]:
        """Round after round, each in an order of its own; then memory, apart from the timing."""
        shuffler = random.Random(seed)
        tasks: list[Task] = []
        for repeat in range(self.repeats):
            tasks += [(case, repeat) for case in shuffler.sample(self.cases, len(self.cases))]
        return tasks + [(case, MEMORY) for case in self.memory]

    def check_resources(self) -> None:
        largest = max(source.size for source in self.inputs)
        needed = memory_needed(largest, self.cases, bool(self.memory))
        require_memory(needed, f"Measuring a message of {format_size(largest)}")


def run(plan: Plan, journal: Journal, *, progress: bool = True) -> pd.DataFrame:
    """Do whatever part of the plan the journal lacks, and return all of its samples."""
    plan.check_resources()
    entries = {source: _entries(plan, source, journal["run"]) for source in plan.inputs}
    pending = {
        source: {task: entry for task, entry in tasks.items() if entry not in journal}
        for source, tasks in entries.items()
    }
    if done := sum(map(len, entries.values())) - sum(map(len, pending.values())):
        say(f"Resuming an interrupted run: {done:,} finished readings are kept.")

    for case in _cases(task for tasks in pending.values() for task in tasks):
        qualify(case)
    total = sum(work(source.size) * (len(tasks) + len(_cases(tasks))) for source, tasks in pending.items())
    with progress_bar(total, shown=progress and total > 0) as bar:
        for source, tasks in pending.items():
            if tasks:
                _measure(source, tasks, journal, bar)
    return _samples(plan, entries, journal)


def _measure(source: Input, tasks: dict[Task, str], journal: Journal, bar: Any) -> None:
    """Verify every case, then take the readings. The buffers are freed before the next input loads."""
    cases = _cases(tasks)
    workbench = Workbench(source, cases)
    bar.set_description_str(f"Verifying {format_size(source.size)}", refresh=False)
    for case in sorted(cases, key=verification_order):
        workbench.verify(case)
        bar.update(work(source.size))

    bar.set_description_str(f"Measuring {format_size(source.size)}", refresh=False)
    for (case, repeat), entry in tasks.items():
        journal[entry] = workbench.read_memory(case) if repeat == MEMORY else workbench.sample(case)
        bar.update(work(source.size))


def _entries(plan: Plan, source: Input, run: str) -> dict[Task, str]:
    """Each task in order, with its name in the journal."""
    prefix = plan.digest(source)
    return {(case, repeat): f"{prefix} {case} {repeat}" for case, repeat in plan.tasks(run + prefix)}


def _cases(tasks: Iterable[Task]) -> list[Case]:
    return list(dict.fromkeys(case for case, _ in tasks))


def source_code(function: Callable[..., Any]) -> str:
    """A notebook's timer is code too. One typed at a bare prompt has no source, and never resumes."""
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return repr(function)


def _samples(plan: Plan, entries: dict[Input, dict[Task, str]], journal: Journal) -> pd.DataFrame:
    shared = {"run": journal["run"], "machine": machine.key()}
    rows = [
        {"cipher": case.cipher, "backend": case.backend, "threads": case.threads, "operation": case.operation}
        | {"timer": case.timer.name, "data": source.label, "bytes": source.size, "repeat": repeat}
        | journal[names[case, repeat]]
        | (journal[names[case, MEMORY]] if case in plan.memory else {})
        | shared
        for source, names in entries.items()
        for case in plan.cases
        for repeat in range(plan.repeats)
    ]
    return pd.DataFrame(rows, columns=SAMPLE_COLUMNS)
