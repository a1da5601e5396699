"""Turning 64 vectors of 64-bit blocks into 64 bit slices, and back.

Each lane of the 64 vectors is a 64 by 64 matrix of bits, to be transposed. Exchanging the off-diagonal
quarters of the matrix, then of its quarters, and so on, does that in six steps, which may come in any order.
Eight rows in registers suffice for three steps, so there are two passes: a coarse one over rows eight apart,
and a fine one over neighbouring rows.
"""

from typing import Any

from cipherbench.kernels.compiler import inline
from cipherbench.kernels.simd.vectors import Vector
from cipherbench.kernels.words import u64

COARSE, FINE = 8, 1


@inline
def exchange(upper: Vector, lower: Vector, distance: int) -> tuple[Vector, Vector]:
    """In each run of 2 * `distance` bits, swap the high half in `upper` with the low half in `lower`."""
    low_halves = ~u64(0) // ((u64(1) << u64(distance)) + u64(1))
    difference = ((upper >> distance) ^ lower) & low_halves
    return upper ^ (difference << distance), lower ^ difference


@inline
def three_steps(read: Any, origin: Any, write: Any, destination: Any, first: int, gap: int) -> None:
    """Transpose eight rows, `gap` apart, from `read(origin, row)` to `write(destination, row, vector)`."""
    r0, r4 = exchange(read(origin, first), read(origin, first + 4 * gap), 4 * gap)
    r1, r5 = exchange(read(origin, first + gap), read(origin, first + 5 * gap), 4 * gap)
    r2, r6 = exchange(read(origin, first + 2 * gap), read(origin, first + 6 * gap), 4 * gap)
    r3, r7 = exchange(read(origin, first + 3 * gap), read(origin, first + 7 * gap), 4 * gap)

    r0, r2 = exchange(r0, r2, 2 * gap)
    r1, r3 = exchange(r1, r3, 2 * gap)
    r4, r6 = exchange(r4, r6, 2 * gap)
    r5, r7 = exchange(r5, r7, 2 * gap)

    rows = exchange(r0, r1, gap) + exchange(r2, r3, gap) + exchange(r4, r5, gap) + exchange(r6, r7, gap)
    for index, row in enumerate(rows):
        write(destination, first + index * gap, row)
