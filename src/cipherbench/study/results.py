"""`Results`: asks an experiment's samples for estimates that carry their own names and units."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.measure.engine.contestant import NO_GPU, Cause
from cipherbench.measure.engine.outcome import UNFINISHED_COLUMNS, causes
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.study import quantities
from cipherbench.study.quantities import Quantity
from cipherbench.study.wording import size_in_words

_PAGES_CAVEAT = "on a system that itself decides whether memory is reused"


class Words(NamedTuple):
    """How a finding speaks of a case."""

    names: Mapping[str, str] = {}
    """A name for each cipher or, in a study that compares back ends, for each of those."""
    size: Callable[[int], str] = size_in_words
    """Puts a size in bytes into words, such as "100 images"."""
    place: str = ""
    """Where the case ran, such as "on the GPU"."""
    caveat: str = ""
    """What every finding about these results must add."""


@dataclass(frozen=True)
class Results:
    """The samples of one experiment on one machine. Narrow them with `where` until a question names one case.

    If the machine could not run that case or did not finish it, or a saved run lacks it, the answer is an
    unavailable estimate with the reason, which makes a claim not testable. Any other question that does not
    name exactly one case is a mistake, and raises a `LookupError`.
    """

    samples: pd.DataFrame
    chosen: dict[str, Any] = field(default_factory=dict)
    """The value that `where` has chosen for each column."""
    unfinished: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=UNFINISHED_COLUMNS))
    """The cases that have no samples, each with its `reason`. An empty cell stands for every value."""
    saved: bool = False
    """Whether the samples are of a saved run, which may lack cases that the notebook has today."""
    words: Words = field(default_factory=Words)

    def where(self, **values: Any) -> Self:
        """Narrow the results to these values of their columns, as in `where(backend="openssl")`."""
        return replace(self, chosen=self.chosen | values)

    def worded(self, names: Mapping[str, str] | None = None, **words: Any) -> Self:
        """Return the same results with these fields of their `Words` changed."""
        return replace(self, words=self.words._replace(names=names or self.words.names, **words))

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        """The samples that `where` has left."""
        return matching_rows(self.samples, self.chosen)

    @property
    def unfinished_rows(self) -> pd.DataFrame:
        """The unfinished cases that `where` has left."""
        cells = self.unfinished.reindex(columns=list(self.chosen)).astype(object)
        matches = cells.isna() | (cells == pd.Series(self.chosen, dtype=object))
        return self.unfinished[matches.all(axis=1)]

    def values(self, column: str) -> list[Any]:
        """Return the different values of a column, among the finished and the unfinished cases."""
        found = self.rows[column].unique().tolist() if len(self.rows) else []
        if len(self.unfinished) and column in self.unfinished:
            found += self.unfinished_rows[column].dropna().convert_dtypes().tolist()
        return list(dict.fromkeys(found))

    @property
    def sizes(self) -> list[int]:
        """The sizes in ascending order.

        Something that did not run at all gets the sizes of the whole experiment, so that a question at any of
        them is answered with the reason.
        """
        whole_experiment = replace(self, chosen={})
        return sorted(self.values("bytes") or whole_experiment.values("bytes") or [0])

    def offering(self, ciphers: Iterable[str]) -> list[str]:
        """Return the back ends that have a case of each of these ciphers."""
        wanted = set(ciphers)
        backends = self.values("backend")
        return [name for name in backends if wanted <= set(self.where(backend=name).values("cipher"))]

    def time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the seconds that one call takes."""
        return self._estimate(quantities.TIME, cipher, size, operation)

    def speed(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the speed in MiB/s."""
        return self._estimate(quantities.SPEED, cipher, size, operation)

    def cpu_percent(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the process time over the wall time, in per cent of one core."""
        return self._estimate(quantities.CPU_PERCENT, cipher, size, operation)

    def cpu_time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the seconds of process time that one call takes."""
        return self._estimate(quantities.CPU_TIME, cipher, size, operation)

    def memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the MiB by which one call raises the peak memory of its process."""
        return self._estimate(quantities.CALL_MEMORY, cipher, size, operation)

    def process_memory(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the MiB that the whole process holds at its peak, with interpreter, library and input."""
        return self._estimate(quantities.PROCESS_MEMORY, cipher, size, operation)

    def _estimate(self, quantity: Quantity, cipher: str, size: int, operation: str) -> Estimate:
        estimate = self._read(quantity, {"cipher": cipher, "bytes": size, "operation": operation})
        caveats = [self.words.caveat]
        is_a_timing = quantity in (quantities.TIME, quantities.SPEED)
        # The column `pages` is filled only where the allocator could not be told to reuse memory.
        if is_a_timing and "pages" in self.rows and self.rows["pages"].notna().any():
            caveats.append(_PAGES_CAVEAT)
        return as_quantity(estimate, quantity).described(
            name=self._phrases(cipher, size, operation), caveat="; ".join(filter(None, caveats))
        )

    def _phrases(self, cipher: str, size: int, operation: str) -> tuple[str, ...]:
        """Name a case, as in `("AES", "decrypting", "at 4 MiB", "on the GPU")`."""
        names = self.words.names
        subject = names.get(self.chosen.get("backend", ""), names.get(cipher, cipher))
        activity = f"{operation}ing" if operation.endswith("crypt") else operation
        size_as_text = self.words.size(size) if size else ""
        at_size = f"at {size_as_text}" if size_as_text else ""
        return tuple(filter(None, (subject, activity, at_size, self.words.place)))

    def _read(self, quantity: Quantity, case: dict[str, Any]) -> Estimate:
        rows = matching_rows(self.rows, case)
        count = _count_cases(rows)
        if count == 1:
            return quantity.estimate(rows)
        unavailable = self._why_unavailable(case) if rows.empty else None
        if unavailable is None:
            raise LookupError(
                f"Expected the samples of one case where {self.chosen | case}; found {count} cases."
            )
        return unavailable

    def _why_unavailable(self, case: dict[str, Any]) -> Estimate | None:
        """Explain why a case has no samples. Return None if nothing does, so that asking was a mistake."""
        unfinished = self.where(**case).unfinished_rows
        if len(unfinished):
            lack = Lack.NO_GPU if causes(unfinished).iloc[0] is Cause.NO_GPU else Lack.MISSING
            return Estimate.unavailable(unfinished["reason"].iloc[0], lack)
        backend, cipher = self.chosen.get("backend", ""), case["cipher"]
        if backend == registry.GPU and backend not in set(self.samples["backend"]):
            return Estimate.unavailable(NO_GPU, Lack.NO_GPU)
        if backend in registry.BUILT_IN and not registry.offers(backend, cipher_names.parse(cipher)):
            return Estimate.unavailable(f"{backend} does not offer {cipher}", Lack.NOT_OFFERED)
        if self.saved:
            return Estimate.unavailable("the saved run did not measure it")
        return None


def as_quantity(estimate: Estimate, quantity: Quantity) -> Estimate:
    return estimate.described(quantity=quantity.name, unit=quantity.unit)


def matching_rows(table: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows that have these values. If the table lacks one of the columns, no row does."""
    matches = np.ones(len(table), bool)
    for column, value in values.items():
        if column not in table:
            return table.iloc[:0]
        matches &= np.asarray(table[column]) == value
    return table[matches]


def _count_cases(rows: pd.DataFrame) -> int:
    columns = [rows[name].tolist() for name in CASE_COLUMNS if name in rows]
    return len(set(zip(*columns, strict=True)))
