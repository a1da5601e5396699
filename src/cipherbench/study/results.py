"""Asking a run's samples, or a paper's printed numbers, for estimates that can say what they are of."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cipherbench.crypto import catalog
from cipherbench.crypto.backends import registry
from cipherbench.measure.contestant import NO_GPU
from cipherbench.measure.local_run import UNFINISHED_COLUMNS
from cipherbench.measure.memory import RESOLUTION, UNREADABLE
from cipherbench.measure.statistics.estimate import Estimate, Lack, by_unit, combined, median
from cipherbench.measure.statistics.process_time import clock_tick, share_from_ticks
from cipherbench.measure.statistics.samples import CASE_COLUMNS, median_time, rounds_of
from cipherbench.sizes import GiB, MiB, format_size

RACE = "at its best"
"""The experiment in which every study races all back ends."""
UNARRANGED_PAGES = "on a system that itself decides whether memory is reused"


def from_size(sizes: Sequence[int], least: int, at_least: int = 1) -> list[int]:
    """The sizes from `least` up or, in a run that has too few of those, its largest."""
    return max([size for size in sizes if size >= least], sorted(sizes)[-at_least:], key=len)


def size_in_words(size: int) -> str:
    """A paper's 1,200 MB stay in that unit."""
    return f"{size // MiB:,} MiB" if size % GiB and not size % MiB else format_size(size)


class Words(NamedTuple):
    """How a finding speaks of a case."""

    names: Mapping[str, str] = {}
    """Of ciphers or, for a study that compares those, of back ends."""
    size: Callable[[int], str] = size_in_words
    place: str = ""
    """Such as `on the GPU`."""
    caveat: str = ""


@dataclass(frozen=True)
class Results:
    """The samples of one experiment on one machine, narrowed by `where` until a question names one case.

    A case that the machine could not run or did not finish, or that a saved run lacks, gives an unavailable
    estimate, with the reason, and so a claim that is not testable.
    Any other question without exactly one answer is a mistake, and raises an error.
    """

    samples: pd.DataFrame
    chosen: dict[str, Any] = field(default_factory=dict)
    unfinished: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=UNFINISHED_COLUMNS))
    """The cases that have no samples, each with its `reason`. An empty cell stands for every value."""
    saved: bool = False
    words: Words = field(default_factory=Words)

    def where(self, **values: Any) -> Self:
        return replace(self, chosen=self.chosen | values)

    def worded(self, names: Mapping[str, str] | None = None, **words: Any) -> Self:
        """With these of its `Words` changed."""
        return replace(self, words=self.words._replace(names=names or self.words.names, **words))

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        return _matching(self.samples, self.chosen)

    @property
    def unfinished_rows(self) -> pd.DataFrame:
        asked = self.unfinished.reindex(columns=list(self.chosen)).astype(object)
        matches = asked.isna() | (asked == pd.Series(self.chosen, dtype=object))
        return self.unfinished[matches.all(axis=1)]

    def values(self, column: str) -> list[Any]:
        """Those of the cases that were asked for, finished or not. `rows` has only the finished."""
        found = self.rows[column].unique().tolist() if len(self.rows) else []
        if len(self.unfinished) and column in self.unfinished:
            found += self.unfinished_rows[column].dropna().convert_dtypes().tolist()
        return list(dict.fromkeys(found))

    @property
    def sizes(self) -> list[int]:
        """Ascending. What did not run at all has those of its experiment, at which it says why."""
        return sorted(self.values("bytes") or replace(self, chosen={}).values("bytes") or [0])

    def offering(self, ciphers: Iterable[str]) -> list[str]:
        """The back ends that were given all of these."""
        return [
            name
            for name in self.values("backend")
            if set(ciphers) <= set(self.where(backend=name).values("cipher"))
        ]

    def time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Seconds for one call."""
        return self._estimate("time", "s", median_time, cipher, size, operation)

    def speed(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB/s."""
        return (size / MiB / self.time(cipher, size, operation)).described(quantity="speed", unit="MiB/s")

    def cpu_percent(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Process time over wall time, as a share of one core."""
        return self._estimate("CPU use", "%", _cpu_percent, cipher, size, operation)

    def cpu_time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Seconds of process time for one call."""
        return self._estimate("CPU time", "s", _cpu_time, cipher, size, operation)

    def memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB by which one call raises the peak."""
        read = functools.partial(_memory, ["peak_bytes"])
        return self._estimate("memory", "MiB", read, cipher, size, operation)

    def process_memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """MiB that the whole process holds at its peak, with interpreter, library and input."""
        read = functools.partial(_memory, ["baseline_bytes", "peak_bytes"])
        return self._estimate("memory", "MiB", read, cipher, size, operation)

    def _estimate(
        self, quantity: str, unit: str, read: Callable[..., Estimate], cipher: str, size: int, operation: str
    ) -> Estimate:
        names, worded_size, place, caveat = self.words
        subject = names.get(self.chosen.get("backend", ""), names.get(cipher, cipher))
        doing = f"{operation}ing" if operation.endswith("crypt") else operation
        at = worded_size(size) if size else ""
        name = tuple(filter(None, (subject, doing, at and f"at {at}", place)))
        found = self._read(quantity, read, {"cipher": cipher, "bytes": size, "operation": operation})
        if quantity == "time" and "pages" in self.rows and self.rows["pages"].notna().any():
            caveat = "; ".join(filter(None, (caveat, UNARRANGED_PAGES)))
        return found.described(name=name, quantity=quantity, unit=unit, caveat=caveat)

    def _read(self, quantity: str, read: Callable[..., Estimate], case: dict[str, Any]) -> Estimate:
        rows, backend = _matching(self.rows, case), self.chosen.get("backend", "")
        if (
            cases := len({*zip(*(rows[name].tolist() for name in CASE_COLUMNS if name in rows), strict=True)})
        ) == 1:
            return read(rows)
        if rows.empty and len(unfinished := self.where(**case).unfinished_rows):
            reason = unfinished["reason"].iloc[0]
            return Estimate.unavailable(reason, Lack.NO_GPU if reason == NO_GPU else Lack.MISSING)
        if rows.empty and backend == registry.GPU and backend not in set(self.samples["backend"]):
            return Estimate.unavailable(NO_GPU, Lack.NO_GPU)
        if (
            rows.empty
            and backend in registry.BUILT_IN
            and not registry.offers(backend, catalog.parse(case["cipher"]))
        ):
            return Estimate.unavailable(f"{backend} does not offer {case['cipher']}", Lack.NOT_OFFERED)
        if rows.empty and self.saved:
            return Estimate.unavailable("the saved run did not measure it")
        raise LookupError(
            f"Expected the samples of one case where {self.chosen | case}; found {cases} cases."
        )


class Printed(Results):
    """A paper's own numbers, which answer the same questions, so that one test can be put to both.

    A row has `cipher`, `bytes`, `operation`, `value`, and as its `metric` one of `time` (s), `speed` (MiB/s),
    `memory` (MiB) and `CPU use` (%). A value is good to half of its last digit, or to its `rounding`.
    """

    def time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """As printed, or else from the printed speed. `speed` does the reverse."""
        time = super().time(cipher, size, operation)
        rate = self._estimate("speed", "MiB/s", median_time, cipher, size, operation)
        return (size / MiB / rate).described(quantity="time", unit="s") if time.missing else time

    def speed(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        rate = self._estimate("speed", "MiB/s", median_time, cipher, size, operation)
        return super().speed(cipher, size, operation) if rate.missing else rate

    def _read(self, quantity: str, read: Callable[..., Estimate], case: dict[str, Any]) -> Estimate:
        rows = _matching(self.rows, case | {"metric": quantity})
        if len(rows) > 1:
            raise LookupError(f"The paper has {len(rows)} values of {quantity} where {self.chosen | case}.")
        if rows.empty:
            return Estimate.unavailable("the paper prints too few numbers to check it")
        row = rows.iloc[0]
        return (
            Estimate.certain(float(row["value"]), row["rounding"])
            if "rounding" in row
            else as_printed(row["value"])
        )


def as_printed(value: float) -> Estimate:
    """Final zeros after the point do not count, since a spreadsheet drops them."""
    last_digit = min(0, int(Decimal(repr(float(value))).normalize().as_tuple().exponent))
    return Estimate.certain(float(value), 10.0**last_digit / 2)


def _matching(table: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
    matches = np.ones(len(table), bool)
    for column, value in values.items():
        matches &= np.asarray(table[column]) == value if column in table else False
    return table[matches]


def _cpu_percent(rows: pd.DataFrame) -> Estimate:
    if tick := clock_tick(rows):
        return 100 * share_from_ticks(rows, tick)
    shares = dict(zip(rounds_of(rows), 100 * rows["cpu_seconds"] / rows["seconds"], strict=True))
    return median(float(np.mean(unit)) for unit in by_unit(shares))


def _cpu_time(rows: pd.DataFrame) -> Estimate:
    if tick := clock_tick(rows):
        return combined(operator.mul, [share_from_ticks(rows, tick), median_time(rows)])
    return median_time(rows.assign(seconds=rows["cpu_seconds"]))


def _memory(columns: list[str], rows: pd.DataFrame) -> Estimate:
    readings = rows[columns].dropna().sum(axis=1)
    if readings.empty:
        unread = rows["baseline_bytes"].isna().all()
        return Estimate.unavailable("this run did not read its memory" if unread else UNREADABLE)
    low, high = max(0, readings.min() - RESOLUTION), readings.max() + RESOLUTION
    return Estimate(float(readings.median()), float(low), float(high), freedom=0) / MiB
