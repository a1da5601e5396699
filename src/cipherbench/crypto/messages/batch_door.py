"""The door for many messages. It follows the rules of `door.py`, where in place means the same rows."""

import itertools
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from cipherbench.crypto.backends.batch import Column
from cipherbench.crypto.buffers import address
from cipherbench.crypto.messages import columns
from cipherbench.crypto.messages.arguments import flat_bytes, stays_on_card, writable_bytes
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.failures import listed
from cipherbench.crypto.messages.layout import room_in
from cipherbench.crypto.messages.many import Batcher

_OVERLAP_EFFORT: Any = 10_000
"""How many candidates NumPy may try before it takes two interleaved arrays to overlap."""


class BatchDoor:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._batcher = Batcher(door.runner, door.run)

    def run(self, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool) -> Any:
        if stays_on_card(messages, out):
            self._door.require_card(out)
            from cipherbench.crypto.messages import many_on_card

            return many_on_card.run(self._door, messages, ivs, aads, out, decrypt)

        copied: columns.Spans = []
        sources, ivs, aads = columns.gathered(messages, ivs, aads, copied)
        count, batcher = len(sources), self._batcher
        if out is None and type(sources) is list:
            return batcher.apart(sources, ivs, aads, [None] * count, decrypt)
        if isinstance(out, list | tuple):
            outs = list(map(writable_bytes, columns.one_for_each(out, "out", count) or ()))
            return _copied(batcher.apart(sources, ivs, aads, [None] * count, decrypt), outs)
        shape = count, batcher.result_width(sources, ivs, aads, decrypt)
        if out is None:
            return batcher.apart(sources, ivs, aads, np.empty(shape, np.uint8), decrypt)

        targets = _rows_in(out, *shape)
        if not (_overlaps(ivs, targets) or _overlaps(aads, targets) or _any_inside(copied, targets)):
            if not _overlaps(sources, targets):
                try:
                    return batcher.apart(sources, ivs, aads, targets, decrypt)
                except BaseException:
                    targets[:] = 0
                    raise
            if _are_same_rows(sources, targets) and not self._door.runs_readers_code:
                return batcher.in_place(sources, ivs, aads, targets, decrypt)
        targets[:] = batcher.apart(sources, ivs, aads, np.empty(shape, np.uint8), decrypt)
        return targets


def _rows_in(out: Any, count: int, width: int) -> Column:
    """Where the results go: the start of each row of an array, or packed into a flat buffer."""
    if not isinstance(out, np.ndarray | memoryview) or out.ndim < 2:
        flat = room_in(writable_bytes(out), count * width, count * width)
        return np.asarray(flat).reshape(count, width)
    rows = columns.rows_of(out, "out")
    if not rows.flags.writeable or len(rows) != count or rows.shape[1] < width:
        raise ValueError(
            f"out must be writable, with {count:,} rows of at least {width:,} bytes; got "
            f"{len(rows):,} {'rows' if rows.flags.writeable else 'read-only rows'} of {rows.shape[1]:,}."
        )
    targets = rows[:, :width]
    if not _has_separate_rows(targets):
        raise ValueError("The rows of out overlap each other, so one result would overwrite another.")
    return targets


def _copied(results: list[bytes], outs: list[memoryview]) -> list[memoryview]:
    """Fill a list of buffers, or none of them."""
    if short := [at for at, result in enumerate(results) if len(outs[at]) < len(result)]:
        raise ValueError(f"out has no room for the result at {listed(short)}.")
    targets = [out[: len(result)] for out, result in zip(outs, results, strict=True)]
    by_address = sorted((address(target), at) for at, target in enumerate(targets) if len(target))
    for (start, at), (next_start, next_at) in itertools.pairwise(by_address):
        if start + len(targets[at]) > next_start:
            raise ValueError(
                f"The buffers of out at {listed(sorted([at, next_at]))} overlap each other, "
                "so one result would overwrite another."
            )
    for target, result in zip(targets, results, strict=True):
        target[:] = result
    return targets


def _has_separate_rows(rows: Column) -> bool:
    return len(rows) < 2 or abs(rows.strides[0]) >= rows.shape[1]


def _are_same_rows(sources: Column, targets: Column) -> bool:
    """Whether each result starts where its own message does, and reaches no other message."""
    return (
        type(sources) is not list
        and sources.ctypes.data == targets.ctypes.data
        and (len(sources) < 2 or sources.strides[0] == targets.strides[0])
        and _has_separate_rows(sources)
    )


def _overlaps(column: Column | None, targets: Column) -> bool:
    """Whether writing the results might change an item. Other fields of the same records do not count."""
    if column is None or not targets.size:
        return False
    if type(column) is not list:
        return np.may_share_memory(column, targets, max_work=_OVERLAP_EFFORT)
    try:
        return _any_inside(((address(view), len(view)) for view in _mutable_items(column)), targets)
    except (TypeError, ValueError):  # The item may lie anywhere. It will be refused with its position.
        return True


def _any_inside(spans: Iterable[tuple[int, int]], targets: Column) -> bool:
    low, high = byte_bounds(targets)
    return any(length and low - length < start < high for start, length in spans)


def _mutable_items(column: list[Any]) -> Iterator[memoryview]:
    """The buffers in a list, and in the lists that it has for a cascade, other than `bytes`."""
    kinds = set(map(type, column))
    if kinds <= {list, tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(column)))
    if kinds <= {bytes, NoneType}:  # The usual case is settled without a loop in Python.
        return
    for item in column:
        values: Iterable[Any] = item if isinstance(item, list | tuple) else [item]
        for value in values:
            if value is not None:
                yield flat_bytes(value, "An item")
