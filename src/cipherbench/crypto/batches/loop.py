"""A batch on a back end that takes one message at a time: the tightest loop over it."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cipherbench.crypto.backends.contract import Batch, Column, Prepared, sizes_in
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.padding import padding_for, padding_length


class Loop:
    """Its `run` is a `BatchFunction` that does either all of a batch or none of it."""

    def __init__(self, prepared: Prepared, limits: Limits, longest_call: int, decrypt: bool) -> None:
        self._prepared = prepared
        self._limits = limits
        self._longest_call = longest_call
        self._decrypt = decrypt
        self._joins_messages = limits.spec.mode.seekable and not limits.spec.iv_size
        """In ECB every block stands alone, so all the messages can go as one."""

    def run(self, batch: Batch) -> Sequence[int]:
        everything = range(len(batch.sources))
        if not self._accepts(batch):
            return everything
        try:
            results = self._results(batch)
        except (ValueError, OverflowError):  # Bad padding, or an error of the library.
            return everything
        if None in results:  # A tag is wrong.
            return everything

        if type(batch.targets) is list:
            batch.targets[:] = results
        elif sizes_in(results) == {batch.targets.shape[1]}:
            batch.targets[:] = np.frombuffer(b"".join(results), np.uint8).reshape(batch.targets.shape)
        else:
            return everything
        return []

    def _accepts(self, batch: Batch) -> bool:
        sizes = sizes_in(batch.sources)
        messages_per_call = len(batch.sources) if self._joins_messages else 1
        if (max(sizes) + self._limits.padded_block) * messages_per_call > self._longest_call:
            return False
        if batch.aads is not None and max(sizes_in(batch.aads)) > self._longest_call:
            return False
        return all(self._limits.accepts(size, b"", self._decrypt) for size in sizes)

    def _results(self, batch: Batch) -> list[Any]:
        """The result of each message, which is None for a wrong tag."""
        sources, block = _as_list(batch.sources), self._limits.padded_block
        if block and not self._decrypt:
            sources = [source + padding_for(len(source), block) for source in sources]

        results: list[Any]
        if self._joins_messages:
            joined = self._prepared.run_to_bytes(b"".join(sources), b"", None) or b""
            edges = itertools.accumulate(map(len, sources), initial=0)
            results = [joined[start:stop] for start, stop in itertools.pairwise(edges)]
        else:
            ivs: Iterable[bytes] = itertools.repeat(b"") if batch.ivs is None else _as_list(batch.ivs)
            aads: Iterable[Any] = itertools.repeat(None) if batch.aads is None else _as_list(batch.aads)
            results = list(map(self._prepared.run_to_bytes, sources, ivs, aads))

        if block and self._decrypt:
            name = self._limits.spec.name
            results = [result[: -padding_length(result, block, name)] for result in results]
        return results


def _as_list(column: Column) -> list[bytes]:
    if type(column) is list:
        return column
    if not column.shape[1]:
        return [b""] * len(column)
    rows: list[bytes] = column.view(f"V{column.shape[1]}")[:, 0].tolist()
    return rows
