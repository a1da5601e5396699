"""The loops of `modes.py`, compiled together with a user's Numba block function. They release the GIL.

Nothing here is cached on disk, where a function that was edited since could be mistaken for its old self.
"""

import functools
import struct
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from cipherbench.measure.own.modes import BlockFunction, Blocks, Loop, loop

_READABLE = types.MemoryView(types.uint8, 1, "C", readonly=True)
_WRITABLE = types.MemoryView(types.uint8, 1, "C", readonly=False)


class CompiledLoop:
    """The loop of one mode, which is compiled for each type of round keys that it is given."""

    def __init__(
        self, mode: str, decrypt: bool, function: BlockFunction, size: int, words: str | None
    ) -> None:
        transform = _on_words(function, words) if words else _on_bytes(function, size)
        self._dispatcher = numba.njit(loop(mode, decrypt, transform, _blocks(size)), nogil=True)
        self.for_type = functools.cache(self._compile)

    def __call__(self, keys: Any) -> Loop:
        if isinstance(keys, list):
            raise ValueError("For Numba functions, expand_key must return an array or a tuple; got a list.")
        # The entry point skips Numba's dispatch on types, which would cost more than a short message does.
        return self.for_type(numba.typeof(keys)).entry_point

    def _compile(self, keys_type: Any) -> Any:
        arguments = keys_type, _READABLE, _WRITABLE, _WRITABLE
        self._dispatcher.compile(types.void(*arguments))
        return self._dispatcher.overloads[arguments]


def _block_type(size: int) -> Any:
    """An integer as wide as a block. Numba can only pass it around, so the arithmetic is written in LLVM."""
    return types.Integer(f"uint{8 * size}")


def _swapped(builder: Any, value: Any) -> Any:
    """Convert to or from big-endian. Every processor that Numba runs on is little-endian."""
    return builder.bswap(value) if value.type.width > 8 else value


@functools.cache
def _blocks(size: int) -> Blocks:
    block = _block_type(size)

    def pointer(context: Any, builder: Any, buffer: Any, args: Any) -> Any:
        start = context.make_array(buffer)(context, builder, args[0]).data
        return builder.bitcast(builder.gep(start, [args[1]]), ir.IntType(8 * size).as_pointer())

    @intrinsic
    def load(_: Any, buffer: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _swapped(builder, builder.load(pointer(context, builder, buffer, args), align=1))

        return block(buffer, types.intp), build

    @intrinsic
    def store(_: Any, buffer: Any, offset: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            builder.store(_swapped(builder, args[2]), pointer(context, builder, buffer, args), align=1)

        return types.void(buffer, types.intp, block), build

    @intrinsic
    def xor(_: Any, first: Any, second: Any) -> Any:
        return block(block, block), lambda context, builder, signature, args: builder.xor(*args)

    @intrinsic
    def increment(_: Any, value: Any) -> Any:
        return block(block), lambda context, builder, signature, args: builder.add(args[0], args[0].type(1))

    return Blocks(size, load, store, xor, increment)


def _on_bytes(function: BlockFunction, size: int) -> BlockFunction:
    """Adapt a function that takes its block as an array of bytes."""
    load, store = _blocks(size).load, _blocks(size).store

    @numba.njit
    def transform(block: Any, keys: Any) -> Any:
        array = np.empty(size, np.uint8)
        store(array, 0, block)
        result = function(array, keys)
        if len(result) != size:
            raise ValueError("A block function must return as many bytes as it is given.")
        for at in range(size):
            array[at] = result[at]
        return load(array, 0)

    return transform


def _on_words(function: BlockFunction, words: str) -> BlockFunction:
    """Adapt a function that takes its block as a tuple of words, in the `struct` format `words`."""
    size = struct.calcsize(words)
    bits = 8 * struct.calcsize(words[0] + words[-1])
    shifts = range(8 * size - bits, -1, -bits)
    block = _block_type(size)
    wide, narrow = ir.IntType(8 * size), ir.IntType(bits)
    # Shorter words are signed, so that they mix with Python's constants, and masks work as they do in Python.
    given = types.UniTuple(types.uint64 if bits == 64 else types.int64, len(shifts))

    def ordered(builder: Any, word: Any) -> Any:
        return _swapped(builder, word) if words[0] == "<" else word

    @intrinsic
    def unpack(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            parts = (builder.trunc(builder.lshr(args[0], wide(shift)), narrow) for shift in shifts)
            return context.make_tuple(
                builder, given, [builder.zext(ordered(builder, part), ir.IntType(64)) for part in parts]
            )

        return given(block), build

    @intrinsic
    def pack(_: Any, result: Any) -> Any:
        kinds = list(result) if isinstance(result, types.BaseTuple) else []
        if len(kinds) != len(shifts) or not all(isinstance(kind, types.Integer) for kind in kinds):
            raise TypingError(
                f"A block function must return a tuple of {len(shifts)} integers; got {result}."
            )

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            packed = wide(0)
            for index, (kind, shift) in enumerate(zip(kinds, shifts, strict=True)):
                word = context.cast(builder, builder.extract_value(args[0], index), kind, types.uint64)
                word = builder.zext(ordered(builder, builder.trunc(word, narrow)), wide)
                packed = builder.or_(packed, builder.shl(word, wide(shift)))
            return packed

        return block(result), build

    @numba.njit(inline="always")
    def transform(value: Any, keys: Any) -> Any:
        return pack(function(unpack(value), keys))

    return transform
