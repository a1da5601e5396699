"""The records of a journal. Each says that one piece of work is done, or that earlier work is void.

A record names its contestant by `number`, which is the contestant's position in the plan.
"""

from dataclasses import dataclass
from typing import Any, get_args

from cipherbench.measure.engine.contestant import Cause, Findings, Row


@dataclass(frozen=True)
class RunBegan:
    run_id: str


@dataclass(frozen=True)
class Prepared:
    """A process has made a contestant ready. The first to do so has also verified and calibrated it."""

    number: int
    findings: Findings


@dataclass(frozen=True)
class Sample:
    """A sample that has been checked. It has a row for each of the contestant's clocks."""

    number: int
    repeat: int
    rows: list[Row]


@dataclass(frozen=True)
class PeakMemory:
    number: int
    columns: Row


@dataclass(frozen=True)
class Dropout:
    """A contestant cannot go on. None of its samples counts."""

    number: int
    cause: Cause
    reason: str


@dataclass(frozen=True)
class ExtraProcesses:
    """How far the run has come with the extra processes that follow the planned ones."""

    next_process: int
    seconds_spent: float


@dataclass(frozen=True)
class Observation:
    """A measurement that is not a timing, as text."""

    key: str
    text: str


@dataclass(frozen=True)
class Discarded:
    """The earlier records of one contestant are void. Without a number, those of all contestants are."""

    number: int | None = None


Step = Prepared | Sample | PeakMemory | Dropout
"""The records that a worker process sends."""
Record = Step | RunBegan | ExtraProcesses | Observation | Discarded
_BY_NAME = {kind.__name__: kind for kind in get_args(Record)}


def to_fields(record: Record) -> dict[str, Any]:
    """Return the record as a dictionary that JSON can hold."""
    fields = {"record": type(record).__name__, **vars(record)}
    if isinstance(record, Prepared):
        fields["findings"] = vars(record.findings)
    return fields


def from_fields(fields: dict[str, Any]) -> Record:
    """Return the record from which `to_fields` made this dictionary."""
    values = dict(fields)
    kind = _BY_NAME[values.pop("record")]
    if kind is Prepared:
        values["findings"] = Findings(**values["findings"])
    elif kind is Dropout:
        values["cause"] = Cause(values["cause"])
    return kind(**values)
