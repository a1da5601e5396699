"""The kernel that every cipher and mode runs in: fill the table, then stride over the message.

A thread takes one vector of 16 bytes at a time, and the threads of a warp take neighbouring ones. The last
vector is processed whole, so the buffers must have room for it. What lies beyond the message means nothing.

Round keys and the IV are arguments, which the GPU keeps in constant memory. So a key needs no upload, and
nothing of one message is left for the next.
"""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba import types

from cipherbench.kernels.compiler import DIGEST
from cipherbench.kernels.cuda import device
from cipherbench.kernels.cuda.banks import BANKS, bank_offset, fill
from cipherbench.kernels.cuda.device import cuda
from cipherbench.kernels.cuda.library import Parts
from cipherbench.kernels.cuda.memory import VECTOR_SIZE, load_vector, store_vector, unpack
from cipherbench.kernels.words import Array, Block

_BYTES = types.CPointer(types.uint8)

# Each kernel is a copy of `_entry` with its own values for these: globals, unlike closures, can be cached.
_process: Any = None
_TABLE: Any = None
_SHARED_WORDS = _KEY_WORDS = 0

_kernels: dict[tuple[str, int], Any] = {}


def _entry(source: Array, target: Array, size: int, key_pairs: tuple[int, ...], iv: Block) -> None:
    shared = cuda.shared.array(_SHARED_WORDS, np.uint32)
    fill(shared, _TABLE, cuda.threadIdx.x, cuda.blockDim.x)
    cuda.syncthreads()
    copy = shared, bank_offset(cuda.threadIdx.x)

    # To be rid of this array the compiler unrolls the rounds, and then reads each key where it arrived.
    round_keys = cuda.local.array(_KEY_WORDS, np.uint32)
    unpack(round_keys, key_pairs)

    offset, stride = VECTOR_SIZE * cuda.grid(1), VECTOR_SIZE * cuda.gridsize(1)
    while offset < size:
        store_vector(target, offset, _process(load_vector(source, offset), offset, round_keys, iv, copy))
        offset += stride


def _probe(target: Array) -> None:
    if cuda.grid(1) == 0:
        target[0] += 1


def key_argument(round_keys: Array) -> tuple[int, ...]:
    """Two words to an integer, because `device.launcher` passes only 64-bit ones."""
    return tuple(round_keys.view(np.int64).tolist())


def iv_argument(iv: bytes) -> Block:
    return tuple(np.frombuffer(iv, ">u4").tolist())


def source_and_signature(parts: Parts, key_words: int, iv_words: int) -> tuple[Callable[..., None], Any]:
    names = {
        # A counter wraps on purpose, which NumPy would warn of in the simulator.
        "_process": np.errstate(over="ignore")(parts.process) if device.SIMULATED else parts.process,
        "_TABLE": parts.table,
        "_SHARED_WORDS": BANKS * len(parts.table),
        "_KEY_WORDS": key_words,
    }
    key_pairs, iv = types.Tuple([types.int64] * (key_words // 2)), types.Tuple([types.int64] * iv_words)
    return _named(_entry, f"{parts.name}_{key_words}", names), (_BYTES, _BYTES, types.int64, key_pairs, iv)


def kernel(parts: Parts, key_words: int, iv_words: int) -> Any:
    """`kernel(source, target, size, key_argument(...), iv_argument(...))`; `target` may be `source`."""
    name = parts.name, key_words
    if name not in _kernels:
        with device.current():
            _kernels[name] = device.compile_kernel(*source_and_signature(parts, key_words, iv_words))
    return _kernels[name]


@functools.cache
def probe_kernel() -> Any:
    """`kernel(target)` adds one to the first byte. It shows whether the card runs what the compiler makes."""
    return device.compile_kernel(_named(_probe, "probe", {}), (_BYTES,))


def _named(function: Callable[..., None], name: str, names: dict[str, Any]) -> Callable[..., None]:
    """A copy that is cached under a digest of all kernel sources, for the reason that `compiler` gives."""
    copy = FunctionType(function.__code__, function.__globals__ | names)
    copy.__qualname__ = f"cuda_{name}_{DIGEST}"
    return copy
