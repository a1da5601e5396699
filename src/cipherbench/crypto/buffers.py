"""Taking a caller's objects as raw bytes, and making results without a second copy."""

import ctypes
import functools
import io
import re
from collections.abc import Callable
from pickle import PickleBuffer
from typing import Any

Buffer = Any
"""Anything with the buffer protocol. Python 3.11 has no name for that."""

GPU_MARK = "__cuda_ndarray__"
"""Every Numba array that a GPU can reach has this attribute, and so has every slice of one."""

SHORT = 4096
"""Up to this many bytes, copying a buffer is faster than the work needed to avoid the copy."""

# This makes `bytes` of a given size without filling them with zeros, which takes a third as long as AES does.
_blank_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def typed_view(buffer: Buffer, role: str) -> memoryview:
    """A view of any buffer that holds its own data, in the buffer's shape. `role` names it in an error."""
    if isinstance(buffer, str):  # A NumPy string is a buffer too, but of UTF-32 text.
        raise _no_buffer(buffer, role)
    try:
        view = memoryview(buffer)
    except (TypeError, BufferError):  # An array that is only on a GPU raises the second.
        raise _no_buffer(buffer, role) from None
    except ValueError:
        if not hasattr(buffer, "dtype"):
            raise
        if buffer.dtype.hasobject:
            raise holds_objects(role) from None
        # The buffer protocol has no format for NumPy's dates, so they are viewed as items of raw bytes.
        return memoryview(buffer.view(f"V{buffer.itemsize}"))
    if view.format != "B" and (_has_pointers(view.format) or _hides_objects(view)):
        raise holds_objects(role)
    return view


def _no_buffer(value: Any, role: str) -> TypeError:
    if hasattr(value, GPU_MARK) or hasattr(value, "__cuda_array_interface__"):
        return TypeError(
            f"{role} must be on the host in this call; got a {type(value).__name__} on a GPU. "
            "Only the back end numba-cuda takes such arrays, and only if its result stays on the GPU."
        )
    return TypeError(
        f"{role} must be bytes, a bytearray, an array or another buffer; got {type(value).__name__}."
    )


def _hides_objects(view: memoryview) -> bool:
    """Whether the view spans objects that its format omits, as NumPy's `records[["a"]]` can."""
    return getattr(getattr(view.obj, "dtype", None), "hasobject", False)


@functools.lru_cache(maxsize=256)
def _has_pointers(item_format: str) -> bool:
    """Whether a format of PEP 3118 has a Python object, a C string or any other pointer in it."""
    without_field_names = re.sub(":[^:]*:", "", item_format)
    return re.search("[OPXz&]|Z(?![efdg])", without_field_names) is not None  # "Zd" is a complex number.


def holds_objects(role: str) -> TypeError:
    return TypeError(
        f"{role} must hold its own bytes; got an array of objects, which holds only their addresses. "
        "Join them into bytes, or give encrypt_many a list with the bytes of each."
    )


def flattened(view: memoryview) -> memoryview:
    """The bytes of a view that is contiguous and in row order."""
    try:
        return view.cast("B")
    except TypeError:  # Python casts no view that has a zero in its shape.
        return memoryview(b"" if view.readonly else bytearray())


def byte_view(buffer: Buffer, role: str) -> memoryview:
    """The bytes of a contiguous buffer as they lie in memory, for uses that do not depend on their order."""
    view = typed_view(buffer, role)
    if view.c_contiguous:
        return flattened(view)
    if view.f_contiguous:
        return PickleBuffer(buffer).raw()
    raise ValueError(
        f"{role} must be contiguous; got a strided {type(buffer).__name__}. "
        "numpy.ascontiguousarray makes a contiguous copy."
    )


class _PyBuffer(ctypes.Structure):
    """Python's `Py_buffer`, which is part of its stable ABI. Only the first field is read."""

    _fields_ = (("start", ctypes.c_size_t), ("other_fields", ctypes.c_uint64 * 9))


_get_buffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(_PyBuffer), ctypes.c_int)(
    ("PyObject_GetBuffer", ctypes.pythonapi)
)
_release_buffer = ctypes.PYFUNCTYPE(None, ctypes.POINTER(_PyBuffer))(("PyBuffer_Release", ctypes.pythonapi))


def address(view: memoryview) -> int:
    """The address of the first byte of a contiguous view."""
    if view.nbytes and not view.readonly:
        return ctypes.addressof(ctypes.c_char.from_buffer(view))
    # ctypes takes no other buffer, and NumPy must not be loaded for this, so the C API is asked.
    description = _PyBuffer()
    _get_buffer(view, description, 0)
    start: int = description.start
    _release_buffer(description)
    return start


def overlap(source: memoryview, target: memoryview) -> int | None:
    """How many bytes after `source` the target starts, or None if the two share no memory."""
    offset = address(target) - address(source)
    return offset if -len(target) < offset < len(source) else None


def wipe(target: memoryview) -> None:
    """Fill a flat, writable view with zeros, without allocating a buffer of them."""
    ctypes.memset(address(target), 0, len(target))


def fill_bytes(size: int, fill: Callable[[memoryview], int]) -> bytes:
    """New `bytes` of at most `size`, written by `fill(view)`, which returns how many it wrote."""
    if size <= SHORT:
        room = memoryview(bytearray(size))
        return room[: fill(room)].tobytes()
    # BytesIO lends out its storage and then gives it away, so a long result is never copied.
    result = io.BytesIO(_blank_bytes(None, size))
    with result.getbuffer() as view:
        written = fill(view)
    if written < size:
        result.truncate(written)
    return result.getvalue()


def may_share_memory(first: Any, second: Any) -> bool:
    """Whether two NumPy arrays share a byte. If that takes long to decide, they are taken to."""
    import numpy as np  # A single message must not load NumPy.

    most_candidates: Any = 10_000
    return bool(np.may_share_memory(first, second, max_work=most_candidates))
