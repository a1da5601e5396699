"""The door for a batch: where its results go, and whether they overlap its inputs.

The rules are those of `messages/door.py`. Here *in place* means that each result starts where its own
message does. For any other overlap, all results are made in a new array and then copied to `out`.
"""

import itertools
from collections.abc import Iterable, Iterator
from types import NoneType
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from cipherbench.crypto.backends.contract import Column
from cipherbench.crypto.batches import columns
from cipherbench.crypto.batches.dispatch import Dispatcher, Inputs
from cipherbench.crypto.buffers import address, may_share_memory
from cipherbench.crypto.messages.arguments import flat_bytes, room_in, writable_bytes
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.rollback import Rollback


class BatchDoor:
    """The door for the batches of one `Cipher`."""

    def __init__(self, door: Door) -> None:
        self._door = door
        self._dispatcher = Dispatcher(door)

    def run(self, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool) -> Any:
        """Check the arguments of a batch, and take it through the cipher."""
        dispatcher = self._dispatcher
        if self._door.works_on_gpu(columns.first_of(messages), columns.first_of(out)):
            from cipherbench.crypto.batches import gpu_rows  # This loads Numba's CUDA support.

            return gpu_rows.run(self._door, dispatcher, messages, ivs, aads, out, decrypt)

        copied: columns.Spans = []
        inputs = Inputs(*columns.gathered(messages, ivs, aads, copied))
        count = len(inputs.messages)
        if out is None and type(inputs.messages) is list:
            return dispatcher.run_apart(inputs, [None] * count, decrypt)
        if isinstance(out, list | tuple):
            buffers = [writable_bytes(each) for each in columns.one_for_each(out, "out", count) or ()]
            return _copy_into(buffers, dispatcher.run_apart(inputs, [None] * count, decrypt))

        width = dispatcher.result_width(inputs, decrypt)
        if out is None:
            return dispatcher.run_apart(inputs, np.empty((count, width), np.uint8), decrypt)
        targets = _rows_in(out, count, width)
        self._fill_rows(inputs, targets, copied, decrypt)
        return targets

    def _fill_rows(self, inputs: Inputs, targets: Column, copied: columns.Spans, decrypt: bool) -> None:
        """Write the results to the caller's rows, in a way that a failure can lose no input."""
        others_apart = not (
            _overlaps(inputs.ivs, targets) or _overlaps(inputs.aads, targets) or _any_inside(copied, targets)
        )
        apart = others_apart and not _overlaps(inputs.messages, targets)
        can_undo = not self._door.cipher.backend.TRAITS.may_fail_midway
        in_place = others_apart and not apart and can_undo and _are_same_rows(inputs.messages, targets)
        if not (apart or in_place):
            targets[:] = self._dispatcher.run_apart(inputs, np.empty(targets.shape, np.uint8), decrypt)
            return

        rollback = Rollback()
        try:
            if in_place:
                self._dispatcher.run_in_place(inputs, targets, decrypt, rollback)
            else:
                self._dispatcher.run_apart(inputs, targets, decrypt)
        except BaseException:
            rollback.restore(to_wipe=targets[:, inputs.messages.shape[1] :] if in_place else targets)
            raise


def _rows_in(out: Any, count: int, width: int) -> Column:
    """Where the results go: the start of each row of an array, or packed into a flat buffer."""
    if not isinstance(out, np.ndarray | memoryview) or out.ndim < 2:
        flat = room_in(writable_bytes(out), count * width, count * width)
        return np.asarray(flat).reshape(count, width)
    rows = columns.rows_of(out, "out")
    if not rows.flags.writeable or len(rows) != count or rows.shape[1] < width:
        kind = "rows" if rows.flags.writeable else "read-only rows"
        raise ValueError(
            f"out must be writable, with {count:,} rows of at least {width:,} bytes; "
            f"got {len(rows):,} {kind} of {rows.shape[1]:,}."
        )
    targets = rows[:, :width]
    if not _has_separate_rows(targets):
        raise ValueError("The rows of out overlap each other, so one result would overwrite another.")
    return targets


def _copy_into(outs: list[memoryview], results: list[bytes]) -> list[memoryview]:
    """Copy each result to its buffer. If a buffer is too short or two overlap, nothing is written."""
    columns.require_room([(address(out), len(out)) for out in outs], list(map(len, results)))
    targets = [out[: len(result)] for out, result in zip(outs, results, strict=True)]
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
        return may_share_memory(column, targets)
    try:
        return _any_inside(((address(view), len(view)) for view in _mutable_items(column)), targets)
    except (TypeError, ValueError):  # The item may lie anywhere. It will be refused with its position.
        return True


def _any_inside(spans: Iterable[tuple[int, int]], targets: Column) -> bool:
    """Whether a span, given by its address and length, reaches into the memory that the rows cover."""
    low, high = byte_bounds(targets)
    return any(length and low - length < start < high for start, length in spans)


def _mutable_items(column: list[Any]) -> Iterator[memoryview]:
    """The buffers in a list, and in the lists that it has for a cascade, other than `bytes`."""
    kinds = set(map(type, column))
    if kinds <= {list, tuple}:
        kinds = set(map(type, itertools.chain.from_iterable(column)))
    if kinds <= {bytes, NoneType}:  # This is the usual case, and needs no loop in Python.
        return
    for item in column:
        values: Iterable[Any] = item if isinstance(item, list | tuple) else [item]
        for value in values:
            if value is not None:
                yield flat_bytes(value, "An item")
