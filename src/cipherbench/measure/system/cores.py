"""The processor's cores: how many are usable, what kind each is, and keeping a thread on one of them."""

import ctypes
import functools
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

from cipherbench.measure.system import cgroups

Result = TypeVar("Result")
DEVICES = Path("/sys/devices")
PERFORMANCE = "performance"
EFFICIENCY = "efficiency"
_PERFORMANCE_CAPACITY = 0.75
"""A core counts as a performance core if Linux rates it at this fraction of the fastest, or more."""


def usable_cores() -> int:
    """Return how many cores this process may use. In a container or a batch job, that can be few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else psutil.cpu_count()
    return min([cores, *cgroups.core_quotas()])


@functools.cache
def core_kinds() -> dict[int, str]:
    """Return the kind of each logical core of a hybrid processor. It is empty if all are alike or unknown."""
    for read in (_kinds_on_intel, _kinds_by_capacity):
        with suppress(OSError, ValueError):
            kinds = read()
            if len(set(kinds.values())) > 1:
                return kinds
    return {}


def _kinds_on_intel() -> dict[int, str]:
    """Linux lists the cores of each kind in ranges, such as `0-7,16`."""
    kinds: dict[int, str] = {}
    for device, kind in (("cpu_core", PERFORMANCE), ("cpu_atom", EFFICIENCY)):
        for core_range in (DEVICES / device / "cpus").read_text().split(","):
            first, _, last = core_range.partition("-")
            kinds |= dict.fromkeys(range(int(first), int(last or first) + 1), kind)
    return kinds


def _kinds_by_capacity() -> dict[int, str]:
    """On Arm, Linux rates the speed of each core against that of the fastest."""
    capacities = {
        int(path.parent.name.removeprefix("cpu")): int(path.read_text())
        for path in DEVICES.glob("system/cpu/cpu[0-9]*/cpu_capacity")
    }
    least = _PERFORMANCE_CAPACITY * max(capacities.values(), default=0)
    return {core: PERFORMANCE if capacity >= least else EFFICIENCY for core, capacity in capacities.items()}


def on_one_core(work: Callable[[int | None], Result]) -> Result:
    """Return `work(core)`, with the calling thread pinned to its present core for as long as that takes.

    The system's scheduler has just chosen that core, and chooses again before the next call. So two runs
    side by side do not stay on the same one. Where a thread cannot be pinned, `core` is None.

    `work` must not start a process, which would inherit the pin and keep it.
    """
    if not hasattr(os, "sched_setaffinity"):
        return work(None)
    try:
        allowed = os.sched_getaffinity(0)
        threads_before = _thread_ids()
        core = _present_core()
    except OSError:
        return work(None)
    try:
        return work(core if _set_affinity(0, {core}) else None)
    finally:
        # Python raises KeyboardInterrupt on entering any Python function. With a helper or a context manager
        # here, Ctrl-C at that moment would leave the user's process pinned.
        try:  # noqa: SIM105
            os.sched_setaffinity(0, allowed)
        except OSError:
            pass
        # A new thread inherits the pin, and a pool's thread would keep it through all later cases.
        for thread in _thread_ids() - threads_before:
            _set_affinity(thread, allowed)


def _set_affinity(thread: int, cores: set[int]) -> bool:
    """Return False if a sandbox refuses, or if the thread has ended. Thread 0 is the calling one."""
    try:
        os.sched_setaffinity(thread, cores)
    except OSError:
        return False
    return True


def _thread_ids() -> set[int]:
    return {int(path.name) for path in Path("/proc/self/task").iterdir()}


def _present_core() -> int:
    core = _libc().sched_getcpu()
    if core < 0:
        raise OSError("The system does not say which core a thread is on.")
    return core


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
