"""GPU instructions that the compiler does not find by itself.

The plain functions say what is meant, and the simulator runs them. A compiled kernel gets the instruction.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from cipherbench.crypto.kernels.compiler import Function
from cipherbench.crypto.kernels.words import Word, u32

OLDEST_GPU = (6, 1)
"""The compute capability that brought `dp4a`."""


def _ptx(text: str, operands: str = "rrr") -> Callable[[Function], Function]:
    """Compile a function of words as an instruction. An operand is a register (r) or a constant (n)."""
    word = ir.IntType(32)

    @intrinsic
    def emit(_: Any, words: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.cast(builder, builder.extract_value(args[0], index), kind, types.uint32)
                for index, kind in enumerate(words)
            ]
            kind = ir.FunctionType(word, [word] * len(operands))
            call = builder.asm(kind, text, ",".join(["=r", *operands]), values, side_effect=False)
            call.attributes.add("readnone")  # So that the compiler may take it out of a loop.
            call.attributes.add("nounwind")
            return call

        return types.uint32(words), build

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


def wait_for_warp() -> None:
    """After this, every lane sees what the others have stored. The simulator's warp is one thread."""


@intrinsic
def _emit_wait_for_warp(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(32)])
        builder.call(
            builder.module.declare_intrinsic("llvm.nvvm.bar.warp.sync", (), kind), [ir.IntType(32)(-1)]
        )

    return types.void(), build


overload(wait_for_warp, strict=False)(lambda: lambda: _emit_wait_for_warp())
