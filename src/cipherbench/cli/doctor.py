"""`cipherbench doctor`: what is here, and what would disturb timing, each with its cure."""

import argparse
import os
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from cipherbench.cli import DONE, output
from cipherbench.crypto.backends import registry
from cipherbench.measure import machine, noise
from cipherbench.measure.contestant import DroppedOut
from cipherbench.measure.memory import available_memory
from cipherbench.measure.selection import why_untimeable
from cipherbench.runtimes.toolchains import DOTNET, JDK, OPENSSL, Toolchain
from cipherbench.sizes import GiB, format_size

_RUNTIMES = {"csharp": DOTNET, "visual-basic": DOTNET, "java": JDK, "openssl-cli": OPENSSL}
_INDENT, _WIDTH = 30, 110
_WATCH_SECONDS = 0.5
_BUSY_CORES = 0.25
_UNSTEADY = 0.05
_CPU = Path("/sys/devices/system/cpu")


class Finding(NamedTuple):
    subject: str
    disturbs: bool
    detail: str


def run(arguments: argparse.Namespace) -> int:
    # First, before this command has started anything itself. A check that a system lacks is left out.
    found = [_load(), _steadiness(), _memory(), *_clock(), *_sharing(), *_environment()]
    toolchains = {each: _toolchain(each) for each in set(_RUNTIMES.values())}
    report: dict[str, Any] = {
        "machine": {"key": machine.key(), **machine.record()},
        "backends": {name: _backend(name) for name in registry.BUILT_IN},
        "runtimes": {name: toolchains[each] for name, each in _RUNTIMES.items()},
        "timing": [each._asdict() for each in found],
    }
    if arguments.json:
        output.print_json(report)
    else:
        _print(report)
    return DONE


def _backend(name: str) -> dict[str, Any]:
    if reason := why_untimeable(name):
        return {"available": False, "detail": reason}
    facts = registry.load(name).describe()
    detail = "; ".join(value if key == "library" else f"{key}: {value}" for key, value in facts.items())
    return {"available": True, "detail": detail}


def _toolchain(toolchain: Toolchain) -> dict[str, Any]:
    try:
        return {"available": True, "detail": toolchain.find().version}
    except DroppedOut as failure:
        return {"available": False, "detail": f"{failure}."}


def _print(report: dict[str, Any]) -> None:
    record = report["machine"]
    print(f"{record['processor']}, {record['usable_cores']} usable cores, {record['memory_gib']} GiB")
    print(f"Features: {', '.join(record['features']) or 'none that the kernels use'}")
    print(", ".join(f"{name} {version}" for name, version in record["versions"].items()))
    for title, section in {
        "Back ends": "backends",
        "Runtimes, for the study aes_platforms": "runtimes",
    }.items():
        print(f"\n{title}")
        for name, entry in report[section].items():
            _line(name, "ok" if entry["available"] else "missing", entry["detail"])
    print("\nTiming")
    for entry in report["timing"]:
        _line(entry["subject"], "warning" if entry["disturbs"] else "ok", entry["detail"])


def _line(name: str, state: str, detail: str) -> None:
    start = f"  {name:<19}{state}".ljust(_INDENT)
    indents = {"initial_indent": start, "subsequent_indent": " " * _INDENT}
    print(textwrap.fill(detail, _WIDTH, break_on_hyphens=False, break_long_words=False, **indents))  # type: ignore[arg-type]


def _finding(subject: str, disturbs: bool, fact: str, cure: str) -> Finding:
    return Finding(subject, bool(disturbs), f"{fact} {cure}" if disturbs else fact)


def _load() -> Finding:
    busy = sum(psutil.cpu_percent(_WATCH_SECONDS, percpu=True)) / 100
    fact = f"Other programs keep {busy:.1f} of {psutil.cpu_count()} cores busy."
    return _finding("load", busy > _BUSY_CORES, fact, "Close them, or wait for them to end.")


def _steadiness() -> Finding:
    end, times = time.perf_counter() + _WATCH_SECONDS, [noise.reference_seconds()]
    while time.perf_counter() < end:
        times.append(noise.reference_seconds())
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
    for name, effect in machine.HINDERING.items():
        if name in os.environ:  # Even an empty one hides OpenSSL's instructions.
            yield Finding("environment", True, f"{name} is set, which {effect}. Unset it.")


def _setting(path: Path) -> str:
    return path.read_text().strip() if os.access(path, os.R_OK) else ""
