"""Helpers for a back end whose library cannot take a long buffer in one call."""

from collections.abc import Callable, Iterator

from cipherbench.crypto.buffers import Buffer

LONGEST_C_CALL = 2**31 - 64
"""Some functions of the libraries count bytes in a C `int`. This fits one, and is a multiple of any block."""

_COPIED_AT_ONCE = 1 << 16


def through_copies(process: Callable[[memoryview], bytes], source: Buffer, target: memoryview) -> None:
    """Fill `target` by a call that allocates its own result, in small pieces so that memory does not grow."""
    view = memoryview(source)
    for start in range(0, len(view), _COPIED_AT_ONCE):
        stop = start + _COPIED_AT_ONCE
        target[start:stop] = process(view[start:stop])


def longest_pieces(data: Buffer | None) -> Iterator[memoryview]:
    """Cut a buffer into the fewest pieces that a library takes in one call each."""
    view = memoryview(b"" if data is None else data)
    return (view[start : start + LONGEST_C_CALL] for start in range(0, len(view), LONGEST_C_CALL))
