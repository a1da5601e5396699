"""Which samples count as independent, and which can be paired.

A benchmark runs in rounds, and each round takes one sample of every case. Two things follow.

Samples from one worker process are not independent, because they share its memory layout and its core. So
the **unit** that counts once in an interval is the process: 6 processes of 4 rounds give 6 values, not 24.
If there is only one process, the unit has to be the round.

Samples of two cases from the same round met the machine in the same state. A ratio taken within each round
therefore cancels any slow drift in the machine's speed.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple


class Round(NamedTuple):
    """Identifies one round among all that were ever run.

    Any other hashable value, such as a number, can serve as the key of a round whose process is unknown.
    """

    process: Hashable
    """Identifies the worker process, or is None if that is unknown."""
    turn: Hashable
    """Identifies the round within that process."""


def spans_processes(rounds: Iterable[Hashable]) -> bool:
    """Whether these rounds ran in more than one process."""
    processes = map(_process, rounds)
    first = next(processes, None)
    return any(process != first for process in processes)


def by_unit(values: Mapping[Hashable, float]) -> list[list[float]]:
    """The values of each round, grouped by process if there are several, and else each in its own group."""
    if not spans_processes(values):
        return [[value] for value in values.values()]
    groups: dict[Hashable, list[float]] = {}
    for key, value in values.items():
        groups.setdefault(_process(key), []).append(value)
    return list(groups.values())


def paired_rounds(cases: Sequence[Collection[Hashable]]) -> list[Hashable]:
    """The rounds in which all of these cases ran, or none if pairing would discard too much.

    The common rounds must cover two thirds of the units of every case. A case with 12 processes is paired
    with one that ran in 8 of them, but not with one that ran in 7.
    """
    common = [key for key in cases[0] if all(key in rounds for rounds in cases)]
    unit_is_process = any(spans_processes(rounds) for rounds in cases)

    def count_units(rounds: Collection[Hashable]) -> int:
        return len(_processes(rounds)) if unit_is_process else len(rounds)

    most_units = max(count_units(rounds) for rounds in cases)
    return common if 3 * count_units(common) >= 2 * most_units else []


def _processes(rounds: Iterable[Hashable]) -> set[Hashable]:
    return {_process(key) for key in rounds}


def _process(key: Hashable) -> Hashable:
    return key.process if isinstance(key, Round) else None
