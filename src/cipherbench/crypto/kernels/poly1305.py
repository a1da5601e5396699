"""Poly1305 (RFC 8439, 2.5) for hardware that multiplies 32-bit words: numbers modulo 2^130 - 5.

A number is five limbs of 26 bits, least significant first. It is not fully reduced, and its second limb may
be a little over 2^26. Five products of such limbs add up within 64 bits, and what they carry fits in 32.
"""

from typing import Any

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Block, Word, add_wide_product, join_words, split_word, u32, u64

CLAMP = u64(0x0FFFFFFC0FFFFFFF), u64(0x0FFFFFFC0FFFFFFC)
"""The bits that r keeps, in its low and its high half."""
LIMB = u32((1 << 26) - 1)

Number = Any
ZERO = u32(0), u32(0), u32(0), u32(0), u32(0)


@inline
def _limbs(low: Any, high: Any, bit_128: int) -> Number:
    return (
        u32(u32(low) & LIMB),
        u32(u32(low >> u64(26)) & LIMB),
        u32(u32(low >> u64(52) | high << u64(12)) & LIMB),
        u32(u32(high >> u64(14)) & LIMB),
        u32(u32(high >> u64(40)) | u32(bit_128 << 24)),
    )


@inline
def number_of_block(words: Block) -> Number:
    """A block of four little-endian words, with the one bit above it."""
    return _limbs(join_words(words[1], words[0]), join_words(words[3], words[2]), 1)


@inline
def clamped(words: Block) -> Number:
    """r, from the first half of the one-time key."""
    return _limbs(join_words(words[1], words[0]) & CLAMP[0], join_words(words[3], words[2]) & CLAMP[1], 0)


@inline
def add(a: Number, b: Number) -> Number:
    """Without carrying. The sum of 32 numbers fits its words, but only `carried` can take it."""
    return u32(a[0] + b[0]), u32(a[1] + b[1]), u32(a[2] + b[2]), u32(a[3] + b[3]), u32(a[4] + b[4])


@inline
def _column(start: Word, a: Number, factors: Number) -> tuple[Word, Word]:
    """One limb of a product, and what it carries to the next."""
    total = u64(start)
    for limb in range(5):
        total = add_wide_product(total, a[limb], factors[limb])
    return u32(u32(total) & LIMB), u32(total >> u64(26))


@inline
def multiply_add(a: Number, b: Number, addend: Number) -> Number:
    """`a` times `b`, plus `addend`. What passes 2^130 comes back five times as large."""
    b0, b1, b2, b3, b4 = b
    five = u32(5)
    wrapped1, wrapped2, wrapped3, wrapped4 = u32(five * b1), u32(five * b2), u32(five * b3), u32(five * b4)
    h0, carry = _column(addend[0], a, (b0, wrapped4, wrapped3, wrapped2, wrapped1))
    h1, carry = _column(u32(addend[1] + carry), a, (b1, b0, wrapped4, wrapped3, wrapped2))
    h2, carry = _column(u32(addend[2] + carry), a, (b2, b1, b0, wrapped4, wrapped3))
    h3, carry = _column(u32(addend[3] + carry), a, (b3, b2, b1, b0, wrapped4))
    h4, carry = _column(u32(addend[4] + carry), a, (b4, b3, b2, b1, b0))
    h0 = u32(h0 + five * carry)  # No term of the last column was wrapped, so its carry is below 2^29.
    return u32(h0 & LIMB), u32(h1 + (h0 >> u32(26))), h2, h3, h4


@inline
def multiply(a: Number, b: Number) -> Number:
    return multiply_add(a, b, ZERO)


@inline
def carried(sums: tuple[Any, ...]) -> Number:
    """The number whose limbs are these 64-bit sums, each below 2^60."""
    t0, t1, t2, t3, t4 = sums
    t1 += t0 >> u64(26)
    t2 += t1 >> u64(26)
    t3 += t2 >> u64(26)
    t4 += t3 >> u64(26)
    t0 = (t0 & u64(LIMB)) + u64(5) * (t4 >> u64(26))
    h1 = u32(t1 & u64(LIMB)) + u32(t0 >> u64(26))
    return u32(t0 & u64(LIMB)), u32(h1), u32(t2 & u64(LIMB)), u32(t3 & u64(LIMB)), u32(t4 & u64(LIMB))


@inline
def tag(h: Number, s: Block) -> Block:
    """`h`, fully reduced, plus `s`, modulo 2^128. `h` is a product, and so is below twice the prime."""
    past_prime = u32(5)
    for limb in h:
        past_prime = u32(u32(limb + past_prime) >> u32(26))

    # Taking 2^130 - 5 away is adding 5, since the bits from 2^128 up are dropped.
    first = u64(s[0]) + u64(5) * u64(past_prime) + u64(h[0]) + (u64(h[1]) << u64(26))
    second = u64(s[1]) + u64(split_word(first)[0]) + (u64(h[2]) << u64(20))
    third = u64(s[2]) + u64(split_word(second)[0]) + (u64(h[3]) << u64(14))
    fourth = u64(s[3]) + u64(split_word(third)[0]) + (u64(h[4]) << u64(8))
    return u32(first), u32(second), u32(third), u32(fourth)
