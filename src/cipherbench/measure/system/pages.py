"""Whether a call's large results get fresh pages of memory or reuse freed ones."""

import ctypes
import platform
from enum import StrEnum

from cipherbench.sizes import KiB

STRAY_FAULTS = 128
"""The interpreter and the libraries may cause this many page faults in a sample that takes no new buffer."""
_LARGE_BUFFER = 512 * KiB
# The parameters of glibc's `mallopt`, as in malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4


class Pages(StrEnum):
    """Where the memory of a large result comes from.

    A fresh page costs the operating system more than a fast cipher takes to fill it, and on a virtual machine
    that cost varies fourfold. Left alone, glibc reuses freed pages or not by the history of the process.
    """

    AS_THEY_COME = "as they come"
    REUSED = "reused"
    FRESH = "fresh"

    def arrange(self) -> bool:
        """Set the allocator for the rest of this process. Return False if it has no such setting."""
        if self is Pages.AS_THEY_COME:
            return True
        if platform.libc_ver()[0] != "glibc":
            return False
        if self is Pages.REUSED:
            settings = {_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: -1}
        else:
            settings = {_M_MMAP_THRESHOLD: _LARGE_BUFFER, _M_TRIM_THRESHOLD: 2 * _LARGE_BUFFER}
        return all(ctypes.CDLL(None).mallopt(parameter, value) for parameter, value in settings.items())


def page_faults() -> int:
    """Return how often the system has had to map a page of memory for this process."""
    import resource  # Windows lacks it, but there the pages cannot be arranged and nothing asks.

    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
