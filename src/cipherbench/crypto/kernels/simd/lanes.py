"""Moving data between lanes, for ciphers that keep each word or byte of the state in its own vector."""

from collections.abc import Callable, Sequence
from typing import Any

from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.simd.vectors import Vector, VectorType, llvm_vector, shuffle, split

Rows = Any
"""Eight vectors."""

PIECE = 64
"""The bytes that a message gives at a time, where several share the lanes."""
GROUP = 4
"""Words in 128 bits. Every processor moves words cheaply within such a group, and dearly between two."""


def picker(lane_size: int, order: Callable[[int], Sequence[int]]) -> Any:
    """An intrinsic `(first, second)` that takes the lanes `order(lanes in each)` from the two, end to end."""

    @intrinsic
    def pick(_: Any, first: Any, second: Any) -> Any:
        lanes = order(first.size // lane_size)
        result = VectorType(lane_size * len(lanes), first.lane_size)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            a, b = (builder.bitcast(vector, llvm_vector(first.size, lane_size)) for vector in args)
            return builder.bitcast(shuffle(builder, a, lanes, b), context.get_value_type(result))

        return result(first, first), build

    return pick


def _interleaver(*pattern: int) -> Any:
    """In every group, these of the lanes that the two vectors have there."""
    size = len(pattern)
    return picker(
        16 // size,
        lambda count: [
            group + lane % size + count * (lane // size)
            for group in range(0, count, size)
            for lane in pattern
        ],
    )


_low_bytes = _interleaver(*(lane + side for lane in range(8) for side in (0, 16)))
_high_bytes = _interleaver(*(lane + side for lane in range(8, 16) for side in (0, 16)))
_low_words, _high_words = _interleaver(0, 4, 1, 5), _interleaver(2, 6, 3, 7)
_low_pairs, _high_pairs = _interleaver(0, 1, 4, 5), _interleaver(2, 3, 6, 7)
swap_halves = _interleaver(1, 0)
_alternate = picker(
    4,
    lambda count: [
        side + group + word
        for group in range(0, count, GROUP)
        for side in (0, count)
        for word in range(GROUP)
    ],
)


joined = picker(8, lambda count: range(2 * count))


@inline
def transpose(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Transpose the 4 by 4 words that the vectors have in each group."""
    low_ab, high_ab, low_cd, high_cd = (
        _low_words(a, b),
        _high_words(a, b),
        _low_words(c, d),
        _high_words(c, d),
    )
    return (
        _low_pairs(low_ab, low_cd),
        _high_pairs(low_ab, low_cd),
        _low_pairs(high_ab, high_cd),
        _high_pairs(high_ab, high_cd),
    )


@inline
def interleave_groups(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """The first group of each vector, then the second of each, and so on."""
    ac, bd = _alternate(a, c), _alternate(b, d)
    return _alternate(ac, bd)


@inline
def transposed(a: Vector, b: Vector, c: Vector, d: Vector) -> Any:
    """From four pieces, one of their first 16 bytes, one of their second, and so on. And the way back."""
    return split(interleave_groups(a, b, c, d), PIECE)


@inline
def riffle(rows: Rows) -> Rows:
    """Write a byte's row and its place among 16 as one number of seven bits: this rotates it left."""
    return (
        _low_bytes(rows[0], rows[4]),
        _high_bytes(rows[0], rows[4]),
        _low_bytes(rows[1], rows[5]),
        _high_bytes(rows[1], rows[5]),
        _low_bytes(rows[2], rows[6]),
        _high_bytes(rows[2], rows[6]),
        _low_bytes(rows[3], rows[7]),
        _high_bytes(rows[3], rows[7]),
    )


@inline
def gather_bytes(blocks: Rows) -> Rows:
    """From 64-bit blocks, a vector of their first bytes, one of their second, and so on."""
    return riffle(riffle(riffle(riffle(blocks))))


@inline
def scatter_bytes(rows: Rows) -> Rows:
    """Undoes `gather_bytes`, as seven riffles change nothing."""
    return riffle(riffle(riffle(rows)))
