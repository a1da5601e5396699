"""A table of messages, which is what the authenticated kernels and those for many messages take.

Each row is a job: the addresses and lengths of one message, of its result, IV and associated data. A result
that is longer or shorter than its message gains or loses a tag or padding.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types

from cipherbench.crypto.kernels.compiler import (
    READABLE,
    ROUND_KEYS,
    WITH_PYTHON,
    WRITABLE,
    call_at,
    compile_function,
    inline,
)
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, pointer_to, scratch
from cipherbench.crypto.kernels.simd.vectors import Vector, lane, load, repeat, store
from cipherbench.crypto.kernels.words import Array

JOB = np.dtype(
    [(name, np.int64) for name in ("source", "size", "target", "result", "iv", "aad", "aad_size", "position")]
)
JOB_SIZE = JOB.itemsize
JOBS = numba.from_dtype(JOB)[::1]
FAILED = -1
"""Takes the place of the result's length."""
TAG_SIZE = 16
BYTE = np.dtype(np.uint8)

Job = Any
Sealing = Callable[[Array, Array], None]
"""`sealing(round_keys, jobs)` runs an authenticated cipher in one direction."""


@inline
def settle_tag(job: Job, tag: Vector) -> None:
    """Append or compare the tag. With no room for one, it is dropped: that undoes a decryption."""
    if job.result > job.size:
        store(pointer_to(job.target, 0), job.size, tag)
    elif job.result < job.size:
        difference = tag ^ load(pointer_to(job.source, 0), job.result, TAG_SIZE)
        if lane(difference, 0) | lane(difference, 1):
            job.result = FAILED


@inline
def message_of(job: Job) -> Any:
    """Its source, its target, and its length without the tag."""
    return pointer_to(job.source, 0), pointer_to(job.target, 0), min(job.size, job.result)


_sealing: Any = None


def _entry(round_keys: Array, jobs: Array) -> None:
    _sealing(round_keys, jobs)


def compile_sealing(name: str, sealing: Sealing, *modules: str) -> Sealing:
    return compile_function(name, _entry, types.void(ROUND_KEYS, JOBS), modules, _sealing=sealing)


@inline
def run_kernel(kernel: int, round_keys: Array, source: Any, target: Any, size: int, iv: Any) -> None:
    buffers = array_at(source, size, BYTE), array_at(target, size, BYTE), array_at(iv, 16, BYTE)
    call_at(kernel, (round_keys, buffers[0], buffers[1], buffers[2]))


@inline
def seal_at(sealing: int, undo: int, round_keys: Array, iv: int, spans: Any) -> bool:
    """One message. `spans` has the address and length of its source, its target and its associated data."""
    jobs = array_at(scratch(JOB_SIZE), 1, JOB)
    job = jobs[0]
    (job.source, job.size), (job.target, job.result), (job.aad, job.aad_size) = spans
    job.iv = iv
    call_at(sealing, (round_keys, jobs))
    if job.result != FAILED:
        return True
    job.source, job.size, job.result = job.target, spans[1][1], spans[1][1]
    call_at(undo, (round_keys, jobs))
    return False


def _seal_one(
    sealing: int, undo: int, round_keys: Array, source: Any, target: Any, iv: Any, aad: Any
) -> bool:
    spans = (address_in(source), len(source)), (address_in(target), len(target)), (address_in(aad), len(aad))
    return seal_at(sealing, undo, round_keys, address_in(iv), spans)


@functools.cache
def seal_one() -> Callable[..., bool]:
    """Takes one message through the `Sealing` at an address, and says whether its tag was right.

    If not, the one at the second address encrypts the target again, so that no plaintext is left.
    """
    signature = types.boolean(types.intp, types.intp, ROUND_KEYS, READABLE, WRITABLE, READABLE, READABLE)
    return compile_function("simd one message", _seal_one, signature, [__name__])


# Python's own functions, with an object as its address.
_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_set_item = types.ExternalFunction("PyList_SetItem", types.intc(types.intp, types.intp, types.intp))
_new_bytes = types.ExternalFunction("PyBytes_FromStringAndSize", types.intp(types.intp, types.intp))
_start = types.ExternalFunction("PyBytes_AsString", types.intp(types.intp))
_length = types.ExternalFunction("PyBytes_Size", types.intp(types.intp))
_forget_error = types.ExternalFunction("PyErr_Clear", types.void())

LISTED = -1
Column = tuple[int, int, int]
"""The address, distance and length of rows, or the address of a list of bytes, 0 and `LISTED`."""
Lengths = tuple[int, int, int, int, int]
"""Of the IV; a message's least, its greatest and its unit; and what encryption adds or decryption removes."""


@inline
def _find(column: Column, position: int) -> tuple[int, int]:
    """An item's address and length, which is negative for what is not bytes."""
    start, distance, length = column
    if length != LISTED:
        return start + position * distance, length
    item = _item(start, position)
    length = _length(item)
    if length >= 0:
        return _start(item), length
    _forget_error()
    return 0, length


def _fill(jobs: Array, columns: tuple[Column, ...], first: int, lengths: Lengths, padding: int) -> int:
    sources, targets, ivs, aads = columns
    iv_size, shortest, longest, unit, growth = lengths
    count, alike = 0, min(sources[2], targets[2], ivs[2], aads[2]) != LISTED
    for position in range(first, first + (1 if alike else len(jobs))):
        job = jobs[count]
        job.source, size = _find(sources, position)
        job.iv, given_iv_size = _find(ivs, position)
        job.aad, job.aad_size = _find(aads, position)
        if (
            given_iv_size != iv_size
            or job.aad_size < 0
            or size & (unit - 1)
            or not shortest <= size <= longest
        ):
            continue
        least = most = size + growth
        if padding and growth > 0:
            least = most = size + padding - (size & (padding - 1))
        elif padding:
            least, most = size - padding, size - 1
        if targets[2] != LISTED:
            job.target, job.result = _find(targets, position)
        else:
            result = _new_bytes(0, most)
            if not result:
                raise MemoryError
            job.target, job.result = _start(result), most
            _set_item(targets[0], position, result)
        job.size, job.position = size, position
        count += least <= job.result <= most
    if alike and count:  # Each row is a step from the one before.
        row, step = (
            load(pointer_to(jobs, 0), 0, JOB_SIZE),
            (sources[1], 0, targets[1], 0, ivs[1], aads[1], 0, 1),
        )
        for at in range(JOB_SIZE, JOB_SIZE * len(jobs), JOB_SIZE):
            row = row + repeat(step, JOB_SIZE)
            store(pointer_to(jobs, 0), at, row)
        return len(jobs)
    return count


@functools.cache
def filler() -> Callable[..., int]:
    """`fill(jobs, columns, first, lengths, padding)` makes a job of each message that fits, and counts them.

    The columns are of sources, targets, IVs and associated data. A list of targets gets new bytes to fill.
    """
    columns, lengths = types.UniTuple(types.UniTuple(types.intp, 3), 4), types.UniTuple(types.intp, 5)
    signature = types.intp(JOBS, columns, types.intp, lengths, types.intp)
    return compile_function("simd table of messages", _fill, signature, [__name__], WITH_PYTHON)
