"""The field of GHASH (NIST SP 800-38D, 6.3), in plain integers, and the tables of a key for the GPU.

A block is read as one big-endian number. The field is then that of POLYVAL (RFC 8452, appendix A), in which a
product needs no reversal of bits: `multiply(a, b)` is a times b over x^128. The key is H times x, so that
multiplying a block by it is GHASH's own multiplication by H. The powers of that key are made the same way.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cipherbench.crypto.kernels import aes
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import (
    Array,
    Block,
    Word,
    join_words,
    split_word,
    u32,
    u64,
    wide_product,
)

POLYNOMIAL = u64(0xC2 << 56)
"""x^127 + x^126 + x^121: the terms of the field's polynomial that lie in the high half of a block."""

Half = Any
"""64 bits of a block."""
Product = Callable[[Half, Half], tuple[Half, Half]]
"""The carry-less product of two halves, as its low and its high half."""

PLACES = 5
"""An exponent has at most so many digits in base 256. It counts the blocks of a message and its `aad`."""
POWERS = 255 * PLACES + 1
BYTE_PRODUCTS = 16 * 256


@inline
def times_x(low: Half, high: Half) -> tuple[Half, Half]:
    """This also turns GHASH's key into POLYVAL's."""
    carry = high >> u64(63)
    return low << u64(1) ^ carry, (high << u64(1) | low >> u64(63)) ^ POLYNOMIAL * carry


@inline
def _every_fourth_bit(word: Word) -> Block:
    ones = u32(0x11111111)
    return (
        u32(word & ones),
        u32(word & ones << u32(1)),
        u32(word & ones << u32(2)),
        u32(word & ones << u32(3)),
    )


@inline
def _bits_in_class(a: Block, b: Block, first_bit: int) -> Half:
    """Every fourth bit of the XOR of four products."""
    bits = u64(0)
    for index in range(4):
        bits ^= wide_product(a[index], b[index])
    return bits & u64(0x1111111111111111) << u64(first_bit)


@inline
def _product_of_words(a: Word, b: Word) -> Half:
    """A carry-less product from ordinary ones.

    If two factors have only every fourth bit, then at most eight terms meet in a bit of their product. Their
    carries stay in the three bits above it, which are masked away. The method is that of BearSSL's GHASH.
    """
    parts, (b0, b1, b2, b3) = _every_fourth_bit(a), _every_fourth_bit(b)
    return (
        _bits_in_class(parts, (b0, b3, b2, b1), 0)
        | _bits_in_class(parts, (b1, b0, b3, b2), 1)
        | _bits_in_class(parts, (b2, b1, b0, b3), 2)
        | _bits_in_class(parts, (b3, b2, b1, b0), 3)
    )


@inline
def product_by_integers(a: Half, b: Half) -> tuple[Half, Half]:
    """A `Product` for hardware that has no instruction for it. Karatsuba's method saves one part in four."""
    (a_high, a_low), (b_high, b_low) = split_word(a), split_word(b)
    low, high = _product_of_words(a_low, b_low), _product_of_words(a_high, b_high)
    middle = _product_of_words(u32(a_low ^ a_high), u32(b_low ^ b_high)) ^ low ^ high
    return low ^ middle << u64(32), high ^ middle >> u64(32)


@inline
def _cancel(lowest: Half, second: Half, third: Half) -> tuple[Half, Half]:
    """Add the multiple of the polynomial that makes the lowest half zero, and return the two above it."""
    second ^= lowest << u64(63) ^ lowest << u64(62) ^ lowest << u64(57)
    return second, third ^ lowest ^ lowest >> u64(1) ^ lowest >> u64(2) ^ lowest >> u64(7)


@inline
def multiply(a: Block, b: Block, product: Product) -> Block:
    """Three products of halves by Karatsuba's method, and then Montgomery's reduction."""
    a_high, a_low = join_words(a[0], a[1]), join_words(a[2], a[3])
    b_high, b_low = join_words(b[0], b[1]), join_words(b[2], b[3])
    low, high = product(a_low, b_low), product(a_high, b_high)
    folded = product(a_low ^ a_high, b_low ^ b_high)
    second = low[1] ^ folded[0] ^ low[0] ^ high[0]
    third = high[0] ^ folded[1] ^ low[1] ^ high[1]
    second, third = _cancel(low[0], second, third)
    third, fourth = _cancel(second, third, high[1])
    return split_word(fourth) + split_word(third)


@inline
def power_index(place: int, digit: int) -> int:
    """Where a key's table has H to the power of `digit` times 256^`place`. Up to H^256, that is the power."""
    return 255 * place + digit


@inline
def byte_product_index(position: int, value: int) -> int:
    """Where a key's byte products have that of `value`, at `position` bytes from a block's low end.

    The eight positions of a half lie side by side, and so in different banks of a GPU's shared memory.
    """
    return (position // 8 * 256 + value) * 8 + position % 8


@inline
def _block_at(table: Array, index: int) -> Block:
    return table[4 * index], table[4 * index + 1], table[4 * index + 2], table[4 * index + 3]


@inline
def _put_block(table: Array, index: int, block: Block) -> None:
    table[4 * index], table[4 * index + 1], table[4 * index + 2], table[4 * index + 3] = block


@inline
def key_table(round_keys: Array, stride: int) -> Array:
    """The powers of H, followed by the byte products of H^`stride` unless `stride` is 0. Four words each."""
    table = np.zeros(4 * (POWERS + (BYTE_PRODUCTS if stride else 0)), np.uint32)
    h = aes.encrypt_block((u32(0), u32(0), u32(0), u32(0)), round_keys)
    low, high = times_x(join_words(h[2], h[3]), join_words(h[0], h[1]))
    power = base = split_word(high) + split_word(low)
    for index in range(1, POWERS):
        _put_block(table, index, power)
        if index % 255 == 1:  # This is digit 1 of a place.
            base = power
        power = multiply(power, base, product_by_integers)
    if stride:
        _fill_byte_products(table[4 * POWERS :], _block_at(table, stride))
    return table


@inline
def _fill_byte_products(products: Array, factor: Block) -> None:
    """Multiplication is linear, so the product of a byte is the XOR of those of its bits."""
    low, high = u64(1), u64(0)
    for position in range(16):
        for bit in range(8):
            of_the_bit = multiply(split_word(high) + split_word(low), factor, product_by_integers)
            for lower_bits in range(1 << bit):
                known = 4 * byte_product_index(position, lower_bits)
                new = 4 * byte_product_index(position, 1 << bit | lower_bits)
                for word in range(4):
                    products[new + word] = products[known + word] ^ of_the_bit[word]
            low, high = times_x(low, high)
