"""Memory accesses that Numba would not make by itself. Offsets count bytes.

A message is a pointer to bytes that start on a multiple of 16. A vector is 16 of them, as a tuple of four
words, and is read or written in one 128-bit access. The words are little-endian, except for `load_vector` and
`store_vector`.

The plain functions say what is meant, and are what the simulator runs. A compiled kernel gets the intrinsics.
"""

import threading
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from cipherbench.crypto.kernels.buffers import address
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.instructions import pick_bytes
from cipherbench.crypto.kernels.words import Array, Block, Word, i32, u32

VECTOR_SIZE = 16
LANES = 1 if numba.config.ENABLE_CUDASIM else 32
"""The threads of a warp. The simulator has no warps."""
ROW_SIZE = LANES * VECTOR_SIZE

_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(_WORD, 4)
_SHARED_POINTER = _WORD.as_pointer(addrspace=3)
_FOUR_WORDS = types.UniTuple(types.uint32, 4)
_simulated_atomics = threading.Lock()


@inline
def load_vector(message: Array, offset: int) -> Block:
    return swap_vector(load_words(message, offset))


@inline
def store_vector(message: Array, offset: int, vector: Block) -> None:
    store_words(message, offset, swap_vector(vector))


@inline
def room_at(offset: int, size: int) -> int:
    """The bytes from `offset` to the end, as far as a tile needs to know, so that 32 bits hold them."""
    return i32(min(size - offset, 1 << 30))


@inline
def load_row(message: Array, offset: int, row: int, room: int) -> Block:
    """A lane's vector in a row of its tile, or zeros beyond the message."""
    if row * ROW_SIZE < room:
        return load_words(message, offset + row * ROW_SIZE)
    return u32(0), u32(0), u32(0), u32(0)


@inline
def store_row(message: Array, offset: int, row: int, room: int, words: Block) -> None:
    if row * ROW_SIZE < room:
        store_words(message, offset + row * ROW_SIZE, words)


def word_at(words: Array, offset: Word) -> Word:
    """Indexing by bytes saves the instruction that would multiply an index by four."""
    return np.array(words.view(np.uint8)[offset : offset + 4]).view(np.uint32)[0]


def put_word(memory: Array, offset: int, word: Word) -> None:
    memory.view(np.uint8)[offset : offset + 4] = np.array([word], np.uint32).view(np.uint8)


def is_aligned(memory: Array, offset: int, size: int) -> bool:
    """Whether that byte's address is a multiple of `size`, which is a power of two."""
    return bool((memory.__array_interface__["data"][0] + int(offset)) % size == 0)


def add_atomically(memory: Array, offset: int, word: Word) -> None:
    """Add a word to the 64-bit number at `offset`, while other threads may be doing the same."""
    with _simulated_atomics:
        memory.view(np.uint8)[offset : offset + 8].view(np.uint64)[0] += word


def xor_atomically(memory: Array, offset: int, word: Word) -> None:
    """The same with XOR."""
    with _simulated_atomics:
        memory.view(np.uint8)[offset : offset + 8].view(np.uint64)[0] ^= word


def shared_address(shared: Array) -> Word:
    """Where a block's shared memory starts. Addresses there have 32 bits, where a pointer has 64."""
    return u32(0)


def shared_word(shared: Array, at: Word) -> Word:
    """The word at an address that was counted from `shared_address`.

    Given an array and an offset instead, the compiler for Blackwell cards adds the two for every lookup.
    """
    return shared[at // 4]


def shared_words(shared: Array, at: Word) -> Block:
    """The vector at such an address."""
    return load_words(shared, at)


def unpack(words: Array, pairs: tuple[int, ...]) -> None:
    """Fill an array of 32-bit words from a tuple of 64-bit ones, low half first."""
    words[:] = np.array(pairs, np.int64).view(np.uint32)


@inline
def swap_vector(words: Block) -> Block:
    a, b, c, d = words
    reverse = u32(0x0123)
    return (
        pick_bytes(a, a, reverse),
        pick_bytes(b, b, reverse),
        pick_bytes(c, c, reverse),
        pick_bytes(d, d, reverse),
    )


def load_words(memory: Array, offset: int) -> Block:
    return tuple(np.array(memory.view(np.uint8)[offset : offset + VECTOR_SIZE]).view(np.uint32))


def store_words(memory: Array, offset: int, words: Block) -> None:
    memory.view(np.uint8)[offset : offset + VECTOR_SIZE] = np.array(words, np.uint32).view(np.uint8)


@intrinsic
def _emit_word_at(_: Any, words: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, words, args[0], args[1], _WORD), align=4)

    return types.uint32(words, types.intp), build


@intrinsic
def _emit_put_word(_: Any, memory: Any, offset: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, memory, args[0], args[1], _WORD), align=4)

    return types.void(memory, types.intp, types.uint32), build


@intrinsic
def _emit_is_aligned(_: Any, memory: Any, offset: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low_bits = builder.ptrtoint(address(context, builder, memory, args[0], args[1], _WORD), _WORD)
        return builder.icmp_unsigned("==", builder.and_(low_bits, builder.sub(args[2], _WORD(1))), _WORD(0))

    return types.boolean(memory, types.intp, types.uint32), build


def _atomic(operation: str) -> Any:
    @intrinsic
    def emit(_: Any, memory: Any, offset: Any, word: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            pointer = address(context, builder, memory, args[0], args[1], args[2].type)
            builder.atomic_rmw(operation, pointer, args[2], "monotonic")

        return types.void(memory, types.intp, types.uint64), build

    return emit


_emit_add, _emit_xor = _atomic("add"), _atomic("xor")


@intrinsic
def _emit_shared_address(_: Any, shared: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.make_array(shared)(context, builder, args[0]).data
        return builder.ptrtoint(builder.addrspacecast(pointer, _SHARED_POINTER), _WORD)

    return types.uint32(shared), build


@intrinsic
def _emit_shared_word(_: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], _SHARED_POINTER), align=4)

    return types.uint32(types.uint32), build


@intrinsic
def _emit_shared_words(_: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _loaded_words(context, builder, builder.inttoptr(args[0], _VECTOR.as_pointer(addrspace=3)))

    return _FOUR_WORDS(types.uint32), build


def _loaded_words(context: Any, builder: Any, pointer: Any) -> Any:
    vector = builder.load(pointer, align=VECTOR_SIZE)
    words = [builder.extract_element(vector, _WORD(index)) for index in range(4)]
    return context.make_tuple(builder, _FOUR_WORDS, words)


@intrinsic
def _emit_unpack(_: Any, words: Any, pairs: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for index in range(2 * len(pairs)):
            pair = builder.extract_value(args[1], index // 2)
            half = builder.trunc(builder.lshr(pair, pair.type(32 * (index % 2))), _WORD)
            builder.store(half, address(context, builder, words, args[0], pair.type(4 * index), _WORD))

    return types.void(words, pairs), build


@intrinsic
def _emit_load(_: Any, message: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _loaded_words(context, builder, address(context, builder, message, args[0], args[1], _VECTOR))

    return _FOUR_WORDS(message, types.intp), build


@intrinsic
def _emit_store(_: Any, message: Any, offset: Any, words: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _VECTOR(ir.Undefined)
        for index in range(4):
            vector = builder.insert_element(vector, builder.extract_value(args[2], index), _WORD(index))
        builder.store(
            vector, address(context, builder, message, args[0], args[1], _VECTOR), align=VECTOR_SIZE
        )

    return types.void(message, types.intp, _FOUR_WORDS), build


overload(word_at, strict=False)(lambda a, b: lambda a, b: _emit_word_at(a, b))
overload(put_word, strict=False)(lambda a, b, c: lambda a, b, c: _emit_put_word(a, b, c))
overload(is_aligned, strict=False)(lambda a, b, c: lambda a, b, c: _emit_is_aligned(a, b, c))
overload(add_atomically, strict=False)(lambda a, b, c: lambda a, b, c: _emit_add(a, b, c))
overload(xor_atomically, strict=False)(lambda a, b, c: lambda a, b, c: _emit_xor(a, b, c))
overload(shared_words, strict=False)(lambda a, b: lambda a, b: _emit_shared_words(b))
overload(shared_address, strict=False)(lambda a: lambda a: _emit_shared_address(a))
overload(shared_word, strict=False)(lambda a, b: lambda a, b: _emit_shared_word(b))
overload(unpack, strict=False)(lambda a, b: lambda a, b: _emit_unpack(a, b))
overload(load_words, strict=False)(lambda a, b: lambda a, b: _emit_load(a, b))
overload(store_words, strict=False)(lambda a, b, c: lambda a, b, c: _emit_store(a, b, c))
