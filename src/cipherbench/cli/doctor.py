"""`cipherbench doctor`."""

import argparse
import textwrap
from typing import Any

from cipherbench import adapters
from cipherbench.cli import output, status
from cipherbench.measure import hazards, machine
from cipherbench.measure.contestant import DroppedOut
from cipherbench.measure.selection import why_untimeable
from cipherbench.runtimes.toolchains import DOTNET, JDK, OPENSSL, Toolchain

_RUNTIMES = {"csharp": DOTNET, "visual-basic": DOTNET, "java": JDK, "openssl-cli": OPENSSL}
_INDENT, _WIDTH = 30, 110


def run(arguments: argparse.Namespace) -> int:
    found = hazards.look()  # First, before this command has started anything itself.
    toolchains = {each: _toolchain(each) for each in set(_RUNTIMES.values())}
    report: dict[str, Any] = {
        "machine": {"key": machine.key(), **machine.record()},
        "backends": {name: _backend(name) for name in adapters.NAMES},
        "runtimes": {name: toolchains[each] for name, each in _RUNTIMES.items()},
        "timing": [each._asdict() for each in found],
    }
    if arguments.json:
        output.print_json(report)
    else:
        _print(report)
    return status.DONE


def _backend(name: str) -> dict[str, Any]:
    if reason := why_untimeable(name):
        return {"available": False, "detail": reason}
    facts = adapters.load(name).describe()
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
