"""Poly1305: RFC 8439, 2.5. It is a polynomial in r, modulo 2^130 - 5.

A number is two 64-bit words and a few bits above them, not fully reduced. Horner's rule is kept half a step
behind: a block multiplies the total by r and is then added, and the tag takes the last multiplication.

Long runs go by steps of `STEP` bytes, between `enter` and `leave`. With AVX-512 IFMA, a step has a block in
each of eight lanes, as three limbs of 44 bits, and multiplies by r^8. Elsewhere it uses the integer units,
which ChaCha20 leaves idle.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.poly1305 import CLAMP
from cipherbench.crypto.kernels.simd.instructions import HAS_IFMA, add_high_product, add_low_product
from cipherbench.crypto.kernels.simd.lanes import picker
from cipherbench.crypto.kernels.simd.pointers import Pointer, first_bytes, load_first, pointer_to
from cipherbench.crypto.kernels.simd.vectors import (
    REGISTER,
    Vector,
    block_numbers,
    lane,
    load,
    repeat,
    sum_of_lanes,
)
from cipherbench.crypto.kernels.words import u64

STEP = 2 * REGISTER
LIMB, TOP_LIMB = (1 << 44) - 1, (1 << 42) - 1
TECHNIQUE = "Poly1305 by IFMA in 8 lanes" if HAS_IFMA else "Poly1305 in integer registers"

Number = Any
"""64-bit words, least significant first."""
Limbs = Any


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    """The sum of two numbers, in as many words as the first has."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(64 * len(a))
        return _words(context, builder, a, builder.add(*(_joined(builder, each, wide) for each in args)))

    return a(a, b), build


@intrinsic
def product(_: Any, a: Any, b: Any) -> Any:
    """Of two words, as two words."""
    result = types.UniTuple(types.uint64, 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _words(
            context, builder, result, builder.mul(*(builder.zext(x, ir.IntType(128)) for x in args))
        )

    return result(types.uint64, types.uint64), build


def _joined(builder: Any, words: Any, wide: Any) -> Any:
    total = wide(0)
    for index in range(words.type.count):
        word = builder.zext(builder.extract_value(words, index), wide)
        total = builder.or_(total, builder.shl(word, wide(64 * index)))
    return total


def _words(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    shifted = (builder.lshr(value, value.type(64 * index)) for index in range(len(kind)))
    return context.make_tuple(builder, kind, [builder.trunc(each, ir.IntType(64)) for each in shifted])


@inline
def folded(h: Number) -> Number:
    """2^130 is 5."""
    return add((h[0], h[1], h[2] & u64(3)), ((h[2] >> u64(2)) * u64(5),))


@inline
def times_r(h: Number, r: Number) -> Number:
    """Clamping makes r's high word a multiple of 4, so its part beyond 2^128 comes back as 5/4 of it."""
    wrapped = r[1] + (r[1] >> u64(2))
    low = add(product(h[0], r[0]), product(h[1], wrapped))
    high = add(add(product(h[0], r[1]), product(h[1], r[0])), (h[2] * wrapped, h[2] * r[0]))
    return folded((low[0],) + add(high, low[1:]))  # noqa: RUF005


@inline
def add_block(h: Number, r: Number, block: Vector) -> Number:
    return add(times_r(h, r), (lane(block, 0), lane(block, 1), u64(1)))


@inline
def absorb(h: Number, r: Number, data: Pointer, size: int) -> Number:
    """The bytes are padded with zeros to whole blocks, as the AEAD construction asks."""
    for offset in range(0, size - 15, 16):
        h = add_block(h, r, load(data, offset, 16))
    if size & 15:
        h = add_block(h, r, load_first(pointer_to(data, size & -16), size & 15, 16))
    return h


@inline
def clamped(key: Pointer) -> Number:
    block = load(key, 0, 16)
    return lane(block, 0) & CLAMP[0], lane(block, 1) & CLAMP[1]


@inline
def tag(h: Number, r: Number, key: Pointer) -> Vector:
    h, s = times_r(h, r), load(key, 16, 16)
    past_prime = add(h, (u64(5),))[2] >> u64(2)
    return repeat(add(add(h[:2], (u64(5) * past_prime,)), (lane(s, 0), lane(s, 1))), 16)


_low_words = picker(8, lambda count: range(0, 2 * count, 2))
_high_words = picker(8, lambda count: range(1, 2 * count, 2))


@inline
def limbs(low: Vector, high: Vector, top: Vector) -> Limbs:
    return low & LIMB, (low >> 44 | high << 20) & LIMB, high >> 24 | top << 40


@inline
def spread(h: Number) -> Limbs:
    return limbs(repeat(h[0], REGISTER), repeat(h[1], REGISTER), repeat(h[2], REGISTER))


@inline
def column(start: Vector, h: Limbs, factors: Limbs) -> tuple[Vector, Vector]:
    low, high = start, repeat(u64(0), REGISTER)
    for limb in range(3):
        low, high = (
            add_low_product(low, h[limb], factors[limb]),
            add_high_product(high, h[limb], factors[limb]),
        )
    return low, high


@inline
def multiply_add(h: Limbs, r: Limbs, m: Limbs) -> Limbs:
    """2^132 is 20. Each limb carries once, all at the same time, which may leave it a bit too long."""
    r0, r1, r2 = r
    low0, high0 = column(m[0], h, (r0, r2 * 20, r1 * 20))
    low1, high1 = column(m[1], h, (r1, r0, r2 * 20))
    low2, high2 = column(m[2], h, (r2, r1, r0))
    five = repeat(u64(5), REGISTER)
    t0, t1, t2 = add_low_product(low0, high2 << 10, five), low1 + (high0 << 8), low2 + (high1 << 8)
    return add_low_product(t0 & LIMB, t2 >> 42, five), (t1 & LIMB) + (t0 >> 44), (t2 & TOP_LIMB) + (t1 >> 44)


@inline
def _times(a: Limbs, b: Limbs) -> Limbs:
    zeros = repeat(u64(0), REGISTER)
    return multiply_add(a, b, (zeros, zeros, zeros))


@inline
def _or_one(power: Limbs, bit: int) -> Limbs:
    """The power in the lanes whose number has this bit clear, and 1 in the others."""
    is_set = block_numbers(8, REGISTER) >> bit & 1
    kept = is_set - 1
    return power[0] & kept | is_set, power[1] & kept, power[2] & kept


@inline
def enter_lanes(h: Number, r: Number) -> Any:
    """The total so far goes in the last lane, as if it were the block before.

    The factors are r^8, for each step, and r^7 down to 1, which bring the lanes together at the end.
    """
    first = spread((r[0], r[1], u64(0)))
    second = _times(first, first)
    fourth = _times(second, second)
    falling = _times(_times(_or_one(first, 0), _or_one(second, 1)), _or_one(fourth, 2))
    last_lane = ~first_bytes(REGISTER - 8)
    h0, h1, h2 = spread(h)
    return (h0 & last_lane, h1 & last_lane, h2 & last_lane), (_times(fourth, fourth), falling)


@inline
def step_in_lanes(h: Limbs, factors: Any, data: Pointer) -> Limbs:
    a, b = load(data, 0, REGISTER), load(data, REGISTER, REGISTER)
    return multiply_add(h, factors[0], limbs(_low_words(a, b), _high_words(a, b), repeat(u64(1), REGISTER)))


@inline
def leave_lanes(lanes: Limbs, factors: Any) -> Number:
    limb0, limb1, limb2 = _times(lanes, factors[1])
    h0, h1, h2 = sum_of_lanes(limb0), sum_of_lanes(limb1), sum_of_lanes(limb2)
    return folded(add((h0, h2 << u64(24), h2 >> u64(40)), (h1 << u64(44), h1 >> u64(20))))


@inline
def enter_words(h: Number, r: Number) -> Any:
    return h, r


@inline
def step_in_words(h: Number, r: Number, data: Pointer) -> Number:
    for offset in range(0, STEP, 16):
        h = add_block(h, r, load(data, offset, 16))
    return h


@inline
def leave_words(h: Number, r: Number) -> Number:
    return h


enter, step, leave = (
    (enter_lanes, step_in_lanes, leave_lanes) if HAS_IFMA else (enter_words, step_in_words, leave_words)
)

WORTH_ENTERING = 2 * STEP
"""With fewer bytes, making the power of r and leaving the lanes would cost more than the lanes save."""


@inline
def absorb_any(h: Number, r: Number, data: Pointer, size: int) -> Number:
    """`absorb`, by steps if there is enough for that.

    The whole blocks that fill no step go first, so that they are absorbed while the powers of r are made.
    """
    done = 0
    if size >= WORTH_ENTERING:
        done, odd_blocks = size & -16, size % STEP & -16
        total, factor = enter(absorb(h, r, data, odd_blocks), r)
        for offset in range(odd_blocks, done, STEP):
            total = step(total, factor, pointer_to(data, offset))
        h = leave(total, factor)
    return absorb(h, r, pointer_to(data, done), size - done)
