"""`cipherbench doctor`: report which back ends and runtimes work here, and what would add noise."""

import argparse
import sys
import textwrap
from pathlib import Path
from typing import Any

from cipherbench.cli import DONE, formatting, noise_sources
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.c_libraries.base import CLibrary
from cipherbench.measure.engine.contestant import DroppedOut
from cipherbench.measure.own import linked_files
from cipherbench.measure.system import machine
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.runtimes.toolchains import DOTNET, JDK, OPENSSL, Toolchain

_RUNTIMES = {"csharp": DOTNET, "visual-basic": DOTNET, "java": JDK, "openssl-cli": OPENSSL}
_DETAIL_COLUMN = 30
_WIDTH = 110


def run(arguments: argparse.Namespace) -> int:
    findings = noise_sources.examine()  # This comes first, while the command itself adds no load.
    toolchains = {toolchain: _runtime_entry(toolchain) for toolchain in set(_RUNTIMES.values())}
    report: dict[str, Any] = {
        "machine": {"key": machine.key(), **machine.record()},
        "backends": {name: _backend_entry(name) for name in registry.BUILT_IN},
        "runtimes": {name: toolchains[toolchain] for name, toolchain in _RUNTIMES.items()},
        "timing": [finding._asdict() for finding in findings],
    }
    if arguments.json:
        formatting.print_json(report)
    else:
        _print_report(report)
    return DONE


def _backend_entry(name: str) -> dict[str, Any]:
    if reason := why_untimeable(name):
        return {"available": False, "detail": reason}
    backend = registry.load(name)
    facts = backend.describe()
    if isinstance(backend, CLibrary):
        facts = facts | {"file": _whole_path(backend.library.path)}
    detail = "; ".join(value if key == "library" else f"{key}: {value}" for key, value in facts.items())
    return {"available": True, "detail": detail}


def _whole_path(library: str) -> str:
    """The system's loader is given only a name, such as `libcrypto.so.3`, and finds the folder itself."""
    if Path(library).is_absolute() or sys.platform != "linux":
        return library
    return str(linked_files.system_library(library))


def _runtime_entry(toolchain: Toolchain) -> dict[str, Any]:
    try:
        return {"available": True, "detail": toolchain.find().version}
    except DroppedOut as failure:
        return {"available": False, "detail": f"{failure}."}


def _print_report(report: dict[str, Any]) -> None:
    record = report["machine"]
    print(f"Processor: {record['processor']}, {record['usable_cores']} usable cores")
    print(f"Processor features: {', '.join(record['features']) or 'none that our ciphers can use'}")
    print(f"Memory: {record['memory_gib']} GiB")
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    print(textwrap.fill(f"Versions: {versions}", _WIDTH, subsequent_indent="  ", break_on_hyphens=False))

    _print_availability("Back ends (implementations of the ciphers, for --backend)", report["backends"])
    _print_availability(
        "Other runtimes (optional; only the study aes_platforms uses them)", report["runtimes"]
    )
    print("\nSources of noise in a benchmark")
    for finding in report["timing"]:
        _print_entry(finding["subject"], "warning" if finding["disturbs"] else "ok", finding["detail"])


def _print_availability(title: str, entries: dict[str, dict[str, Any]]) -> None:
    print(f"\n{title}")
    for name, entry in entries.items():
        _print_entry(name, "ok" if entry["available"] else "missing", entry["detail"])


def _print_entry(name: str, state: str, detail: str) -> None:
    wrapped = textwrap.fill(
        detail,
        _WIDTH,
        initial_indent=f"  {name:<19}{state}".ljust(_DETAIL_COLUMN),
        subsequent_indent=" " * _DETAIL_COLUMN,
        break_on_hyphens=False,
        break_long_words=False,
    )
    print(wrapped)
