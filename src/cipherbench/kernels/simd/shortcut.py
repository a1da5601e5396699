"""A whole call to `Cipher.encrypt(..., out=)`, checks included, as compiled code.

In Python the checks take as long as AES does on 20 KiB. This takes the caller's own objects, and does only a
call that is plainly in order. It explains nothing: any other call is left to the way that does.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from cipherbench.kernels.chacha20 import BLOCK_SIZE, load_little
from cipherbench.kernels.compiler import READABLE, ROUND_KEYS, WITH_PYTHON, compile_function, inline
from cipherbench.kernels.simd.jobs import run_kernel, seal_at
from cipherbench.kernels.simd.pointers import address_in, array_at, copy, pointer_to, scratch

SETTINGS = np.dtype(
    [
        (name, np.int64)
        for name in ("kernel", "undo", "iv_size", "shortest", "longest", "unit", "growth", "counter_size")
    ]
)
"""Two addresses, and `jobs.Lengths`. Only an authenticated cipher has `undo`, which encrypts."""

# Python's `Py_buffer`, which is part of its stable interface.
VIEW = np.dtype(
    {
        "names": ["start", "owner", "size", "dimensions", "format"],
        "formats": [np.int64, np.int64, np.int64, np.int32, np.int64],
        "offsets": [0, 8, 16, 36, 40],
        "itemsize": 80,
    }
)
VIEW_SIZE, VIEWS_SIZE = VIEW.itemsize, 4 * VIEW.itemsize
CONTIGUOUS, WRITABLE_WITH_FORMAT = 0x38, 0x05
UNSIGNED_BYTE = ord("B")

_get_view = types.ExternalFunction(
    "PyObject_GetBuffer", types.intc(types.intp, types.CPointer(types.uint8), types.intc)
)
_release_view = types.ExternalFunction("PyBuffer_Release", types.void(types.CPointer(types.uint8)))
_forget_error = types.ExternalFunction("PyErr_Clear", types.void())
_let_threads_run = types.ExternalFunction("PyEval_SaveThread", types.intp())
_take_lock_back = types.ExternalFunction("PyEval_RestoreThread", types.void(types.intp))


@intrinsic
def identity(_: Any, value: Any) -> Any:
    kind = types.intp
    return kind(value), lambda context, builder, _, args: builder.ptrtoint(
        args[0], context.get_value_type(kind)
    )


@inline
def apart(start: int, size: int, target: Any) -> bool:
    return start + size <= target.start or target.start + target.size <= start


@inline
def in_order(settings: Any, source: Any, iv: Any, aad: Any, out: Any) -> bool:
    if not (settings.shortest <= source.size <= settings.longest and iv.size == settings.iv_size):
        return False
    if settings.counter_size and source.size > BLOCK_SIZE * ((1 << 32) - load_little(iv.start, 0)):
        return False
    if out.dimensions != 1 or not out.format or pointer_to(out.format, 0)[0] != UNSIGNED_BYTE:
        return False
    return (
        source.size & (settings.unit - 1) == 0
        and out.size == source.size + settings.growth
        and (source.start == out.start or apart(source.start, source.size, out))
        and apart(aad.start, aad.size, out)
    )


def _take(
    packed: bytes, round_keys: Any, none: Any, data: Any, given_iv: Any, given_aad: Any, result: Any
) -> bool:
    settings = array_at(packed, 1, SETTINGS)[0]
    room, state = scratch(VIEWS_SIZE), scratch(32)
    views = array_at(room, 4, VIEW)
    taken = (identity(given_iv) == identity(none)) == (settings.iv_size == 0)
    taken &= settings.undo != 0 or identity(given_aad) == identity(none)
    for index, each in enumerate((identity(data), identity(given_iv), identity(given_aad), identity(result))):
        views[index].start = views[index].owner = views[index].size = 0
        if each == identity(none):
            taken &= 0 < index < 3
        elif _get_view(
            each, pointer_to(room, index * VIEW_SIZE), CONTIGUOUS | WRITABLE_WITH_FORMAT * (index == 3)
        ):
            _forget_error()
            taken, views[index].owner = False, 0

    source, iv, aad, out = views[0], views[1], views[2], views[3]
    taken = taken and in_order(settings, source, iv, aad, out)
    if taken:
        copy(state, pointer_to(iv.start, 0), iv.size)
        thread = _let_threads_run()
        if not settings.undo:
            run_kernel(settings.kernel, round_keys, source.start, out.start, source.size, state)
        else:
            spans = (source.start, source.size), (out.start, out.size), (aad.start, aad.size)
            taken = seal_at(settings.kernel, settings.undo, round_keys, address_in(state), spans)
        _take_lock_back(thread)
    for index in range(4):
        _release_view(pointer_to(room, index * VIEW_SIZE))
    return taken


@functools.cache
def take() -> Callable[..., bool]:
    """`take(settings, round_keys, None, data, iv, aad, out)` says whether `out` now holds the result.

    For that, `out` must be flat bytes of just the result's length. After a wrong tag it holds the ciphertext.
    """
    signature = types.boolean(READABLE, ROUND_KEYS, *[types.Object(object)] * 5)
    return compile_function("simd whole call", _take, signature, [__name__], WITH_PYTHON)
