"""32-bit words, and the blocks made of them.

A block is a tuple of big-endian words: two for a 64-bit cipher, four for a 128-bit one. Numba widens all
integer arithmetic to 64 bits, so each result is cast back with `u32`.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from cipherbench.crypto.kernels.compiler import inline

u32: Any = np.uint32
u64: Any = np.uint64
i32: Any = np.int32
i64: Any = np.int64

Word = Any
Block = Any
Array = Any


@inline
def rotate_left(word: Word, bits: int) -> Word:
    count = u32(bits & 31)
    return u32(u32(word << count) | u32(word >> u32((u32(32) - count) & u32(31))))


@inline
def rotate_right(word: Word, bits: int) -> Word:
    count = u32(bits & 31)
    return u32(u32(word >> count) | u32(word << u32((u32(32) - count) & u32(31))))


@inline
def byte(word: Word, index: int) -> Word:
    """Byte `index` of a word, counting from the most significant."""
    return u32(word >> u32(24 - 8 * index) & u32(0xFF))


@inline
def swap_bytes(word: Word) -> Word:
    """For the ciphers whose words are little-endian. It cancels against the swap in a load or a store."""
    return u32(rotate_left(word, 8) & u32(0x00FF00FF) | rotate_right(word, 8) & u32(0xFF00FF00))


@inline
def xor_blocks(a: Block, b: Block) -> Block:
    if len(a) == 2:
        return u32(a[0] ^ b[0]), u32(a[1] ^ b[1])
    return u32(a[0] ^ b[0]), u32(a[1] ^ b[1]), u32(a[2] ^ b[2]), u32(a[3] ^ b[3])


@inline
def join_words(high: Word, low: Word) -> Any:
    return u64(high) << u64(32) | u64(low)


@inline
def split_word(both: Any) -> tuple[Word, Word]:
    """The high and the low word of 64 bits."""
    return u32(both >> u64(32)), u32(both)


def wide_product(a: Word, b: Word) -> Any:
    """All 64 bits of the product of two words. For a GPU, `cuda/instructions.py` has this and the next."""
    return u64(a) * u64(b)


def add_wide_product(total: Any, a: Word, b: Word) -> Any:
    return u64(total) + u64(a) * u64(b)


overload(wide_product, target="cpu", strict=False)(lambda a, b: wide_product)
overload(add_wide_product, target="cpu", strict=False)(lambda total, a, b: add_wide_product)


@inline
def advance_counter(counter: Block, blocks: int) -> Block:
    """Add to a block as one big-endian number, which wraps."""
    low = u64(join_words(counter[-2], counter[-1]) + u64(blocks))
    if len(counter) == 2:
        return split_word(low)
    high = u64(join_words(counter[0], counter[1]) + u64(low < u64(blocks)))
    return split_word(high) + split_word(low)
