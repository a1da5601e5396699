"""The environment variables that can change a timing, in a form that is safe to publish."""

import hashlib
import os
import re
from collections.abc import Mapping

from cipherbench.measure.system import allocator

_STEERING = re.compile(
    r"""(OPENSSL|CRYPTOGRAPHY|PYCRYPTODOME)_.* | NUMBA_(?!CACHE_).* | NPY_.* | NUMPY_MADVISE_HUGEPAGE
    | (MI|TC|JE_)?MALLOC_.* | GLIBC_TUNABLES | LD_(PRELOAD|LIBRARY_PATH|HWCAP_MASK) | DYLD_.*
    | CIPHERBENCH_LIBRARY_PATH | (LIB)?GCRYPT_.* | PYTHON(MALLOC|OPTIMIZE|DEVMODE|TRACEMALLOC|_GIL|_JIT)
    | CUDA_(?!CACHE_).* | JAVA_TOOL_OPTIONS | (JDK)?_JAVA_OPTIONS
    | (DOTNET|COMPlus)_(Enable(?!Diagnostics)|Tiered|TC_|OSR|Jit|ReadyToRun|GC|\w+Vector).*""",
    re.VERBOSE | re.IGNORECASE,
)
"""Matches the variables that steer the libraries, the allocator and the other runtimes."""
_NUMBERS = re.compile(r"0x[\da-f]+|[\d~:,]", re.IGNORECASE)
_KEYWORDS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_OPT", "GLIBC_TUNABLES", "PYTHONMALLOC")
"""The values of these variables are fixed keywords, so they cannot name a person or a folder."""
HINDERING = {
    "NUMBA_DISABLE_JIT": "stops the kernels from being compiled",
    "NUMBA_BOUNDSCHECK": "adds a check to every lookup in the kernels",
    "NUMBA_OPT": "changes how far the kernels are optimised",
    "NUMBA_DEBUGINFO": "has the kernels compiled for a debugger",
    "NUMBA_ENABLE_AVX": "chooses the kernels' instructions",
    "NUMBA_CPU_NAME": "has the kernels compiled for another processor",
    "NUMBA_CPU_FEATURES": "chooses the kernels' instructions",
    "OPENSSL_ia32cap": "hides instructions from OpenSSL",
    "OPENSSL_armcap": "hides instructions from OpenSSL",
    "CUDA_LAUNCH_BLOCKING": "keeps a GPU's transfers and kernels from overlapping",
    "MALLOC_TRIM_THRESHOLD_": "changes when a large result has to take fresh pages",
    "MALLOC_MMAP_THRESHOLD_": "changes when a large result has to take fresh pages",
    "MALLOC_MMAP_MAX_": "changes when a large result has to take fresh pages",
    "MALLOC_TOP_PAD_": "changes when a large result has to take fresh pages",
    "MALLOC_PERTURB_": "fills every allocation with a pattern",
    "PYTHONDEVMODE": "slows every allocation",
    "PYTHONTRACEMALLOC": "slows every allocation",
}
"""The variables under which a time is not the library's usual one, each with what it does."""


def variables() -> dict[str, str]:
    """Return the steering variables that a worker process would have."""
    environment = dict(os.environ)
    if allocator.has_dasks_setting(environment):
        del environment[allocator.VARIABLE]
    return {
        name: _publishable(name, value)
        for name, value in sorted(environment.items())
        if _STEERING.fullmatch(name)
    }


def _publishable(name: str, value: str) -> str:
    """Return the value, or its digest if it could hold a path or a name."""
    only_numbers = not _NUMBERS.sub("", value)
    if only_numbers or name in _KEYWORDS:
        return value
    return f"sha256:{hashlib.sha256(os.fsencode(value)).hexdigest()[:12]}"


def hindering_variables(among: Mapping[str, str]) -> str:
    """Return those of a record's variables that are `HINDERING`, as `NAME=value NAME=value`."""
    names = {name.upper() for name in HINDERING}
    return " ".join(f"{name}={value}" for name, value in among.items() if name.upper() in names)
