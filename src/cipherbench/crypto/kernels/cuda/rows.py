"""The kernel for many messages: a row for each, and an IV for each row.

A thread takes one vector of one row. Rows have any length and lie at any address, so it moves single bytes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, cuda, types

from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import grid, modes
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher, own_copy
from cipherbench.crypto.kernels.cuda.library import Parts, gpu_cipher
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE, swap_vector, unpack
from cipherbench.crypto.kernels.words import Array, Block, u32, u64, xor_blocks

_WORD = np.dtype(np.uint32)
_BYTES, _WORDS = types.CPointer(types.uint8), types.CPointer(types.uint32)
_THREADS = 256

# Each kernel is a copy of `_entry` with its own values for these, as in `grid`.
_piece: Any = None
_table_entry: Any = None
_TABLE_WORDS = _COPIES = _KEY_WORDS = _IV_SIZE = 0


def _entry(
    source: Array, target: Array, ivs: Array, shape: tuple[int, ...], key_table: Array, key_pairs: Any
) -> None:
    """A source row is read up to `readable`, and taken to go on in bytes of `padding`."""
    rows, stride, readable, width, padding = shape
    shared, number = cuda.shared.array(0, _WORD), cuda.threadIdx.x
    if _TABLE_WORDS:
        index = number
        while index < _TABLE_WORDS:
            shared[u32(index)] = _table_entry(key_table, u32(index) // u32(_COPIES))
            index += cuda.blockDim.x
        cuda.syncthreads()
    copy, round_keys = own_copy(shared, number, _COPIES), cuda.local.array(_KEY_WORDS, np.uint32)
    unpack(round_keys, key_pairs)

    vectors, place = (width + VECTOR_SIZE - 1) >> 4, cuda.grid(1)
    while place < rows * vectors:
        row: Any = np.int64(u64(place) // u64(vectors))
        offset = VECTOR_SIZE * (place - row * vectors)
        vector = _gather(source, row * stride + offset, readable - offset, padding)
        result = _piece(vector, offset, round_keys, _gather(ivs, row * _IV_SIZE, _IV_SIZE, 0), copy)
        for word in range(4):
            _scatter(target, row * width + offset + 4 * word, width - offset - 4 * word, result[0])
            result = result[1:] + result[:1]
        place += cuda.gridsize(1)


@inline
def _gather(memory: Array, start: int, count: int, padding: int) -> Block:
    """Four big-endian words, of which only the first `count` bytes are read."""
    return (
        _word(memory, start, count, padding),
        _word(memory, start + 4, count - 4, padding),
        _word(memory, start + 8, count - 8, padding),
        _word(memory, start + 12, count - 12, padding),
    )


@inline
def _word(memory: Array, start: int, count: int, padding: int) -> int:
    word = u32(0)
    for at in range(4):
        word = u32(u32(word << u32(8)) | (u32(memory[start + at]) if at < count else u32(padding)))
    return word


@inline
def _scatter(memory: Array, start: int, count: int, word: int) -> None:
    for at in range(4):
        if at < count:
            memory[start + at] = u32(word >> u32(24 - 8 * at)) & u32(0xFF)


def _block_mode(cipher: GpuCipher, mode: str, size: int) -> modes.PieceFunction:
    """Each row has its own counter, which may carry anywhere."""
    block = (
        modes.ctr(cipher.transform, size, carries=True)
        if mode == "ctr"
        else modes.ecb(cipher.transform, size)
    )
    if size == VECTOR_SIZE:
        return block
    pair = modes.in_turn(block)

    @inline
    def piece(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return pair(vector, offset, round_keys, iv[:2], copy)

    return piece


def _stream(keystream: modes.Keystream) -> modes.PieceFunction:
    """Four threads each compute a block, and use a quarter of it."""

    @inline
    def piece(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        a, b, c, d = keystream(offset >> 6, round_keys, iv)
        words = (d if offset & 16 else c) if offset & 32 else (b if offset & 16 else a)
        return xor_blocks(vector, swap_vector(words))

    return piece


def parts(family: str, mode: str, decrypt: bool, shared_bytes: int) -> Parts:
    module, cipher = gpu_cipher(family, decrypt)
    if mode in modes.BLOCK_MODES:
        piece: Any = _block_mode(cipher, mode, scalar.algorithm(family).BLOCK_SIZE)
    else:
        piece = _stream(cipher.transform)
    copies = cipher.table.copies(shared_bytes)
    name = f"rows_{family}_{mode}_{cipher.transform.__name__}_one_vector_{copies}"
    return Parts(name, module, piece, _THREADS, table=cipher.table, copies=copies)


def source_and_signature(parts: Parts, key_words: int, iv_words: int) -> tuple[Callable[..., None], Any]:
    names = {
        "_piece": np.errstate(over="ignore")(parts.process) if config.ENABLE_CUDASIM else parts.process,
        "_table_entry": parts.table.entry,
        "_TABLE_WORDS": parts.table.entries * parts.copies,
        "_COPIES": parts.copies,
        "_KEY_WORDS": key_words,
        "_IV_SIZE": 4 * iv_words,
    }
    shape, key_pairs = (types.Tuple([types.int64] * count) for count in (5, key_words // 2))
    signature = _BYTES, _BYTES, _BYTES, shape, _WORDS, key_pairs
    return grid.named(_entry, f"{parts.name}_{key_words}", names, __name__, parts.module), signature
