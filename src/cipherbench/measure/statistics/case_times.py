"""From the samples of one case to its time. Every summary, comparison and ranking starts here."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.measure.statistics.rounds import Round, spans_processes
from cipherbench.measure.statistics.table_checks import has_processes

NOISY_WIDTH = 0.2
"""A case is flagged as noisy when its interval is wider than this fraction of its median."""

_RUN_COLUMNS = ["machine", "run", "experiment"]
"""Rounds are numbered afresh for each value of these. The machines of a cluster have one `run` in common."""


def median_time(samples: pd.DataFrame) -> Estimate:
    """The median time of one case, in seconds, with its 95% interval."""
    return median_of_rounds(dict(zip(rounds_of(samples), samples["seconds"].tolist(), strict=True)))


def median_cycles(samples: pd.DataFrame) -> Estimate | None:
    """The same in cycles, or None if no sample has those, as on a GPU and in older files."""
    if "cycles" not in samples or samples["cycles"].isna().all():
        return None
    counted = samples.dropna(subset="cycles")
    return median_time(counted.assign(seconds=counted["cycles"]))


def rounds_of(samples: pd.DataFrame) -> list[Hashable]:
    """The round of each of one case's samples. Samples of two cases have equal rounds if they took turns."""
    processes: list[Any]
    if has_processes(samples):
        processes = _values_by_row(samples, [*_RUN_COLUMNS, "process"])
        turns = _values_by_row(samples, ["repeat"])
    else:
        # A run without worker processes finished one input before it began the next. So cases with different
        # inputs did not take turns, even where their `repeat` is the same.
        processes = [None] * len(samples)
        turns = _values_by_row(samples, [*_RUN_COLUMNS, "data", "bytes", "repeat"])

    rounds: list[Hashable] = [Round(process, turn) for process, turn in zip(processes, turns, strict=True)]
    if len(set(rounds)) < len(rounds):
        # The table does not tell its rounds apart. Each sample gets a round that pairs with no other.
        return [Round(process, object()) for process in processes]
    return rounds


def unit_of(*times: Estimate) -> str:
    """What counted as one independent value in the intervals of these times: `process` or `round`.

    An interval from rounds alone is too narrow, since it leaves out the variation between processes.
    """
    return "process" if all(spans_processes(time.rounds) for time in times) else "round"


def is_noisy(estimate: Estimate) -> bool:
    """Whether the interval is too wide for the value to be relied on."""
    return estimate.high - estimate.low > NOISY_WIDTH * estimate.value


def _values_by_row(samples: pd.DataFrame, columns: list[str]) -> list[tuple[Any, ...]]:
    """For each row, its values in those of the columns that the table has."""
    # Empty cells become "", since NaN is not equal to itself and would make every row unique.
    present = [samples[name].to_numpy(object, na_value="").tolist() for name in columns if name in samples]
    if not present:
        return [()] * len(samples)
    return list(zip(*present, strict=True))
