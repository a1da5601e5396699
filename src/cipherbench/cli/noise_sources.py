"""Examining this machine for anything that would add noise to a benchmark, for `cipherbench doctor`."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from cipherbench.measure import noise
from cipherbench.measure.system.capacity import available_memory
from cipherbench.measure.system.cores import usable_cores
from cipherbench.measure.system.environment import HINDERING
from cipherbench.sizes import GiB, format_size

_WATCH_SECONDS = 0.5
_MOST_BUSY_CORES = 0.25
_MOST_VARIATION = 0.05
_CPU_SETTINGS = Path("/sys/devices/system/cpu")
_TURBO_SWITCHES = [("intel_pstate/no_turbo", "0", "1"), ("cpufreq/boost", "1", "0")]
"""Each is a file, with its content when turbo is on and when it is off."""


class Finding(NamedTuple):
    subject: str
    disturbs: bool
    """Whether this would add noise. If so, `detail` ends with the remedy."""
    detail: str


def examine() -> list[Finding]:
    """Run every check that this system supports. This takes about a second."""
    return [_load(), _steadiness(), _memory(), *_power(), *_clock_speed(), *_cores(), *_environment()]


def _finding(subject: str, fact: str, remedy: str, *, disturbs: bool = True) -> Finding:
    return Finding(subject, bool(disturbs), f"{fact} {remedy}" if disturbs else fact)


def _load() -> Finding:
    busy_cores = sum(psutil.cpu_percent(_WATCH_SECONDS, percpu=True)) / 100
    return _finding(
        "load",
        f"Other programs keep {busy_cores:.1f} of {psutil.cpu_count()} cores busy.",
        "Close them, or wait for them to end.",
        disturbs=busy_cores > _MOST_BUSY_CORES,
    )


def _steadiness() -> Finding:
    end = time.perf_counter() + _WATCH_SECONDS
    times = [noise.reference_seconds()]
    while time.perf_counter() < end:
        times.append(noise.reference_seconds())
    fast, slow = np.quantile(times, [0.1, 0.9])
    variation = slow / fast - 1
    return _finding(
        "steadiness",
        f"The time of a fixed task varied by {variation:.0%} within half a second.",
        "To see a smaller difference than that, take more samples with --processes.",
        disturbs=variation > _MOST_VARIATION,
    )


def _memory() -> Finding:
    free = available_memory()
    return _finding(
        "memory",
        f"{format_size(free)} of memory is available.",
        "Free some, or measure only small sizes.",
        disturbs=free < GiB,
    )


def _power() -> Iterator[Finding]:
    battery = psutil.sensors_battery() if hasattr(psutil, "sensors_battery") else None
    if battery:
        unplugged = battery.power_plugged is False  # It is None if the system cannot tell.
        yield _finding(
            "power",
            "The machine is on battery." if unplugged else "The machine is plugged in.",
            "Plug it in, or the processor may slow down to save power.",
            disturbs=unplugged,
        )


def _clock_speed() -> Iterator[Finding]:
    if governor := _read(_CPU_SETTINGS / "cpu0/cpufreq/scaling_governor"):
        yield _finding(
            "governor",
            f"The CPU frequency governor is {governor}.",
            "It varies the clock speed with the load. Run `sudo cpupower frequency-set -g performance`.",
            disturbs=governor != "performance",
        )
    for name, on, off in _TURBO_SWITCHES:
        if state := _read(_CPU_SETTINGS / name):
            yield _finding(
                "turbo",
                "Turbo boost is on." if state == on else "Turbo boost is off.",
                f"It varies the clock speed with the temperature. Write {off} to {_CPU_SETTINGS / name}.",
                disturbs=state == on,
            )


def _cores() -> Iterator[Finding]:
    physical, logical = psutil.cpu_count(logical=False), psutil.cpu_count()
    if physical and logical > physical:
        fact = f"The {logical} logical cores share {physical} physical ones."
        yield _finding("threads", fact, f"Use --threads {physical} at most.")
    usable = usable_cores()
    if usable < logical:
        fact = f"This process may use only {usable} of the {logical} cores."
        yield _finding("limit", fact, f"Use --threads {usable} at most.")
    if "hypervisor" in _read(Path("/proc/cpuinfo")).split():
        fact = "This is a virtual machine, so others on the same host may slow it down."
        yield _finding("host", fact, "Compare only runs that were taken close together.")


def _environment() -> Iterator[Finding]:
    for name, effect in HINDERING.items():
        if name in os.environ:  # Even an empty value hides instructions from OpenSSL.
            yield _finding("environment", f"{name} is set, which {effect}.", "Unset it.")


def _read(path: Path) -> str:
    """Return the text of a system file, or "" if this system lacks it."""
    return path.read_text().strip() if os.access(path, os.R_OK) else ""
