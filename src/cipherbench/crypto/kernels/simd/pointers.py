"""Byte pointers into messages and onto the stack, and the last bytes of a message, for the vector kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cipherbench.crypto.kernels.buffers import address
from cipherbench.crypto.kernels.compiler import inline, target
from cipherbench.crypto.kernels.simd.vectors import Vector, VectorType, call, llvm_vector, load
from cipherbench.crypto.kernels.words import Array

CACHE_LINE = 64

Pointer = Any
_POINTER = types.CPointer(types.uint8)
_HAS_MASKS = "avx512bw" in target()[2]
_ONES_THEN_ZEROS = np.repeat(np.array([0xFF, 0], np.uint8), CACHE_LINE)


@intrinsic
def pointer_to(_: Any, buffer: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return address(context, builder, buffer, args[0], args[1], ir.IntType(8))

    return _POINTER(buffer, types.intp), build


@intrinsic
def address_in(_: Any, buffer: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, buffer, args[0], cgutils.intp_t(0), ir.IntType(8))
        return builder.ptrtoint(start, cgutils.intp_t)

    return types.intp(buffer), build


@intrinsic
def array_at(_: Any, start: Any, count: Any, dtype: Any) -> Any:
    """An array over memory that something else keeps alive."""
    kind = dtype.dtype[::1]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), context.get_data_type(dtype.dtype)
        data, size = (
            address(context, builder, start, args[0], args[1].type(0), item),
            context.get_abi_sizeof(item),
        )
        context.populate_array(
            array, data=data, shape=[args[1]], strides=[args[1].type(size)], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(start, types.intp, dtype), build


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any) -> Any:
    """`size` bytes on the stack, aligned to a cache line, that last until the calling function returns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            pointer = builder.alloca(ir.ArrayType(ir.IntType(8), size.literal_value))
        pointer.align = CACHE_LINE
        return builder.bitcast(pointer, ir.IntType(8).as_pointer())

    return _POINTER(size), build


@intrinsic
def copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], args[2], 1)

    return types.void(_POINTER, _POINTER, types.intp), build


@intrinsic
def prefetch(_: Any, pointer: Any, offset: Any) -> Any:
    """Start to bring a line into the cache. It is only a hint, so the address need not be valid."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [args[0].type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = word(0), word(3), word(1)
        builder.call(function, [builder.gep(args[0], [args[1]]), for_reading, keep_close, is_data])

    return types.void(_POINTER, types.intp), build


@intrinsic
def keep_order(_: Any) -> Any:
    """The compiler may move no load or store past this. It is not an instruction."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.fence("seq_cst", "singlethread")

    return types.void(), build


@inline
def aligned_words(count: int) -> Array:
    """Zeros for round keys, placed so that no load of a register spans two cache lines."""
    room = np.zeros(count + CACHE_LINE // 4, np.uint32)
    start = -np.int64(room.ctypes.data) % CACHE_LINE // 4
    return room[start : start + count]


@inline
def first_bytes(count: int) -> Vector:
    """A cache line with ones in its first `count` bytes. Here and below, `count` may be too large."""
    return load(pointer_to(_ONES_THEN_ZEROS, 0), CACHE_LINE - min(count, CACHE_LINE), CACHE_LINE)


def _mask(builder: Any, count: Any, size: int) -> Any:
    short = builder.icmp_signed("<", count, count.type(size))
    bits = builder.not_(builder.select(short, builder.shl(count.type(-1), count), count.type(0)))
    return builder.bitcast(builder.trunc(bits, ir.IntType(size)), ir.VectorType(ir.IntType(1), size))


@intrinsic(prefer_literal=True)
def load_first(_: Any, pointer: Any, count: Any, size: Any) -> Any:
    """A vector, of a cache line at most, with only `count` bytes read. The others are zeros."""
    width = size.literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = llvm_vector(width, 1)
        origin, zeros = builder.bitcast(args[0], kind.as_pointer()), ir.Constant(kind, None)
        if _HAS_MASKS:
            operands = origin, ir.IntType(32)(1), _mask(builder, args[1], width), zeros
            loaded = call(builder, f"llvm.masked.load.v{width}i8.p0", *operands, result=kind)
        else:
            spare, short = cgutils.alloca_once(builder, kind), builder.icmp_signed("<", args[1], args[2])
            with builder.if_then(short, likely=False):
                builder.store(zeros, spare)
                cgutils.raw_memcpy(builder, spare, origin, args[1], 1)
            loaded = builder.load(builder.select(short, spare, origin), align=1)
        return builder.bitcast(loaded, llvm_vector(width))

    return VectorType(width)(pointer, types.intp, size), build


@intrinsic
def store_first(_: Any, pointer: Any, count: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = llvm_vector(vector.size, 1)
        destination, value = builder.bitcast(args[0], kind.as_pointer()), builder.bitcast(args[2], kind)
        if _HAS_MASKS:
            operands = value, destination, ir.IntType(32)(1), _mask(builder, args[1], vector.size)
            call(builder, f"llvm.masked.store.v{vector.size}i8.p0", *operands, result=ir.VoidType())
            return
        spare = cgutils.alloca_once(builder, kind)
        short = builder.icmp_signed("<", args[1], args[1].type(vector.size))
        builder.store(value, builder.select(short, spare, destination), align=1)
        with builder.if_then(short, likely=False):
            cgutils.raw_memcpy(builder, destination, spare, args[1], 1)

    return types.void(pointer, types.intp, vector), build
