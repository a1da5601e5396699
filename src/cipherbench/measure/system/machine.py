"""The record of the machine that a measurement was made on. It holds no host name, user name or path."""

import functools
import hashlib
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import uuid
from collections import Counter
from pathlib import Path
from typing import Any

import psutil
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

from cipherbench.crypto.backends import registry
from cipherbench.crypto.kernels import compiler
from cipherbench.measure.source_digest import PACKAGE_FOLDER, code_digest
from cipherbench.measure.system.availability import timeable_backends, why_untimeable
from cipherbench.measure.system.cores import core_kinds, usable_cores
from cipherbench.measure.system.environment import variables
from cipherbench.sizes import GiB

MachineRecord = dict[str, Any]
"""A machine's entry in `machine.json`."""

LABEL_VARIABLE = "CIPHERBENCH_MACHINE_LABEL"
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


def key() -> str:
    """Return a name for the hardware, which an upgrade of the software does not change.

    Two identical machines have the same key, unless `CIPHERBENCH_MACHINE_LABEL` tells them apart.
    """
    hardware = json.dumps([_hardware(), os.environ.get(LABEL_VARIABLE, "")])
    return f"{binding.get_host_cpu_name()}-{hashlib.sha256(hardware.encode()).hexdigest()[:8]}"


def host() -> str:
    """Return an anonymous name that is the same for all processes on these cores, even in containers."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    unique = boot.read_text() if boot.exists() else f"{platform.node()} {uuid.getnode()}"
    return hashlib.sha256(unique.encode()).hexdigest()[:16]


def conditions() -> dict[str, Any]:
    """Return all that a timing depends on besides the code. It is the same from one run to the next."""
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


def record() -> MachineRecord:
    """Return the conditions, the user's own back ends, and the version of the code."""
    found = conditions()
    own_backends = {name: registry.load(name).describe() for name in registry.added_names()}
    if own_backends:
        found["own_backends"] = own_backends
    if core_kinds():
        found["core_kinds"] = dict(Counter(core_kinds().values()))
    return found | {"commit": _commit(), "code": code_digest()}


@functools.cache
def _hardware() -> dict[str, Any]:
    """The key is a digest of this, so a new entry would change the key of every machine."""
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
    versions = {}
    for name in _LIBRARIES:
        distribution = next(iter(importlib.metadata.distributions(name=name)), None)
        if distribution:
            versions[name] = distribution.version
    return versions


def _commit() -> str | None:
    """Return the checkout's commit. An installed copy has none, even inside somebody else's repository."""
    tracked = _output("git", "ls-files", "__init__.py")
    return (_output("git", "rev-parse", "HEAD") or None) if tracked else None


def _output(*command: str) -> str:
    """Return what a command prints, or nothing if it is not installed."""
    try:
        return subprocess.run(command, cwd=PACKAGE_FOLDER, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""
