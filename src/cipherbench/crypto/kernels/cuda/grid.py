"""The kernel that every cipher and mode runs in: fill the table, then work through the message.

Each block of threads takes one span of the message, and its warps stride over that.
A warp takes one tile at a time. A tile is one row or several, and a row is a vector of 16 bytes for each
lane, so a warp always reads and writes 512 bytes in one piece. The last vector is processed whole, so the
buffers must have room for it. Bytes beyond the message mean nothing.

Round keys and the IV are arguments, which the GPU keeps in constant memory, so they need no upload. Arguments
are limited to 4 KiB, so a table that depends on the key comes by a pointer, which other ciphers ignore.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba import config, cuda, types

from cipherbench.crypto.kernels import compiler, sources
from cipherbench.crypto.kernels.cuda import banks
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import LANES, ROW_SIZE, VECTOR_SIZE, unpack
from cipherbench.crypto.kernels.words import Array, Block, u32, u64

_LEAST_THREADS = 384
"""For each multiprocessor: three warps for each of its schedulers."""

_WORD = np.dtype(np.uint32)
BYTES = types.CPointer(types.uint8)
WORDS = types.CPointer(types.uint32)

Source = tuple[Callable[..., None], tuple[Any, ...]]
"""A kernel's function and the types of its arguments."""

# Each kernel is a copy of `_entry` with its own values for these: globals, unlike closures, can be cached.
_process: Any = None
_fill_table: Any = None
_HAS_TABLE = False
_KEY_WORDS = _OWN_WORDS = _ROWS = 0


def _entry(
    source: Array, target: Array, size: int, key_table: Array, key_pairs: tuple[int, ...], iv: Block
) -> None:
    shared = cuda.shared.array(0, _WORD)  # A length of zero means the one that the launch gives.
    number = cuda.threadIdx.x
    if _HAS_TABLE:
        _fill_table(shared, key_table, number, cuda.blockDim.x)
        cuda.syncthreads()
    own = cuda.local.array(_OWN_WORDS, np.uint32)
    own[0] = 0
    thread = number, shared, own

    # To be rid of this array the compiler unrolls the rounds, and then reads each key where it arrived.
    round_keys = cuda.local.array(_KEY_WORDS, np.uint32)
    unpack(round_keys, key_pairs)

    tile_size = _ROWS * ROW_SIZE
    tiles = u32(u64(size + tile_size - 1) // u64(tile_size))
    span = tile_size * np.int64(u32(tiles + u32(cuda.gridDim.x - 1)) // u32(cuda.gridDim.x))
    end = min(size, span * (cuda.blockIdx.x + 1))

    # The lanes of a warp stay together through a tile of several rows, even if some have nothing to store.
    lane = np.int64(u32(number) % u32(LANES)) if _ROWS > 1 else 0
    start = span * cuda.blockIdx.x + _ROWS * VECTOR_SIZE * (number - lane)
    while start < end:
        _process((source, target, size), start + VECTOR_SIZE * lane, round_keys, iv, thread)
        start += _ROWS * VECTOR_SIZE * cuda.blockDim.x


def key_argument(round_keys: Array) -> tuple[int, ...]:
    """Two words to an integer, because a launch passes only 64-bit ones."""
    return tuple(round_keys.view(np.int64).tolist())


def iv_argument(iv: bytes) -> Block:
    return tuple(np.frombuffer(iv, ">u4").tolist())


def source_and_signature(parts: Parts, key_words: int, iv_words: int) -> Source:
    key_pairs, iv = integers(key_words // 2), integers(iv_words)
    signature = BYTES, BYTES, types.int64, WORDS, key_pairs, iv
    return named(_entry, parts.name_for(key_words), names_for(parts, key_words), parts.module), signature


def integers(count: int) -> Any:
    return types.Tuple([types.int64] * count)


def names_for(parts: Parts, key_words: int) -> dict[str, Any]:
    """The globals that make a copy of an entry function into the kernel of these parts."""
    return {
        "_process": wrapping(parts.process),
        "_fill_table": banks.filling(parts.table, parts.copies),
        "_HAS_TABLE": parts.table.entries > 0,
        "_KEY_WORDS": key_words,
        "_OWN_WORDS": parts.own_words,
        "_ROWS": parts.rows,
    }


def wrapping(function: Callable[..., Any]) -> Callable[..., Any]:
    """Words wrap on purpose, which NumPy would warn of in the simulator."""
    return np.errstate(over="ignore")(function) if config.ENABLE_CUDASIM else function


def options(threads: int) -> dict[str, Any]:
    """Without link-time optimisation, a card runs the very code that can be inspected without one."""
    # Small blocks would otherwise be given so many registers that too few warps were left to hide a delay.
    bounds = (threads, _LEAST_THREADS // threads) if 2 * threads <= _LEAST_THREADS else threads
    return {"launch_bounds": bounds, "lto": False, "debug": False, "opt": True}


def named(
    function: Callable[..., None], name: str, names: dict[str, Any], *modules: str
) -> Callable[..., None]:
    """A copy that is cached under a digest of its sources, for the reason that `compiler` gives."""
    copy = FunctionType(function.__code__, function.__globals__ | names)
    copy.__qualname__ = f"cuda_{name}_{compiler.digest(sources.with_imports(__name__, *modules))}"
    return copy
