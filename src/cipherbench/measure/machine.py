"""The record of the machine that a measurement was made on. It holds no host name, user name or path."""

import functools
import hashlib
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import compiler
from cipherbench.measure import allocator, cgroups
from cipherbench.measure.selection import timeable_backends, why_untimeable
from cipherbench.measure.source_digest import code_digest
from cipherbench.sizes import GiB

LABEL_VARIABLE = "CIPHERBENCH_MACHINE_LABEL"
_PACKAGE = Path(__file__).parent.parent
_LIBRARIES = (
    "cipherbench",
    "cryptography",
    "llvmlite",
    "numba",
    "numba-cuda",
    "numpy",
    "pycryptodome",
    "pycryptodomex",
)
_FEATURES = ("aes", "vaes", "pclmul", "vpclmulqdq", "ssse3", "avx2", "avx512f", "gfni", "neon", "sve")
_STEERING = re.compile(
    r"""(OPENSSL|CRYPTOGRAPHY|PYCRYPTODOME)_.* | NUMBA_(?!CACHE_).* | NPY_.* | NUMPY_MADVISE_HUGEPAGE
    | (MI|TC|JE_)?MALLOC_.* | GLIBC_TUNABLES | LD_(PRELOAD|LIBRARY_PATH|HWCAP_MASK) | DYLD_.*
    | PYTHON(MALLOC|OPTIMIZE|DEVMODE|TRACEMALLOC|_GIL|_JIT)
    | CUDA_(?!CACHE_).* | JAVA_TOOL_OPTIONS | (JDK)?_JAVA_OPTIONS
    | (DOTNET|COMPlus)_(Enable(?!Diagnostics)|Tiered|TC_|OSR|Jit|ReadyToRun|GC|\w+Vector).*""",
    re.VERBOSE | re.IGNORECASE,
)
"""The variables that steer the libraries, the allocator and the other runtimes."""
_NUMBERS = re.compile(r"0x[\da-f]+|[\d~:,]", re.IGNORECASE)
_KEYWORDS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_OPT", "GLIBC_TUNABLES", "PYTHONMALLOC")
"""The variables whose words can name nobody."""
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


def key() -> str:
    """Names the hardware, so it survives an upgrade. `CIPHERBENCH_MACHINE_LABEL` tells twins apart."""
    hardware = json.dumps([_hardware(), os.environ.get(LABEL_VARIABLE, "")])
    return f"{binding.get_host_cpu_name()}-{hashlib.sha256(hardware.encode()).hexdigest()[:8]}"


def host() -> str:
    """The same for all processes that share these cores, even in containers. It gives no name away."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    unique = boot.read_text() if boot.exists() else f"{platform.node()} {uuid.getnode()}"
    return hashlib.sha256(unique.encode()).hexdigest()[:16]


def conditions() -> dict[str, Any]:
    """All that a timing depends on besides the code. It is the same from one run to the next."""
    return {
        "label": os.environ.get(LABEL_VARIABLE, ""),
        **_hardware(),
        "usable_cores": usable_cores(),
        "system": platform.system(),
        "versions": {"python": platform.python_version(), **_versions()},
        "backends": {name: registry.load(name).describe() for name in timeable_backends()},
        "numba": compiler.settings(),
        "variables": variables(),
    }


def variables() -> dict[str, str]:
    """Those that a measuring process has. A value that could hold a path or a name is given as a digest."""
    environment = dict(os.environ)
    if allocator.has_dasks_setting(environment):
        del environment[allocator.VARIABLE]
    return {
        name: value
        if name in _KEYWORDS or not _NUMBERS.sub("", value)
        else f"sha256:{hashlib.sha256(os.fsencode(value)).hexdigest()[:12]}"
        for name, value in sorted(environment.items())
        if _STEERING.fullmatch(name)
    }


def hindering_variables(among: Mapping[str, str]) -> str:
    """Those of a record under which a time is not the library's usual one, as `NAME=value NAME=value`."""
    names = {name.upper() for name in HINDERING}
    return " ".join(f"{name}={value}" for name, value in among.items() if name.upper() in names)


def record() -> dict[str, Any]:
    own = {name: registry.load(name).describe() for name in registry.added_names()}
    return (
        conditions() | ({"own_backends": own} if own else {}) | {"commit": _commit(), "code": code_digest()}
    )


def usable_cores() -> int:
    """Those that this process may use, which in a container or a batch job can be few of the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()
    return min([cores, *cgroups.core_quotas()])


@functools.cache
def _hardware() -> dict[str, Any]:
    features = get_host_cpu_features().split(",")
    return {
        "processor": _processor(),
        "architecture": platform.machine(),
        "features": [name for name in _FEATURES if f"+{name}" in features],
        "cores": psutil.cpu_count(logical=False),
        "logical_cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / GiB),
        "gpu": None if why_untimeable(registry.GPU) else registry.load(registry.GPU).describe()["gpu"],
    }


def _processor() -> str:
    if sys.platform == "linux":
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    elif sys.platform == "darwin":
        name = _output("sysctl", "-n", "machdep.cpu.brand_string")
    else:
        name = platform.processor()
    # A virtual machine often gives only a brand, and Linux on Arm no name at all.
    return f"{name} ({binding.get_host_cpu_name()})".strip()


@functools.cache
def _versions() -> dict[str, str]:
    found = (next(iter(importlib.metadata.distributions(name=name)), None) for name in _LIBRARIES)
    return {name: each.version for name, each in zip(_LIBRARIES, found, strict=True) if each}


def _commit() -> str | None:
    """None for an installed copy, even one that lies inside somebody else's repository."""
    tracked = _output("git", "ls-files", "__init__.py")
    return (_output("git", "rev-parse", "HEAD") or None) if tracked else None


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""
