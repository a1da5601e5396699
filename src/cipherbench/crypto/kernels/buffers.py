"""Reading and writing a message's bytes on the CPU, at any alignment."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Block


def address(context: Any, builder: Any, buffer_type: Any, buffer: Any, offset: Any, pointee: Any) -> Any:
    """For intrinsics: a pointer to `pointee`, `offset` bytes into a buffer, or from a pointer or address."""
    if isinstance(buffer_type, types.Integer):
        buffer_type, buffer = (
            types.CPointer(types.uint8),
            builder.inttoptr(buffer, ir.IntType(8).as_pointer()),
        )
    is_pointer = isinstance(buffer_type, types.CPointer)
    data = buffer if is_pointer else context.make_array(buffer_type)(context, builder, buffer).data
    first_byte = builder.bitcast(data, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(first_byte, [offset], inbounds=True), pointee.as_pointer())


@intrinsic
def load_word(_: Any, buffer: Any, offset: Any) -> Any:
    """The big-endian word at `offset`. Every processor that Numba runs on is little-endian."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address(context, builder, buffer, args[0], args[1], ir.IntType(32))
        return builder.bswap(builder.load(pointer, align=1))

    return types.uint32(buffer, types.intp), build


@intrinsic
def store_word(_: Any, buffer: Any, offset: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, buffer, args[0], args[1], ir.IntType(32))
        builder.store(builder.bswap(args[2]), pointer, align=1)

    return types.void(buffer, types.intp, types.uint32), build


@intrinsic
def in_one_register(_: Any, tables: Any) -> Any:
    """The same array, at an address that LLVM cannot know. It gives each row of a constant a register."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(tables)(context, builder, args[0])
        kind = array.data.type
        array.data = builder.asm(ir.FunctionType(kind, [kind]), "", "=r,0", [array.data], side_effect=False)
        if context.enable_nrt:
            context.nrt.incref(builder, tables, args[0])
        return array._getvalue()

    return tables(tables), build


@inline
def load_64(buffer: bytes | memoryview, offset: int) -> Block:
    return load_word(buffer, offset), load_word(buffer, offset + 4)


@inline
def load_128(buffer: bytes | memoryview, offset: int) -> Block:
    return load_64(buffer, offset) + load_64(buffer, offset + 8)


LOAD_BLOCK = {8: load_64, 16: load_128}


@inline
def store_block(buffer: memoryview, offset: int, block: Block) -> None:
    for index, word in enumerate(block):
        store_word(buffer, offset + 4 * index, word)
