"""What the lanes of a warp do together. Every lane must make each of these calls, at the same point.

The plain functions are what the simulator runs, whose warp is one thread. A compiled kernel gets the
instruction.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

_WORD, _BIT = ir.IntType(32), ir.IntType(1)
_ALL_LANES = _WORD(-1)


def wait_for_warp() -> None:
    """After this, every lane sees what the others have stored."""


def any_in_warp(condition: bool) -> bool:
    """Whether it holds in some lane. As the condition of a loop, this keeps the warp together."""
    return condition


def from_other_lane(words: tuple[Any, ...], distance: int) -> tuple[Any, ...]:
    """The 32-bit words of the lane whose number is this one's XOR `distance`."""
    return words


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(builder.module.declare_intrinsic(f"llvm.nvvm.{name}", (), kind), arguments)


@intrinsic
def _emit_wait(_: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _call(builder, "bar.warp.sync", ir.VoidType(), _ALL_LANES)

    return types.void(), build


@intrinsic
def _emit_any(_: Any, condition: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode_any, result = _WORD(1), ir.LiteralStructType([_WORD, _BIT])
        return builder.extract_value(_call(builder, "vote.sync", result, _ALL_LANES, mode_any, args[0]), 1)

    return types.boolean(types.boolean), build


@intrinsic
def _emit_from_other_lane(_: Any, words: Any, distance: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode_xor, last_lane, result = _WORD(3), _WORD(31), ir.LiteralStructType([_WORD, _BIT])
        received = []
        for index in range(len(words)):
            word = builder.extract_value(args[0], index)
            pair = _call(builder, "shfl.sync.i32", result, _ALL_LANES, mode_xor, word, args[1], last_lane)
            received.append(builder.extract_value(pair, 0))
        return context.make_tuple(builder, words, received)

    return words(words, types.uint32), build


overload(wait_for_warp, strict=False)(lambda: lambda: _emit_wait())
overload(any_in_warp, strict=False)(lambda a: lambda a: _emit_any(a))
overload(from_other_lane, strict=False)(lambda a, b: lambda a, b: _emit_from_other_lane(a, b))
