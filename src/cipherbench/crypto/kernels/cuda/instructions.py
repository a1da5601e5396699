"""GPU instructions that the compiler does not find by itself.

The plain functions say what is meant, and the simulator runs them. A compiled kernel gets the instruction.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from cipherbench.crypto.kernels.compiler import Function
from cipherbench.crypto.kernels.words import (
    Word,
    add_wide_product,
    join_words,
    split_word,
    u32,
    u64,
    wide_product,
)

OLDEST_GPU = (6, 1)
"""The compute capability that brought `dp4a`."""


_REGISTERS = {"r": types.uint32, "n": types.uint32, "l": types.uint64}


def _ptx(text: str, operands: str = "rrr", results: str = "r") -> Callable[[Function], Function]:
    """Compile a function as an instruction. An operand has 32 bits (r) or 64 (l), or is a constant (n).

    Several results are of one width, and come as a tuple.
    """
    register_type, count = _REGISTERS[results[0]], len(results)
    result_type = register_type if count == 1 else types.UniTuple(register_type, count)
    constraints = ",".join([*(f"={each}" for each in results), *operands])

    @intrinsic
    def emit(_: Any, words: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.cast(builder, builder.extract_value(args[0], index), kind, _REGISTERS[operand])
                for index, (kind, operand) in enumerate(zip(words, operands, strict=True))
            ]
            one = context.get_value_type(register_type)
            returned = one if count == 1 else ir.LiteralStructType([one] * count)
            kind = ir.FunctionType(returned, [each.type for each in values])
            call = builder.asm(kind, text, constraints, values, side_effect=False)
            call.attributes.add("readnone")  # So that the compiler may take it out of a loop.
            call.attributes.add("nounwind")
            if count == 1:
                return call
            return context.make_tuple(builder, result_type, cgutils.unpack_tuple(builder, call, count))

        return result_type(words), build

    def register(meaning: Function) -> Function:
        overload(meaning, strict=False)(lambda *words: lambda *words: emit(words))
        return meaning

    return register


@_ptx("dp4a.u32.u32 $0, $1, $2, $3;")
def dot_bytes(a: Word, b: Word, start: Word) -> Word:
    """`start` plus the dot product of the four bytes of `a` and the four bytes of `b`."""
    x, y, total = int(a), int(b), int(start)
    for shift in (0, 8, 16, 24):
        total += (x >> shift & 0xFF) * (y >> shift & 0xFF)
    return u32(total)


@_ptx("prmt.b32 $0, $1, $2, $3;")
def pick_bytes(low: Word, high: Word, selector: Word) -> Word:
    """The bytes that the hex digits of `selector` name: 0 is the least significant of `low`, 4 of `high`."""
    result = 0
    for place in range(4):
        digit = int(selector) >> 4 * place & 7
        result |= (int(low if digit < 4 else high) >> 8 * (digit % 4) & 0xFF) << 8 * place
    return u32(result)


@_ptx("lop3.b32 $0, $2, $3, $4, $1;", "nrrr")
def gate(function: int, a: Word, b: Word, c: Word) -> Word:
    """Any function of three bits, on all 32: each bit of the result is bit 4a + 2b + c of `function`."""
    x, y, z, result = int(a), int(b), int(c), 0
    for case in range(8):
        if function >> case & 1:
            result |= (x if case & 4 else ~x) & (y if case & 2 else ~y) & (z if case & 1 else ~z)
    return u32(result & 0xFFFFFFFF)


@_ptx("mad.lo.u32 $0, $1, $2, $3;")
def multiply_add(a: Word, b: Word, c: Word) -> Word:
    return u32((int(a) * int(b) + int(c)) & 0xFFFFFFFF)


@_ptx("shf.l.wrap.b32 $0, $1, $2, $3;")
def funnel_left(low: Word, high: Word, bits: Word) -> Word:
    """The upper word of the two, shifted as one by `bits` modulo 32. Of a word and itself, its rotation."""
    return u32((int(high) << 32 | int(low)) << int(bits) % 32 >> 32 & 0xFFFFFFFF)


@_ptx("shf.r.wrap.b32 $0, $1, $2, $3;")
def funnel_right(low: Word, high: Word, bits: Word) -> Word:
    """The lower word of the two, shifted the other way."""
    return u32((int(high) << 32 | int(low)) >> int(bits) % 32 & 0xFFFFFFFF)


# Left to itself, the compiler widens a factor outside a loop, and then multiplies its zero half too.
_ptx("mul.wide.u32 $0, $1, $2;", "rr", "l")(wide_product)


@_ptx("mad.lo.cc.u32 $1, $2, $3, $5;\n\tmadc.hi.u32 $0, $2, $3, $4;", "rrrr", "rr")
def _add_product_to_words(a: Word, b: Word, high: Word, low: Word) -> tuple[Word, Word]:
    """These two become one instruction. A chain of `mad.wide` would be taken apart into products and sums."""
    return split_word(add_wide_product(join_words(high, low), a, b))


def _add_wide_product_on_a_gpu(total: Any, a: Word, b: Word) -> Any:
    high, low = split_word(total)
    high, low = _add_product_to_words(a, b, high, low)
    return join_words(high, low)


overload(add_wide_product, strict=False)(lambda total, a, b: _add_wide_product_on_a_gpu)


def _carryless(a: Any, b: Any) -> int:
    product = 0
    for bit in range(64):
        if int(b) >> bit & 1:
            product ^= int(a) << bit
    return product


@_ptx("clmad.lo.u64 $0, $1, $2, 0;", "ll", "l")
def carryless_low(a: Any, b: Any) -> Any:
    """The low 64 bits of a product over GF(2). Only CUDA 13.3 or later can assemble this."""
    return u64(_carryless(a, b) % 2**64)


@_ptx("clmad.hi.u64 $0, $1, $2, 0;", "ll", "l")
def carryless_high(a: Any, b: Any) -> Any:
    return u64(_carryless(a, b) >> 64)
