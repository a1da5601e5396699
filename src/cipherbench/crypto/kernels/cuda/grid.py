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
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import LANES, ROW_SIZE, VECTOR_SIZE, unpack
from cipherbench.crypto.kernels.words import Array, Block, u32, u64

_LEAST_THREADS = 384
"""For each multiprocessor: three warps for each of its schedulers."""

_WORD = np.dtype(np.uint32)
_BYTES = types.CPointer(types.uint8)
_WORDS = types.CPointer(types.uint32)

# Each kernel is a copy of `_entry` with its own values for these: globals, unlike closures, can be cached.
_process: Any = None
_table_entry: Any = None
_TABLE_WORDS = _COPIES = _KEY_WORDS = _OWN_WORDS = _ROWS = 0


def _entry(
    source: Array, target: Array, size: int, key_table: Array, key_pairs: tuple[int, ...], iv: Block
) -> None:
    shared = cuda.shared.array(0, _WORD)  # A length of zero means the one that the launch gives.
    number = cuda.threadIdx.x
    if _TABLE_WORDS:
        index = number
        while index < _TABLE_WORDS:
            shared[u32(index)] = _table_entry(key_table, u32(index) // u32(_COPIES))
            index += cuda.blockDim.x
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


def _probe(target: Array) -> None:
    if cuda.grid(1) == 0:
        target[0] += 1


def key_argument(round_keys: Array) -> tuple[int, ...]:
    """Two words to an integer, because a launch passes only 64-bit ones."""
    return tuple(round_keys.view(np.int64).tolist())


def iv_argument(iv: bytes) -> Block:
    return tuple(np.frombuffer(iv, ">u4").tolist())


def source_and_signature(parts: Parts, key_words: int, iv_words: int) -> tuple[Callable[..., None], Any]:
    names = {
        # A counter wraps on purpose, which NumPy would warn of in the simulator.
        "_process": np.errstate(over="ignore")(parts.process) if config.ENABLE_CUDASIM else parts.process,
        "_table_entry": parts.table.entry,
        "_TABLE_WORDS": parts.table.entries * parts.copies,
        "_COPIES": parts.copies,
        "_KEY_WORDS": key_words,
        "_OWN_WORDS": parts.own_words,
        "_ROWS": parts.rows,
    }
    key_pairs, iv = types.Tuple([types.int64] * (key_words // 2)), types.Tuple([types.int64] * iv_words)
    signature = _BYTES, _BYTES, types.int64, _WORDS, key_pairs, iv
    return named(_entry, f"{parts.name}_{key_words}", names, parts.module), signature


def probe() -> tuple[Callable[..., None], Any]:
    """It adds one to the first byte of `target`, to show whether the card runs what the compiler makes."""
    return named(_probe, "probe", {}), (_BYTES,)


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
