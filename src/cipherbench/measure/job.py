"""A job: a piece of measuring that runs on whichever machine it is sent to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import pandas as pd

from cipherbench.measure import machine
from cipherbench.measure.case import Case
from cipherbench.measure.journal import Journal
from cipherbench.measure.selection import select_cases
from cipherbench.results.samples import CASE_COLUMNS, SAMPLE_COLUMNS

Row = Mapping[str, Any]
Record = dict[str, Any]
"""A machine's entry in `machine.json`."""

UNFINISHED_COLUMNS = [*CASE_COLUMNS, "reason", "run", "machine"]
NOT_REACHED = "the run ended before this case did"
"""The reason for a case of which the journal says too little. Whoever knows why the run ended replaces it."""
LOST = "the machine was lost"
"""How the reason starts when that is why."""


class Job(Protocol):
    """It is pickled (by cloudpickle) and sent, so it holds settings and recipes for inputs, never bulk data.

    `check_resources` and `run` are called on the measuring machine, perhaps in different processes. `samples`
    and `unfinished` may be called on another, after the first was lost. So they look only at the job and the
    journal, which can be empty or cut short anywhere, and `run` tells them all else through the journal.
    """

    def check_resources(self) -> None:
        """Raise an error, quickly, if this machine has too little memory or disk."""

    def run(self, journal: Journal, progress: bool) -> None:
        """Make the inputs, verify, and take each reading that the journal lacks: `journal[name] = reading`.

        A name covers whatever the reading depends on besides the machine and the package's code, and a
        reading is anything that JSON holds. A failure that should cost no other result, such as a missing or
        crashed runtime, is written there too. An exception ends the run. On a cluster Ctrl-C and the loss of
        the worker both arrive as `KeyboardInterrupt`, and `say` and `progress_bar` reach the client.
        """

    def samples(self, journal: Journal) -> Iterable[Row]:
        """A row for each sample of a finished case: `SAMPLE_COLUMNS`, and any columns of the job's own.

        `run` and `machine` are filled in, and other columns that a row lacks are left empty. Work without a
        cipher, such as a plain copy, can have `none` as its `cipher`.
        """

    def unfinished(self, journal: Journal) -> Iterable[Row]:
        """A row for each other case: its `CASE_COLUMNS` and a `reason`, which is `NOT_REACHED` if unknown.

        A column that a row lacks stands for every value. The reason is published: keep paths out of it.
        """


@dataclass(frozen=True)
class InTurn:
    """Several jobs as one. They share a journal, and all are checked before the first runs."""

    jobs: Sequence[Job]

    def check_resources(self) -> None:
        for job in self.jobs:
            job.check_resources()

    def run(self, journal: Journal, progress: bool) -> None:
        for job in self.jobs:
            job.run(journal, progress)

    def samples(self, journal: Journal) -> list[Row]:
        return [row for job in self.jobs for row in job.samples(journal)]

    def unfinished(self, journal: Journal) -> list[Row]:
        return [row for job in self.jobs for row in job.unfinished(journal)]


class Outcome(NamedTuple):
    samples: pd.DataFrame
    unfinished: pd.DataFrame

    @classmethod
    def of(cls, job: Job, journal: Journal, machine_key: str, why_ended: str | None = None) -> "Outcome":
        shared = {"run": journal["run"], "machine": machine_key}
        reasons = {NOT_REACHED: why_ended} if why_ended else {}
        unfinished = [
            {**row, **shared, "reason": reasons.get(row["reason"], row["reason"])}
            for row in job.unfinished(journal)
        ]
        samples = samples_table(job.samples(journal), journal, machine_key)
        return cls(samples, _table(unfinished, UNFINISHED_COLUMNS))

    def where(self, column: str, value: str) -> "Outcome":
        return Outcome(*(table[table[column] == value] for table in self))

    @property
    def lost(self) -> pd.DataFrame:
        """The unfinished cases that running again might finish."""
        return self.unfinished.loc[[reason.startswith(LOST) for reason in self.unfinished["reason"]]]

    @classmethod
    def joined(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        samples, unfinished = zip(*outcomes, strict=True)
        return cls(stacked(samples), stacked(unfinished))


def samples_table(rows: Iterable[Row], journal: Journal, machine_key: str) -> pd.DataFrame:
    return _table([{**row, "run": journal["run"], "machine": machine_key} for row in rows], SAMPLE_COLUMNS)


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One table below another. Empty ones are passed over, since they would turn numbers into objects."""
    every = list(tables)
    return pd.concat([table for table in every if len(table)] or every[:1], ignore_index=True)


def _table(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*columns, *(key for row in rows for key in row)])))


class Machines(Protocol):
    """Where jobs run: `ThisMachine`, or a `cluster.Cluster`."""

    records: dict[str, Record]

    def select(self, *args: Any, **options: Any) -> list[Case]:
        """`select_cases`: those that at least one of the machines can run."""

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        """Of the selected cases, those that one machine can run."""

    def part(self, key: str, journal: Journal) -> Journal:
        """What `run` gives one machine's job of the journal."""

    def run(self, jobs: Mapping[str, Job], journal: Journal, progress: bool = True) -> Outcome:
        """Run each job on the machine that its key names, once all have passed their checks."""

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        """What a function returns on one machine, while nothing else is measured there."""


class ThisMachine:
    def __init__(self) -> None:
        self.records = {machine.key(): machine.record()}

    def select(self, *args: Any, **options: Any) -> list[Case]:
        return select_cases(*args, **options)

    def runnable(self, key: str, cases: Iterable[Case]) -> list[Case]:
        return list(cases)

    def part(self, key: str, journal: Journal) -> Journal:
        return journal

    def run(self, jobs: Mapping[str, Job], journal: Journal, progress: bool = True) -> Outcome:
        [(key, job)] = jobs.items()
        job.check_resources()
        job.run(journal, progress)
        return Outcome.of(job, journal, key)

    def call(self, key: str, function: Callable[[], Any]) -> Any:
        return function()
