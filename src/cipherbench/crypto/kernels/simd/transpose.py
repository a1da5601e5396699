"""Turning 64 vectors of 64-bit blocks into 64 bit slices, and back.

Eight rows fit in the registers, so that takes two passes. The first gathers bytes: from eight vectors of
blocks it makes one of their first bytes, one of their second, and so on. The second takes eight vectors of
the same byte and transposes the 8 by 8 bits that they have in each place. Blocks end up in the slices in the
order of `BLOCK_OF_BIT`, which does not matter as long as it is the same in all.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd.instructions import HAS_GATE, gate
from cipherbench.crypto.kernels.simd.lanes import Rows, gather_bytes, scatter_bytes
from cipherbench.crypto.kernels.simd.pointers import Pointer
from cipherbench.crypto.kernels.simd.vectors import (
    REGISTER,
    Vector,
    load,
    repeat,
    rotate_left,
    rotate_right,
    store,
)
from cipherbench.crypto.kernels.words import u64

# Block numbers by group of rows, row, 16 bytes of the register, and half of those.
BLOCK_OF_BIT = np.arange(8 * REGISTER).reshape(8, 8, REGISTER // 16, 2).transpose(2, 1, 3, 0).ravel()


@inline
def low_halves(distance: int) -> int:
    """The low half of each run of 2 * `distance` bits."""
    return ~u64(0) // ((u64(1) << u64(distance)) + u64(1))


@inline
def exchange(upper: Vector, lower: Vector, distance: int) -> tuple[Vector, Vector]:
    """In each run of 2 * `distance` bits, swap the high half in `upper` with the low half in `lower`."""
    difference = ((upper >> distance) ^ lower) & low_halves(distance)
    return upper ^ (difference << distance), lower ^ difference


@inline
def by_exchanges(rows: Rows) -> Rows:
    """Exchange the off-diagonal quarters of the matrix, then of its quarters, then of theirs."""
    r0, r4 = exchange(rows[0], rows[4], 4)
    r1, r5 = exchange(rows[1], rows[5], 4)
    r2, r6 = exchange(rows[2], rows[6], 4)
    r3, r7 = exchange(rows[3], rows[7], 4)

    r0, r2 = exchange(r0, r2, 2)
    r1, r3 = exchange(r1, r3, 2)
    r4, r6 = exchange(r4, r6, 2)
    r5, r7 = exchange(r5, r7, 2)

    return exchange(r0, r1, 1) + exchange(r2, r3, 1) + exchange(r4, r5, 1) + exchange(r6, r7, 1)


@inline
def select(kept: Rows, others: Rows, distance: int) -> Rows:
    """Of each run of 2 * `distance` bits, the low half from `kept` and the high half from `others`."""
    low = repeat(low_halves(distance), REGISTER)
    return (
        gate(0xE4, kept[0], others[0], low),
        gate(0xE4, kept[1], others[1], low),
        gate(0xE4, kept[2], others[2], low),
        gate(0xE4, kept[3], others[3], low),
        gate(0xE4, kept[4], others[4], low),
        gate(0xE4, kept[5], others[5], low),
        gate(0xE4, kept[6], others[6], low),
        gate(0xE4, kept[7], others[7], low),
    )


@inline
def skew(rotate: Any, rows: Rows) -> Rows:
    """Rotate row i by i bits."""
    return (
        rows[0],
        rotate(rows[1], 1),
        rotate(rows[2], 2),
        rotate(rows[3], 3),
        rotate(rows[4], 4),
        rotate(rows[5], 5),
        rotate(rows[6], 6),
        rotate(rows[7], 7),
    )


@inline
def by_rotations(rows: Rows) -> Rows:
    """Rotate row i by i, then column j by j, and then the rows back.

    Where a rotation and a selection are one instruction each, this takes 38 and the exchanges 48.
    """
    r0, r1, r2, r3, r4, r5, r6, r7 = skew(rotate_left, rows)
    rows = r0, r7, r6, r5, r4, r3, r2, r1
    rows = select(rows, rows[7:] + rows[:7], 1)
    rows = select(rows, rows[6:] + rows[:6], 2)
    rows = select(rows, rows[4:] + rows[:4], 4)
    return skew(rotate_right, rows)


transpose_bits = by_rotations if HAS_GATE else by_exchanges


@inline
def get_slice(slices: Pointer, index: int) -> Vector:
    return load(slices, index * REGISTER, REGISTER)


@inline
def set_slice(slices: Pointer, index: int, value: Vector) -> None:
    store(slices, index * REGISTER, value)


@inline
def read_rows(read: Any, origin: Any, first: int, gap: int) -> Rows:
    return (
        read(origin, first),
        read(origin, first + gap),
        read(origin, first + 2 * gap),
        read(origin, first + 3 * gap),
        read(origin, first + 4 * gap),
        read(origin, first + 5 * gap),
        read(origin, first + 6 * gap),
        read(origin, first + 7 * gap),
    )


@inline
def write_rows(write: Any, destination: Any, first: int, gap: int, rows: Rows) -> None:
    for index, row in enumerate(rows):
        write(destination, first + index * gap, row)


@splice
def to_slices(read_row: Any, origin: Any, slices: Pointer) -> None:
    """Slice the 64 vectors of blocks that `read_row(origin, row)` gives."""
    for group in range(8):
        write_rows(set_slice, slices, group, 8, gather_bytes(read_rows(read_row, origin, 8 * group, 1)))
    for first in range(0, 64, 8):
        write_rows(set_slice, slices, first, 1, transpose_bits(read_rows(get_slice, slices, first, 1)))


@splice
def from_slices(read_slice: Any, slices: Pointer, write_row: Any, destination: Any) -> None:
    """The way back, which uses the slices up. `read_slice` may exchange those of one byte."""
    for first in range(0, 64, 8):
        write_rows(set_slice, slices, first, 1, transpose_bits(read_rows(read_slice, slices, first, 1)))
    for group in range(8):
        write_rows(
            write_row, destination, 8 * group, 1, scatter_bytes(read_rows(get_slice, slices, group, 8))
        )
