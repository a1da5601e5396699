"""The compiled guard: a whole call to `Cipher`, checks included.

It calls a kernel of `numba-simd` or, for a C library, an adapter (see `native/adapters.py`).

In Python the checks take as long as AES does on 20 KiB. The guard takes the caller's own objects, and does
only an ordinary call. It raises no error: any other call is left to `messages/door.py`, and
`tests/crypto/test_door.py` shows that the two agree on results, errors and the state of every buffer.
"""

import functools
import struct
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from cipherbench.crypto.buffers import GPU_MARK
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.kernels.chacha20 import BLOCK_SIZE, load_little
from cipherbench.crypto.kernels.compiler import WITH_PYTHON, compile_function, inline
from cipherbench.crypto.kernels.native.adapters import call_on_message, packed, record
from cipherbench.crypto.kernels.simd.jobs import run_kernel, seal_at
from cipherbench.crypto.kernels.simd.many import padding_length
from cipherbench.crypto.kernels.simd.pointers import address_in, array_at, copy, pointer_to, scratch
from cipherbench.crypto.limits import Limits

SETTINGS = record(
    *("kernel", "undo", "round_keys", "round_key_words"),
    *("adapter", "adapter_state", "is_busy", "has_tag"),
    *("iv_size", "shortest", "longest", "unit", "growth", "counter_size", "padded_block"),
    *("none", "list_type", "memoryview_type", "bytes_type", "bytearray_type", "array_type"),
    *("exporter_name", "gpu_mark"),
)
"""Two kernels and their round keys, or else an adapter; the rules for lengths; and `_PYTHON_OBJECTS`.

Only an authenticated cipher has `undo`, the kernel that encrypts, which restores a ciphertext in place after
a wrong tag. An adapter's state serves one thread at a time, so the guard declines a call while it `is_busy`.
With a `padded_block`, the sign of `growth` says whether padding is added or removed.
"""
ADDRESSES = struct.Struct("6q")
"""The first fields, which are the only ones that depend on the key."""
_PYTHON_OBJECTS = {
    "none": None,
    "list_type": list,
    "memoryview_type": memoryview,
    "bytes_type": bytes,
    "bytearray_type": bytearray,
    "array_type": np.ndarray,
    "exporter_name": sys.intern("obj"),
    "gpu_mark": sys.intern(GPU_MARK),
}
"""Their addresses differ in each process, so they cannot be constants of code that is kept on disk."""

# Python's `Py_buffer`, which is part of its stable interface.
VIEW = np.dtype(
    {
        "names": ["start", "owner", "size", "dimensions", "format"],
        "formats": [np.int64, np.int64, np.int64, np.int32, np.int64],
        "offsets": [0, 8, 16, 36, 40],
        "itemsize": 80,
    }
)
OBJECT = types.Object(object)
WORD = np.dtype(np.uint32)
ADDRESS = np.dtype(np.int64)
TYPE_OFFSET = object.__basicsize__ - ADDRESS.itemsize
"""Python's `PyObject` ends in the address of its type, which is also part of the stable interface."""
KEEPS_GIL = 2048
"""For up to this many bytes the GIL is kept. Handing it to another thread takes longer than a fast cipher."""
LONGEST_COPIED = 4096
"""A padded message of up to this many bytes is copied whole. Of a longer one, only the last block is."""
DECLINED = -1
VIEW_SIZE, VIEWS_SIZE = VIEW.itemsize, 4 * VIEW.itemsize
ROW_ORDER_WITH_FORMAT, WRITABLE = 0x3C, 0x01
"""Python's flags `PyBUF_C_CONTIGUOUS | PyBUF_FORMAT` and `PyBUF_WRITABLE`."""
UNSIGNED_BYTE, FIRST_LETTER, LAST_LETTER = ord("B"), ord("A"), ord("z")
NUMBER_FORMATS = sum(1 << ord(letter) - FIRST_LETTER for letter in "bBchHiIlLqQefd")
"""A bit for each letter that stands for a plain number in the format of a buffer."""

_get_view = types.ExternalFunction(
    "PyObject_GetBuffer", types.intc(types.intp, types.CPointer(types.uint8), types.intc)
)
_release_view = types.ExternalFunction("PyBuffer_Release", types.void(types.CPointer(types.uint8)))
_new_memoryview = types.ExternalFunction("PyMemoryView_FromObject", types.intp(types.intp))
_slice = types.ExternalFunction("PySequence_GetSlice", types.intp(types.intp, types.intp, types.intp))
_new_bytes = types.ExternalFunction("PyBytes_FromStringAndSize", types.intp(types.intp, types.intp))
_shorten_bytes = types.ExternalFunction("_PyBytes_Resize", types.intc(types.intp, types.intp))
_content_of_bytes = types.ExternalFunction("PyBytes_AsString", types.intp(types.intp))
_content_of_bytearray = types.ExternalFunction("PyByteArray_AsString", types.intp(types.intp))
_add_reference = types.ExternalFunction("Py_IncRef", types.void(types.intp))
_attribute = types.ExternalFunction("PyObject_GetAttr", types.intp(types.intp, types.intp))
_has_attribute = types.ExternalFunction("PyObject_HasAttr", types.intc(types.intp, types.intp))
_list_length = types.ExternalFunction("PyList_Size", types.intp(types.intp))
_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_drop_reference = types.ExternalFunction("Py_DecRef", types.void(types.intp))
_forget_error = types.ExternalFunction("PyErr_Clear", types.void())
_let_threads_run = types.ExternalFunction("PyEval_SaveThread", types.intp())
_take_lock_back = types.ExternalFunction("PyEval_RestoreThread", types.void(types.intp))


@intrinsic
def identity(_: Any, value: Any) -> Any:
    kind = types.intp
    return kind(value), lambda context, builder, _, args: builder.ptrtoint(
        args[0], context.get_value_type(kind)
    )


@intrinsic
def object_at(_: Any, address: Any) -> Any:
    """The inverse of `identity`. Returning the object hands a reference to the caller."""
    kind = OBJECT
    return kind(types.intp), lambda context, builder, _, args: builder.inttoptr(
        args[0], context.get_value_type(kind)
    )


@inline
def apart(view: Any, start: int, size: int) -> bool:
    return view.start + view.size <= start or start + size <= view.start


@inline
def holds_numbers(view: Any) -> bool:
    """Whether its format is one letter for a number. Any other might hide the addresses of objects."""
    if not view.format:
        return False
    letters = pointer_to(view.format, 0)
    if not FIRST_LETTER <= letters[0] <= LAST_LETTER or letters[1] != 0:
        return False
    return (NUMBER_FORMATS >> (np.int64(letters[0]) - FIRST_LETTER)) & 1 == 1


@inline
def type_of(value: int) -> int:
    return array_at(value + TYPE_OFFSET, 1, ADDRESS)[0]


@inline
def view_of_start(buffer: int, buffer_size: int, size: int) -> int:
    """A new reference to `memoryview(buffer)[:size]`, or 0 with Python's error set."""
    whole = _new_memoryview(buffer)
    if size == buffer_size or not whole:
        return whole
    start = _slice(whole, 0, size)
    _drop_reference(whole)
    return start


@inline
def unlisted(settings: Any, iv: int) -> int:
    """The IV of the one stage, which may come in a list as those of a cascade do."""
    if type_of(iv) == settings.list_type and _list_length(iv) == 1:
        return _list_item(iv, 0)
    return iv


@inline
def is_shared_with_gpu(settings: Any, buffer: int) -> bool:
    """Whether this object is a managed or mapped array, or a view of one. The door waits for the GPU."""
    kind = type_of(buffer)
    if kind == settings.memoryview_type:
        buffer = _attribute(buffer, settings.exporter_name)  # Only a view that was released has none.
        _drop_reference(buffer)  # The view keeps it alive.
        kind = type_of(buffer)
    if kind == settings.bytes_type or kind == settings.bytearray_type or kind == settings.array_type:
        return False  # These types cannot have the mark, and asking for it is slow.
    return _has_attribute(buffer, settings.gpu_mark) != 0


@inline
def result_size(settings: Any, size: int) -> int:
    """The length of the result or, where padding is removed, the least that it can be."""
    if settings.padded_block and settings.growth > 0:
        return (size | (settings.padded_block - 1)) + 1
    return size + settings.growth


@inline
def body_size(settings: Any, padded_size: int) -> int:
    """How much of a padded message goes straight to `out`. The rest is its tail, which is copied."""
    return padded_size - settings.padded_block if padded_size > LONGEST_COPIED else 0


@inline
def run_tail(settings: Any, round_keys: Any, source: int, target: int, size: int, state: Any) -> bool:
    """Run the tail of a padded message. An adapter is given only messages that have no body."""
    if settings.adapter:
        spans = (source, size), (target, size), (source, 0)
        return call_on_message(settings.adapter, settings.adapter_state, address_in(state), spans)
    run_kernel(settings.kernel, round_keys, source, target, size, state)
    return True


@inline
def encrypt_padded(settings: Any, round_keys: Any, source: Any, out: Any, state: Any) -> int:
    """Encrypt the body. Then copy the tail to `out`, add PKCS#7 padding, and encrypt it there."""
    size = result_size(settings, source.size)
    body = body_size(settings, size)
    if body:
        run_kernel(settings.kernel, round_keys, source.start, out.start, body, state)
    if source.start != out.start:
        copy(pointer_to(out.start, body), pointer_to(source.start, body), source.size - body)
    target = pointer_to(out.start, 0)
    for index in range(source.size, size):
        target[index] = size - source.size
    tail = out.start + body
    return size if run_tail(settings, round_keys, tail, tail, size - body, state) else DECLINED


@inline
def decrypt_padded(settings: Any, round_keys: Any, source: Any, out: Any, state: Any) -> int:
    """Decrypt the tail first, on the stack, so that bad padding or a short `out` leaves nothing written."""
    block = settings.padded_block
    body = body_size(settings, source.size)
    tail_size = source.size - body
    tail, tail_state = scratch(LONGEST_COPIED), scratch(32)
    # The only padded mode with an IV is CBC, in which a block's IV is the ciphertext before it.
    copy(
        tail_state, pointer_to(source.start, body - block) if body else pointer_to(state, 0), settings.iv_size
    )
    if not run_tail(settings, round_keys, source.start + body, address_in(tail), tail_size, tail_state):
        return DECLINED

    padding = padding_length(pointer_to(tail, tail_size - block), block)
    size = source.size - padding
    if padding == 0 or size > out.size:
        return DECLINED
    if body:
        run_kernel(settings.kernel, round_keys, source.start, out.start, body, state)
    copy(pointer_to(out.start, body), tail, tail_size - padding)
    return size


@inline
def has_ordinary_lengths(settings: Any, source: Any, iv: Any) -> bool:
    if not (settings.shortest <= source.size <= settings.longest and iv.size == settings.iv_size):
        return False
    if settings.counter_size and source.size > BLOCK_SIZE * ((1 << 32) - load_little(iv.start, 0)):
        return False
    return source.size & (settings.unit - 1) == 0


@inline
def is_ordinary_out(settings: Any, source: Any, iv: Any, aad: Any, out: Any) -> bool:
    """Whether `out` is flat bytes that are in place or apart, with room for the result."""
    if out.dimensions != 1 or pointer_to(out.format, 0)[0] != UNSIGNED_BYTE:
        return False
    # In place, a library would lose a ciphertext whose tag is wrong.
    if settings.adapter and settings.has_tag and source.start == out.start:
        return False
    size = result_size(settings, source.size)
    return (
        out.size >= size
        and (source.start == out.start or apart(source, out.start, size))
        and apart(iv, out.start, size)
        and apart(aad, out.start, size)
    )


@inline
def run_cipher(settings: Any, source: Any, iv: Any, aad: Any, out: Any) -> int:
    """Run an ordinary call. Returns the length of the result, or `DECLINED`."""
    round_keys = array_at(settings.round_keys, settings.round_key_words, WORD)
    state = scratch(32)  # A kernel changes its IV, so it gets a copy.
    copy(state, pointer_to(iv.start, 0), iv.size)
    size = result_size(settings, source.size)
    spans = (source.start, source.size), (out.start, size), (aad.start, aad.size)
    if settings.adapter and not settings.padded_block:
        if not call_on_message(settings.adapter, settings.adapter_state, address_in(state), spans):
            size = DECLINED
    elif settings.undo:
        if not seal_at(settings.kernel, settings.undo, round_keys, address_in(state), spans):
            size = DECLINED
    elif not settings.padded_block:
        run_kernel(settings.kernel, round_keys, source.start, out.start, size, state)
    elif settings.growth > 0:
        size = encrypt_padded(settings, round_keys, source, out, state)
    else:
        size = decrypt_padded(settings, round_keys, source, out, state)
    return size


@inline
def run_with_threads(settings: Any, source: Any, iv: Any, aad: Any, out: Any) -> int:
    """`run_cipher`, which lets other threads run if it will take long."""
    if settings.adapter and settings.is_busy:
        return DECLINED
    is_long = result_size(settings, source.size) + aad.size > KEEPS_GIL
    settings.is_busy = 1  # It is read and written only while the GIL is held.
    thread = _let_threads_run() if is_long else 0
    size = run_cipher(settings, source, iv, aad, out)
    if thread:
        _take_lock_back(thread)
    settings.is_busy = 0
    return size


@inline
def run_to_new_bytes(settings: Any, source: Any, iv: Any, aad: Any, out: Any) -> int:
    """A new reference to the result, or 0 if the call is declined. `out` is an unused view."""
    removes_padding = settings.padded_block and settings.growth < 0
    room = source.size if removes_padding else result_size(settings, source.size)
    result = _new_bytes(0, room)
    if not result:
        _forget_error()
        return 0
    out.start, out.size = _content_of_bytes(result), room
    size = run_with_threads(settings, source, iv, aad, out)
    if size == room:
        return result
    if size == DECLINED:
        _drop_reference(result)
        return 0
    reference = array_at(scratch(8), 1, ADDRESS)
    reference[0] = result
    _shorten_bytes(address_in(reference), size)  # This copies nothing. If it fails, the reference becomes 0.
    _forget_error()
    return reference[0]


def _guard(
    packed_settings: Any, kept_alive: Any, data: Any, given_iv: Any, given_aad: Any, given_out: Any
) -> Any:
    settings = array_at(_content_of_bytearray(identity(packed_settings)), 1, SETTINGS)[0]
    room = scratch(VIEWS_SIZE)
    views = array_at(room, 4, VIEW)
    lone_iv = unlisted(settings, identity(given_iv))
    taken = (lone_iv == settings.none) == (settings.iv_size == 0)
    taken &= settings.has_tag != 0 or identity(given_aad) == settings.none
    for index, each in enumerate((identity(data), lone_iv, identity(given_aad), identity(given_out))):
        views[index].start = views[index].owner = views[index].size = 0
        if each == settings.none:
            taken &= index > 0
            continue
        if not taken:
            continue
        flags = ROW_ORDER_WITH_FORMAT | WRITABLE if index == 3 else ROW_ORDER_WITH_FORMAT
        if _get_view(each, pointer_to(room, index * VIEW_SIZE), flags):
            _forget_error()
            taken, views[index].owner = False, 0
        else:
            taken = holds_numbers(views[index]) and not is_shared_with_gpu(settings, each)

    source, iv, aad, out = views[0], views[1], views[2], views[3]
    size, new_bytes = DECLINED, 0
    if taken and has_ordinary_lengths(settings, source, iv):
        if identity(given_out) == settings.none:
            new_bytes = run_to_new_bytes(settings, source, iv, aad, out)
        elif is_ordinary_out(settings, source, iv, aad, out):
            size = run_with_threads(settings, source, iv, aad, out)
    for index in range(4):
        _release_view(pointer_to(room, index * VIEW_SIZE))
    if new_bytes:
        return object_at(new_bytes)
    if size != DECLINED:
        return object_at(view_of_start(identity(given_out), out.size, size))
    _add_reference(settings.none)
    return object_at(settings.none)


@functools.cache
def _compiled() -> Callable[..., bytes | memoryview | None]:
    return compile_function("whole call", _guard, OBJECT(*[OBJECT] * 6), [__name__], WITH_PYTHON)


@functools.lru_cache(maxsize=256)
def rules(spec: Spec, decrypt: bool, padded: bool, longest: int, has_adapter: bool) -> bytes:
    """The fields of `SETTINGS` after `ADDRESSES`, for messages of at most `longest` bytes under any key."""
    limits = Limits(spec, padded)
    lengths = limits.input_lengths(decrypt)
    if has_adapter and limits.padded_block:
        longest = min(longest, LONGEST_COPIED if decrypt else LONGEST_COPIED - 1)
    fields = {
        **lengths._replace(longest=min(lengths.longest, longest))._asdict(),
        **{name: id(value) for name, value in _PYTHON_OBJECTS.items()},
        "has_tag": spec.mode.tag_size > 0,
        "iv_size": spec.iv_size,
        "counter_size": spec.mode.counter_size,
        "padded_block": limits.padded_block,
    }
    return packed(SETTINGS, **fields)[ADDRESSES.size :]


def bound(
    rules: bytes,
    owner: object,
    kernel: int = 0,
    undo: int = 0,
    round_keys: int = 0,
    round_key_words: int = 0,
    adapter: int = 0,
    adapter_state: int = 0,
) -> Callable[..., bytes | memoryview | None]:
    """Return `guard(data, iv, aad, out)`, which gives the result, or None if it declines the call.

    The numbers are the first fields of `SETTINGS`, and `owner` keeps alive what they point to.

    The guard declines bad padding before it writes anything. After a wrong tag, a kernel leaves the
    ciphertext in `out`. An adapter may leave anything there, which the door then wipes.
    """
    addresses = ADDRESSES.pack(kernel, undo, round_keys, round_key_words, adapter, adapter_state)
    return functools.partial(_compiled(), bytearray(addresses + rules), owner)
