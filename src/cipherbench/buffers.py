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


def overlap_in_part(first: memoryview, second: memoryview) -> bool:
    """Whether two views share memory and yet start at different places."""
    import numpy as np  # Not above, so that a library's memory reading is free of NumPy.

    return np.may_share_memory(first, second) and not np.may_share_memory(first[:1], second[:1])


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
