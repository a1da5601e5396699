"""Moving 32-bit words between lanes, for ciphers that keep each word of the state in its own vector."""

from collections.abc import Callable, Sequence
from typing import Any

from numba.extending import intrinsic

from cipherbench.kernels.compiler import inline
from cipherbench.kernels.simd.vectors import Vector, VectorType, shuffle

GROUP = 4
"""Words in 128 bits. Every processor moves words cheaply within such a group, and dearly between two."""


def picker(order: Callable[[int], Sequence[int]]) -> Any:
    """An intrinsic `(first, second)` that takes the words `order(words in each)` from the two, end to end."""

    @intrinsic
    def pick(_: Any, first: Any, second: Any) -> Any:
        words = order(first.size // 4)
        return (
            VectorType(4 * len(words), 4)(first, first),
            lambda context, builder, signature, args: shuffle(builder, args[0], words, args[1]),
        )

    return pick


def _interleaver(*pattern: int) -> Any:
    """In every group, these of the eight words that the two vectors have there."""
    return picker(
        lambda count: [
            group + word % GROUP + count * (word // GROUP)
            for group in range(0, count, GROUP)
            for word in pattern
        ]
    )


_low_words, _high_words = _interleaver(0, 4, 1, 5), _interleaver(2, 6, 3, 7)
_low_pairs, _high_pairs = _interleaver(0, 1, 4, 5), _interleaver(2, 3, 6, 7)
join = picker(lambda count: range(2 * count))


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
