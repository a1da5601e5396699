"""The compiled loop of the native timers, and the table of messages that it goes through."""

import functools
import mmap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from cipherbench.crypto.buffers import Buffer, address
from cipherbench.crypto.kernels.compiler import compile_function
from cipherbench.crypto.kernels.native.adapters import MESSAGE, MESSAGE_SIZE, call_adapter, message_at
from cipherbench.crypto.kernels.simd.pointers import CACHE_LINE, array_at

_WORD = np.dtype(np.int64)
_ADDRESSES = ("state", "source", "target", "iv", "aad")
_LEAST_PIECE = 16
"""The loop changes 8 bytes of an IV, and an adapter may read 16, however short the IV is."""


def _loop(adapter: int, table: int, row_count: int, calls: int) -> int:
    # The count runs down, so that the last pass gets every IV as it was given and can be verified.
    passes_left = (calls - 1) // row_count
    row = table + MESSAGE_SIZE * (-calls % row_count)
    end = table + MESSAGE_SIZE * row_count
    failures = 0
    for _ in range(calls):
        message = message_at(row)
        array_at(message.changing, 1, _WORD)[0] = message.last_value ^ passes_left
        failures += not call_adapter(adapter, (row,))
        row += MESSAGE_SIZE
        if row == end:
            row = table
            passes_left -= 1
    return failures


@functools.cache
def _compiled_loop() -> Callable[[int, int, int, int], int]:
    return compile_function("the native timers' loop", _loop, types.intp(*[types.intp] * 4), [__name__])


class Row(NamedTuple):
    """One call of an adapter. `bytes` are copied into the table's memory, and a view is used where it is."""

    state: Buffer
    source: Buffer
    target: Buffer = b""
    iv: Buffer = b""
    aad: Buffer = b""
    changes: tuple[str, int] | None = None
    """The field of which 8 bytes differ in every pass, and their offset in it: `("iv", 4)`."""


class Table:
    """Messages that one adapter takes in turn, again and again.

    Rows that are given the same `bytes` object share one copy of it, as the messages under one key do. The
    copies lie at the same places in their pages in every table, so that two builds of a library meet the
    caches in the same way.
    """

    def __init__(self, adapter: int, rows: Sequence[Row], owners: object = None) -> None:
        """`owners` is kept for as long as the table is, for whatever the states point to."""
        self._adapter = adapter
        self._rows = rows
        self._owners = owners
        records_room, unused = bytes(MESSAGE_SIZE * len(rows)), bytes(_LEAST_PIECE)
        copied = [part for row in rows for part in row if type(part) is bytes]
        self._memory, self._offsets = _side_by_side([records_room, unused, *copied])
        self._start = self._memory.ctypes.data
        self._pieces = records_room, unused  # They must live on, or another object could take their ids.
        self._unused = self._address_of(unused)
        records = np.array([self._record(row) for row in rows], MESSAGE)
        self._memory[: records.nbytes] = records.view(np.uint8)
        self._run = _compiled_loop()

    def run(self, calls: int) -> int:
        """Make so many calls, of which the last is for the last row, and return how many failed."""
        return self._run(self._adapter, self._start, len(self._rows), calls)

    def memory_of(self, part: bytes) -> memoryview:
        """The table's copy of a part of a row, with whatever the adapter has written to it."""
        offset = self._offsets[id(part)]
        return self._memory.data[offset : offset + len(part)]

    def _address_of(self, part: Buffer) -> int:
        return self._start + self._offsets[id(part)] if type(part) is bytes else address(part)

    def _record(self, row: Row) -> tuple[int, ...]:
        changing, last_value = self._unused, 0
        if row.changes:
            field, offset = row.changes
            part = getattr(row, field)
            changing = self._address_of(part) + offset
            last_value = int.from_bytes(part[offset : offset + _WORD.itemsize], "little", signed=True)
        fields = {name: self._address_of(getattr(row, name)) for name in _ADDRESSES}
        fields.update(size=len(row.source), result=len(row.target), aad_size=len(row.aad))
        fields.update(changing=changing, last_value=last_value)
        return tuple(fields.get(name, 0) for name in MESSAGE.names or ())


def _side_by_side(pieces: Sequence[bytes]) -> tuple[Any, dict[int, int]]:
    """Copy each piece to the start of a cache line in new memory. Return that, and their offsets by id."""
    distinct = {id(piece): piece for piece in pieces}
    offsets, size = {}, 0
    for key, piece in distinct.items():
        offsets[key] = size
        size += max(len(piece), _LEAST_PIECE)
        size += -size % CACHE_LINE
    memory = mmap.mmap(-1, size)
    for key, piece in distinct.items():
        memory[offsets[key] : offsets[key] + len(piece)] = piece
    return np.frombuffer(memory, np.uint8), offsets
