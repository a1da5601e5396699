"""What on this machine would disturb timing, each with its cure. A check that a system lacks is left out."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from cipherbench.measure import machine, timing
from cipherbench.measure.memory import available_memory
from cipherbench.sizes import GiB, format_size

_WATCH_SECONDS = 0.5
_BUSY_CORES = 0.25
_UNSTEADY = 0.05
_CPU = Path("/sys/devices/system/cpu")
_VARIABLES = {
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
    "PYTHONDEVMODE": "slows every allocation",
    "PYTHONTRACEMALLOC": "slows every allocation",
}


class Finding(NamedTuple):
    subject: str
    disturbs: bool
    detail: str


def look() -> list[Finding]:
    return [_load(), _steadiness(), _memory(), *_clock(), *_sharing(), *_environment()]


def _finding(subject: str, disturbs: bool, fact: str, cure: str) -> Finding:
    return Finding(subject, bool(disturbs), f"{fact} {cure}" if disturbs else fact)


def _load() -> Finding:
    busy = sum(psutil.cpu_percent(_WATCH_SECONDS, percpu=True)) / 100
    fact = f"Other programs keep {busy:.1f} of {psutil.cpu_count()} cores busy."
    return _finding("load", busy > _BUSY_CORES, fact, "Close them, or wait for them to end.")


def _steadiness() -> Finding:
    end, times = time.perf_counter() + _WATCH_SECONDS, [timing.reference_seconds()]
    while time.perf_counter() < end:
        times.append(timing.reference_seconds())
    quick, slow = np.quantile(times, [0.1, 0.9])
    fact = f"The time of a fixed task varied by {slow / quick - 1:.0%} within half a second."
    cure = "Smaller differences will need many more samples."
    return _finding("steadiness", slow / quick - 1 > _UNSTEADY, fact, cure)


def _memory() -> Finding:
    free = available_memory()
    return _finding(
        "memory", free < GiB, f"{format_size(free)} is available.", "Free some, or keep to small sizes."
    )


def _clock() -> Iterator[Finding]:
    if battery := getattr(psutil, "sensors_battery", lambda: None)():
        unplugged = battery.power_plugged is False
        fact = "The machine is on battery." if unplugged else "The machine is plugged in."
        yield _finding("power", unplugged, fact, "Plug it in, or the clock may be held down.")
    if governor := _setting(_CPU / "cpu0/cpufreq/scaling_governor"):
        cure = "It changes the clock with the load. Run `sudo cpupower frequency-set -g performance`."
        yield _finding("governor", governor != "performance", f"The governor is {governor}.", cure)
    for name, on in {"intel_pstate/no_turbo": "0", "cpufreq/boost": "1"}.items():
        if state := _setting(_CPU / name):
            cure = f"The clock then follows the temperature. Write {1 - int(on)} to {_CPU / name}."
            yield _finding("turbo", state == on, f"Turbo is {'on' if state == on else 'off'}.", cure)


def _sharing() -> Iterator[Finding]:
    cores, threads, usable = psutil.cpu_count(logical=False), psutil.cpu_count(), machine.usable_cores()
    if cores and threads > cores:
        yield Finding(
            "threads", True, f"{threads} threads share {cores} cores. Use --threads {cores} at most."
        )
    if usable < threads:
        yield Finding(
            "limit", True, f"This process may use {usable} of {threads} cores. Ask for no more threads."
        )
    if "hypervisor" in _setting(Path("/proc/cpuinfo")).split():
        detail = (
            "This is a virtual machine, so other guests may slow it. Compare runs that are close in time."
        )
        yield Finding("host", True, detail)


def _environment() -> Iterator[Finding]:
    for name, effect in _VARIABLES.items():
        if name in os.environ:  # Even an empty one hides OpenSSL's instructions.
            yield Finding("environment", True, f"{name} is set, which {effect}. Unset it.")


def hindering_variables() -> str:
    """Those under which a time is not the library's usual one, as `NAME=value` and a space between."""
    names = {name.upper() for name in _VARIABLES}
    return " ".join(f"{name}={value}" for name, value in machine.variables().items() if name.upper() in names)


def _setting(path: Path) -> str:
    return path.read_text().strip() if os.access(path, os.R_OK) else ""
