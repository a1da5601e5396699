"""Buffers that bypass the memory allocator, so that they do not distort a reading of peak memory."""

import mmap


def resident_pages(size: int) -> memoryview:
    """Return `size` bytes straight from the operating system, with every page already in memory."""
    pages = memoryview(mmap.mmap(-1, max(size, 1)))[: max(size, 0)]  # A mapping cannot be empty.
    for offset in range(0, size, mmap.PAGESIZE):
        pages[offset] = 1
    return pages
