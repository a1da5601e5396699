"""Two GPU instructions that work on the bytes of a word, and that the compiler does not find by itself.

The plain functions say what is meant, and the simulator runs them. A compiled kernel gets the instruction.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from cipherbench.kernels.words import Word, u32

OLDEST_GPU = (6, 1)
"""The compute capability that brought `dp4a`."""

Instruction = Callable[[Word, Word, Word], Word]


def _ptx(name: str) -> Callable[[Instruction], Instruction]:
    """Compile a function of three words as the PTX instruction `name`."""
    word = ir.IntType(32)

    @intrinsic
    def emit(_: Any, a: Any, b: Any, c: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(word, [word] * 3)
            return builder.asm(kind, f"{name} $0, $1, $2, $3;", "=r,r,r,r", args, side_effect=False)

        return types.uint32(types.uint32, types.uint32, types.uint32), build

    def register(meaning: Instruction) -> Instruction:
        overload(meaning, strict=False)(lambda a, b, c: lambda a, b, c: emit(a, b, c))
        return meaning

    return register


@_ptx("dp4a.u32.u32")
def dot_bytes(a: Word, b: Word, start: Word) -> Word:
    """`start` plus the dot product of the four bytes of `a` and the four bytes of `b`."""
    x, y, total = int(a), int(b), int(start)
    for shift in (0, 8, 16, 24):
        total += (x >> shift & 0xFF) * (y >> shift & 0xFF)
    return u32(total)


@_ptx("prmt.b32")
def pick_bytes(low: Word, high: Word, selector: Word) -> Word:
    """The bytes that the hex digits of `selector` name: 0 is the least significant of `low`, 4 of `high`."""
    result = 0
    for place in range(4):
        digit = int(selector) >> 4 * place & 7
        result |= (int(low if digit < 4 else high) >> 8 * (digit % 4) & 0xFF) << 8 * place
    return u32(result)
