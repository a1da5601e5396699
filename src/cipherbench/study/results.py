"""Asking a table of samples for estimates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cipherbench import adapters, catalog
from cipherbench.measure.running import UNFINISHED_COLUMNS
from cipherbench.measure.memory import RESOLUTION, UNREADABLE
from cipherbench.results.estimate import Estimate, mean
from cipherbench.results.samples import CASE_COLUMNS, median_time
from cipherbench.sizes import MiB

RACE = "at its best"
"""The experiment in which every study races all back ends."""


def from_size(sizes: Sequence[int], least: int, at_least: int = 1) -> list[int]:
    """The sizes from `least` up or, in a run that has too few of those, its largest."""
    return max([size for size in sizes if size >= least], sorted(sizes)[-at_least:], key=len)


@dataclass(frozen=True)
class Results:
    """The samples of one experiment on one machine, narrowed by `where` until a question names one case.

    A case that the machine could not run or did not finish gives an unavailable estimate, with the reason,
    and so a claim that is not testable.
    Any other question without exactly one answer is a mistake, and raises an error.
    """

    samples: pd.DataFrame
    chosen: dict[str, Any] = field(default_factory=dict)
    unfinished: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=UNFINISHED_COLUMNS))
    """The cases that have no samples, each with its `reason`. An empty cell stands for every value."""

    def where(self, **values: Any) -> "Results":
        return Results(self.samples, self.chosen | values, self.unfinished)

    @property
    def rows(self) -> pd.DataFrame:
        matches = np.ones(len(self.samples), bool)
        if len(self.samples):  # A job's own columns are absent if it finished nothing.
            for column, value in self.chosen.items():
                matches &= np.asarray(self.samples[column]) == value
        return self.samples[matches]

    @property
    def unfinished_rows(self) -> pd.DataFrame:
        asked = self.unfinished.reindex(columns=list(self.chosen)).astype(object)
        matches = asked.isna() | (asked == pd.Series(self.chosen, dtype=object))
        return self.unfinished[matches.all(axis=1)]

    def values(self, column: str) -> list[Any]:
        """Those of the cases that were asked for, finished or not. `rows` has only the finished."""
        found = self.rows[column].unique().tolist() if len(self.samples) else []
        if len(self.unfinished) and column in self.unfinished:
            found += self.unfinished_rows[column].dropna().convert_dtypes().tolist()
        return list(dict.fromkeys(found))

    def offering(self, ciphers: Iterable[str]) -> list[str]:
        """The back ends that were given all of these."""
        return [
            name
            for name in self.values("backend")
            if set(ciphers) <= set(self.where(backend=name).values("cipher"))
        ]

    def time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Seconds for one call."""
        rows = self._case(cipher, size, operation)
        return rows if isinstance(rows, Estimate) else median_time(rows)

    def speed(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB/s."""
        return size / MiB / self.time(cipher, size, operation)

    def cpu_percent(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Process time over wall time, as a share of one core.

        A mean, because Windows counts process time in ticks of 16 ms, and a median would be a whole tick off.
        """
        rows = self._case(cipher, size, operation)
        return rows if isinstance(rows, Estimate) else mean(100 * rows["cpu_seconds"] / rows["seconds"])

    def memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB by which one call raises the peak."""
        return self._memory(["peak_bytes"], cipher, size, operation)

    def process_memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB that the whole process holds at its peak, with interpreter, library and input."""
        return self._memory(["baseline_bytes", "peak_bytes"], cipher, size, operation)

    def _memory(self, columns: list[str], cipher: str, size: int, operation: str) -> Estimate:
        rows = self._case(cipher, size, operation)
        if isinstance(rows, Estimate):
            return rows
        readings = rows[columns].dropna().sum(axis=1)
        if readings.empty and rows["baseline_bytes"].notna().any():
            return Estimate.unavailable(UNREADABLE)
        if readings.empty:
            raise LookupError(f"The memory of {cipher} was not read where {self.chosen}.")
        low, high = max(0, readings.min() - RESOLUTION), readings.max() + RESOLUTION
        return Estimate(float(readings.median()), float(low), float(high)) / MiB

    def _case(self, cipher: str, size: int, operation: str) -> pd.DataFrame | Estimate:
        question = self.where(cipher=cipher, bytes=size, operation=operation)
        rows, backend = question.rows, self.chosen.get("backend", "")
        if rows.empty and len(unfinished := question.unfinished_rows):
            return Estimate.unavailable(unfinished["reason"].iloc[0])
        if rows.empty and backend == adapters.GPU and backend not in set(self.samples["backend"]):
            return Estimate.unavailable(adapters.NO_GPU)
        if rows.empty and backend in adapters.NAMES and not adapters.offers(backend, catalog.parse(cipher)):
            return Estimate.unavailable(f"{backend} does not offer {cipher}")
        if (cases := len({*zip(*(rows[name].tolist() for name in CASE_COLUMNS), strict=True)})) != 1:
            raise LookupError(
                f"Expected the samples of one case where {question.chosen}; found {cases} cases."
            )
        return rows
