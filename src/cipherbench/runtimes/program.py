"""A runtime's program, ready to be run."""

import math
import os
import platform
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cipherbench.measure.contestant import DroppedOut
from cipherbench.measure.timing import Reading
from cipherbench.runtimes import building, process
from cipherbench.runtimes.toolchains import DOTNET, ENVIRONMENT, JDK, OPENSSL

OPENSSL_CLI = "openssl-cli"
LANGUAGES = ("csharp", "visual-basic", "java")
RUNTIMES = (*LANGUAGES, OPENSSL_CLI)


@dataclass(frozen=True)
class Program:
    name: str
    version: str
    command: tuple[str, ...]
    folder: Path | None = None
    """Where it runs. Its files are named from there, since a class path cannot hold every character."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, arguments: Sequence[str], source: Any, target: Any, allowance: float) -> Reading:
        """The time of the whole process, between two open files. It `returned` its standard error."""
        command, before, began = [*self.command, *arguments], os.times(), time.perf_counter()
        options: dict[str, Any] = {
            "environment": self.environment,
            "cwd": self.folder,
            "allowance": allowance,
        }
        printed = process.run(self.name, command, stdin=source, stdout=target, **options)
        seconds, after = time.perf_counter() - began, os.times()
        busy = after.children_user + after.children_system - before.children_user - before.children_system
        return Reading(seconds, math.nan if sys.platform == "win32" else max(0.0, busy), printed)


def ready(name: str, aes_instructions: bool = True) -> Program:
    """Raises `DroppedOut`, with the cure, if this runtime is missing or its program does not build."""
    if name == OPENSSL_CLI:
        found = OPENSSL.find()
        on_openssl = found.version.startswith("OpenSSL")
        masks = {} if aes_instructions else _masks(name, on_openssl)
        return Program(name, found.version, (found.commands["openssl"],), None, ENVIRONMENT | masks)
    if name == "java":
        found = JDK.find()
        switches = ["-XX:-UsePerfData", *([] if aes_instructions else ["-XX:-UseAES"])]
        command = (found.commands["java"], *switches, "-cp", ".", "Program")
        return Program(name, found.version, command, building.java_program(name, found), ENVIRONMENT)

    found, extension = DOTNET.find(), {"csharp": "cs", "visual-basic": "vb"}[name]
    # .NET calls the system's library, which is OpenSSL everywhere but on Windows and macOS.
    masks = {} if aes_instructions else _masks(name, sys.platform not in ("win32", "darwin"))
    folder = building.dotnet_program(name, found, extension)
    command = (found.commands["dotnet"], str(Path("out", "Program.dll")))
    return Program(
        name, f".NET SDK {found.version}", command, folder, building.dotnet_environment(found) | masks
    )


def _masks(name: str, on_openssl: bool) -> dict[str, str]:
    """What hides the processor's AES instructions from OpenSSL, and leaves it the vector unit."""
    processor = platform.machine().lower()
    if on_openssl and processor in ("x86_64", "amd64"):
        return {"OPENSSL_ia32cap": f"~{1 << 57:#x}"}
    if on_openssl and processor in ("aarch64", "arm64"):
        return {"OPENSSL_armcap": "1"}
    raise DroppedOut(f"{name} has no switch for AES instructions on {platform.system()} ({processor})")
