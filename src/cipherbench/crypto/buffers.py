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

CARD_MARK = "__cuda_ndarray__"
"""The attribute of every array of Numba's that a GPU can reach, and of every slice of one."""

# Unlike `bytes(size)`, this does not first fill them with zeros, which takes a third as long as AES does.
_blank_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def typed_view(buffer: Buffer, role: str) -> memoryview:
    """A view of any buffer that holds its own data, in the buffer's shape. `role` names it in an error."""
    if isinstance(buffer, str):  # NumPy's kind of string would lend its memory, which is in UTF-32.
        raise _no_buffer(buffer, role)
    try:
        view = memoryview(buffer)
    except (TypeError, BufferError):  # The second is for an array that cannot lend its memory to the host.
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
    return TypeError(
        f"{role} must be bytes, a bytearray, an array or another buffer; got {type(value).__name__}."
    )


def _hides_objects(view: memoryview) -> bool:
    """A choice of fields, such as `records[["a"]]`, spans whole records. Its format omits the rest."""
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


def _start_field() -> int:
    """Where in a memoryview object CPython keeps the address of its bytes, found by seeking a known one."""
    probe = memoryview(bytearray(1))
    known = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(probe)))
    return ctypes.string_at(id(probe), memoryview.__basicsize__).index(bytes(known))


# This reads what C's `PyMemoryView_GET_BUFFER` does. ctypes gives no address for a read-only buffer, and
# asking NumPy takes several times as long as a short message, besides adding NumPy to a memory reading.
_START, _word_at = _start_field(), ctypes.c_size_t.from_address


def address(view: memoryview) -> int:
    return _word_at(id(view) + _START).value


def overlap(source: memoryview, target: memoryview) -> int | None:
    """How far after `source` the other starts, which is 0 in place. None if they share no memory."""
    ahead = _word_at(id(target) + _START).value - _word_at(id(source) + _START).value
    return ahead if -len(target) < ahead < len(source) else None


def wipe(target: memoryview) -> None:
    """Fill a flat, writable view with zeros, without allocating as many."""
    ctypes.memset(address(target), 0, len(target))


def fill_bytes(size: int, fill: Callable[..., int], *args: Any) -> bytes:
    """New `bytes` of at most `size`, written by `fill(view, *args)`, which returns how many it wrote.

    BytesIO lends out its storage and then gives it away, so nothing is copied.
    """
    result = io.BytesIO(_blank_bytes(None, size))
    with result.getbuffer() as view:
        written = fill(view, *args)
    if written < size:
        result.truncate(written)
    return result.getvalue()
