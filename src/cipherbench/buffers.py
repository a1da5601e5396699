"""Taking a caller's objects as raw bytes, and making results without a second copy."""

import ctypes
import io
from collections.abc import Callable
from pickle import PickleBuffer
from typing import Any

Buffer = Any
"""Anything with the buffer protocol. Python 3.11 has no name for that."""

# Unlike `bytes(size)`, this does not first fill them with zeros, which takes a third as long as AES does.
_blank_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def byte_view(buffer: Buffer, role: str) -> memoryview:
    """A flat view of the bytes of any contiguous buffer. `role` names it in an error."""
    try:
        # Before 3.12.7, Python crashes on collecting a cycle in which a view has lent its buffer to another.
        if type(buffer) is memoryview and buffer.c_contiguous and (buffer.nbytes or buffer.ndim == 1):
            return buffer.cast("B")
        return PickleBuffer(buffer).raw()
    except TypeError:
        raise TypeError(
            f"{role} must be bytes, a bytearray, an array or another buffer; got {type(buffer).__name__}."
        ) from None
    except BufferError:
        raise ValueError(
            f"{role} must be contiguous; got a strided {type(buffer).__name__}. "
            "numpy.ascontiguousarray makes a contiguous copy."
        ) from None


def writable_view(out: Buffer) -> memoryview:
    if (target := byte_view(out, "out")).readonly:
        raise ValueError(f"out must be writable, like a bytearray; got a read-only {type(out).__name__}.")
    return target


def is_on_device(array: Any) -> bool:
    """The second name is all that marks an array of Numba's simulator."""
    return hasattr(array, "__cuda_array_interface__") or hasattr(array, "__cuda_ndarray__")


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
