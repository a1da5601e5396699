"""The two tables that a run gives: its samples, and the cases that it did not finish."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from cipherbench.measure.engine import driver
from cipherbench.measure.engine.contestant import NO_GPU, Cause, Row
from cipherbench.measure.engine.journal import Journal
from cipherbench.measure.engine.plan import Plan
from cipherbench.measure.engine.schedule import steps_left
from cipherbench.measure.statistics.column_names import CASE_COLUMNS, SAMPLE_COLUMNS, USUAL_VALUES
from cipherbench.measure.timing import METHOD_VERSION

UNFINISHED_COLUMNS = [*CASE_COLUMNS, "reason", "run", "machine"]
"""The columns of every table of unfinished cases. All but older files also have `cause`: see `causes`."""
OUT_OF_TIME = "the time limit came before its last sample"
"""The reason that is shown for `Cause.OUT_OF_TIME`."""
_CAUSES_IN_OLDER_FILES = {
    NO_GPU: Cause.NO_GPU,
    OUT_OF_TIME: Cause.OUT_OF_TIME,
    "the machine was lost": Cause.MACHINE_LOST,
    "only a variant needs it": Cause.POSTPONED,
}
"""Files of version 0.2 and earlier give only a reason. These are the words with which each began."""


class Outcome(NamedTuple):
    """The samples of a run, and a row for each case that dropped out or lacks a planned sample."""

    samples: pd.DataFrame
    unfinished: pd.DataFrame

    @classmethod
    def of(
        cls,
        plan: Plan,
        journal: Journal,
        machine_key: str,
        cause: Cause = Cause.OUT_OF_TIME,
        reason: str = OUT_OF_TIME,
    ) -> "Outcome":
        """Make the tables from a journal. `cause` and `reason` say why the run ended, if work is left."""
        in_every_row = USUAL_VALUES | {"run": journal.run_id, "machine": machine_key}
        in_every_sample = in_every_row | {"method_version": METHOD_VERSION}
        samples = [in_every_sample | row for rows in driver.samples(plan, journal).values() for row in rows]
        unfinished = [in_every_row | row for row in _unfinished_rows(plan, journal, cause, reason)]
        return cls(_table(samples, SAMPLE_COLUMNS), _table(unfinished, [*UNFINISHED_COLUMNS, "cause"]))

    @classmethod
    def joined(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        samples, unfinished = zip(*outcomes, strict=True)
        return cls(stacked(samples), stacked(unfinished))

    def where(self, column: str, value: str) -> "Outcome":
        return Outcome(*(table[table[column] == value] for table in self))

    @property
    def lost(self) -> pd.DataFrame:
        """The unfinished cases of machines that were lost. Running again may finish them."""
        return self.unfinished[causes(self.unfinished) == Cause.MACHINE_LOST]


class Interrupted(KeyboardInterrupt):
    """The user pressed Ctrl-C. `samples` holds what had been measured and verified by then."""

    def __init__(self, samples: pd.DataFrame) -> None:
        super().__init__()
        self.samples = samples


def causes(unfinished: pd.DataFrame) -> pd.Series:
    """Return the `Cause` of each row of a table of unfinished cases, even if it is from an older file."""
    stated = unfinished.get("cause", [None] * len(unfinished))
    found = [
        Cause(cause) if isinstance(cause, str) and cause in list(Cause) else _cause_in_an_older_file(reason)
        for cause, reason in zip(stated, unfinished["reason"], strict=True)
    ]
    return pd.Series(found, index=unfinished.index, dtype=object)


def _cause_in_an_older_file(reason: str) -> Cause:
    for words, cause in _CAUSES_IN_OLDER_FILES.items():
        if reason.startswith(words):
            return cause
    return Cause.FAILED


def stacked(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Put one table below another. Empty ones are passed over, since they would turn numbers into objects."""
    every = list(tables)
    return pd.concat([table for table in every if len(table)] or every[:1], ignore_index=True)


def _unfinished_rows(plan: Plan, journal: Journal, cause: Cause, reason: str) -> list[Row]:
    rows = []
    for number, contestant in enumerate(plan.repeats):
        done = journal.done[number]
        if done.dropout:
            why = {"cause": done.dropout.cause.value, "reason": done.dropout.reason}
        elif steps_left(plan, contestant, done):
            why = {"cause": cause.value, "reason": reason}
        else:
            continue
        rows += [labels | why for labels in contestant.labels()]
    return rows


def _table(rows: Sequence[Row], first_columns: list[str]) -> pd.DataFrame:
    other_columns = (column for row in rows for column in row)
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first_columns, *other_columns])))
