"""The program that runs the AES job in a runtime. It is built on first use, in the user's cache folder."""

import json
import math
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from filelock import FileLock

from cipherbench.measure.engine.contestant import DroppedOut
from cipherbench.measure.engine.journal import digest
from cipherbench.measure.timing import Reading
from cipherbench.runtimes import toolchains
from cipherbench.runtimes.toolchains import DOTNET, ENVIRONMENT, JDK, OPENSSL, Found

OPENSSL_CLI = "openssl-cli"
LANGUAGES = ("csharp", "visual-basic", "java")
RUNTIMES = (*LANGUAGES, OPENSSL_CLI)
SOURCES = Path(__file__).parent / "programs"
PACKED_VARIABLE = "CIPHERBENCH_PROGRAMS"
"""Names a folder that `portable.pack` filled. The programs there are then run, and none is built."""
MANIFEST = "programs.json"
"""The file in that folder that gives each program's launcher and version."""
_AES_NI_BIT = 57
"""The bit of `OPENSSL_ia32cap` that stands for the AES instructions."""
_BUILD_SECONDS = 280


@dataclass(frozen=True)
class Program:
    """A command that is ready to run, with its environment."""

    name: str
    version: str
    command: tuple[str, ...]
    folder: Path | None = None
    """Its working folder. Its files are named from there, since a class path cannot hold every character."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, arguments: Sequence[str], source: Any, target: Any, allowance: float) -> Reading:
        """Time the whole process, with two open files as its standard input and output.

        The reading returns what it printed on standard error. `allowance` is as for `toolchains.run`.
        """
        command = [*self.command, *arguments]
        cpu_before = _cpu_seconds_of_children()
        began = time.perf_counter()
        printed = toolchains.run(
            self.name,
            command,
            allowance=allowance,
            environment=self.environment,
            cwd=self.folder,
            stdin=source,
            stdout=target,
        )
        seconds = time.perf_counter() - began
        return Reading(seconds, _cpu_seconds_of_children() - cpu_before, printed)


def _cpu_seconds_of_children() -> float:
    """Return the process time of all child processes that have ended. Windows does not count it."""
    times = os.times()
    return math.nan if sys.platform == "win32" else times.children_user + times.children_system


def ready(name: str, aes_instructions: bool = True) -> Program:
    """Return a runtime's program. Raise `DroppedOut`, with the cure, if it is missing or does not build."""
    if name == OPENSSL_CLI:
        found = OPENSSL.find()
        on_openssl = found.version.startswith("OpenSSL")
        switch = {} if aes_instructions else _without_aes(name, on_openssl)
        return Program(name, found.version, (found.commands["openssl"],), None, ENVIRONMENT | switch)
    launcher, version, folder = _packed(name) if os.environ.get(PACKED_VARIABLE) else _built_here(name)
    if name == "java":
        options = ["-XX:-UsePerfData"]
        if not aes_instructions:
            options.append("-XX:-UseAES")
        return Program(name, version, (launcher, *options, "-cp", ".", "Program"), folder, ENVIRONMENT)
    # .NET calls the system's library, which is OpenSSL everywhere but on Windows and macOS.
    switch = {} if aes_instructions else _without_aes(name, sys.platform not in ("win32", "darwin"))
    command = launcher, str(Path("out", "Program.dll"))
    return Program(name, version, command, folder, _dotnet_environment(launcher) | switch)


class _Build(NamedTuple):
    launcher: str
    """The path of `java` or `dotnet`."""
    version: str
    folder: Path


def _packed(name: str) -> _Build:
    folder = Path(os.environ[PACKED_VARIABLE]).absolute()
    try:
        entry = json.loads((folder / MANIFEST).read_bytes())[name]
    except (OSError, ValueError, KeyError):
        raise DroppedOut(f"{PACKED_VARIABLE} names no folder with a packed program of {name}") from None
    return _Build(str(folder / entry["launcher"]), entry["version"], folder / name)


def _built_here(name: str) -> _Build:
    if name == "java":
        found = JDK.find()
        build = [found.commands["javac"], "--release", str(JDK.oldest), "Program.java"]
        folder = _built("java", found, {"Program.java": "Program.java"}, build, ENVIRONMENT)
        return _Build(found.commands["java"], found.version, folder)

    found = DOTNET.find()
    source = {"csharp": "Program.cs", "visual-basic": "Program.vb"}[name]
    dotnet = found.commands["dotnet"]
    build = [
        *(dotnet, "build", "--configuration", "Release", "--output", "out"),
        *("--disable-build-servers", "--verbosity", "quiet", f"-p:SdkMajor={found.major}"),
        *("-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false"),
    ]
    sources = {source: source, f"{source}proj": "Program.proj", "nuget.config": "nuget.config"}
    folder = _built(name, found, sources, build, _dotnet_environment(dotnet))
    return _Build(dotnet, f".NET SDK {found.version}", folder)


def _dotnet_environment(launcher: str) -> dict[str, str]:
    return ENVIRONMENT | {"DOTNET_ROOT": str(Path(launcher).resolve().parent)}


def _without_aes(name: str, on_openssl: bool) -> dict[str, str]:
    """Return the variable that hides the AES instructions from OpenSSL, and leaves it the vector unit."""
    processor = platform.machine().lower()
    if on_openssl and processor in ("x86_64", "amd64"):
        return {"OPENSSL_ia32cap": f"~{1 << _AES_NI_BIT:#x}"}
    if on_openssl and processor in ("aarch64", "arm64"):
        return {"OPENSSL_armcap": "1"}
    raise DroppedOut(f"{name} has no switch for AES instructions on {platform.system()} ({processor})")


def _built(
    name: str,
    found: Found,
    sources: Mapping[str, str],
    command: Sequence[str],
    environment: Mapping[str, str],
) -> Path:
    """Return the folder in which `command` has built the sources, after building them if need be.

    `sources` maps each file's name in that folder to its name in `SOURCES`. A failed build leaves no folder.
    """
    cache = platformdirs.user_cache_path("cipherbench") / "runtimes"
    contents = [(SOURCES / each).read_bytes() for each in sources.values()]
    folder = cache / f"{name}-{digest(found.version, contents)}"
    if folder.is_dir():
        return folder
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"), tempfile.TemporaryDirectory() as scratch:
            if not folder.is_dir():
                # MSBuild gives meanings to characters that a user's name may hold, so it works elsewhere.
                for copy, source in sources.items():
                    shutil.copyfile(SOURCES / source, Path(scratch, copy))
                toolchains.run(
                    f"Building {name}",
                    command,
                    cwd=Path(scratch),
                    environment=environment,
                    allowance=_BUILD_SECONDS,
                )
                staging = folder.with_suffix(".part")
                shutil.copytree(scratch, staging, dirs_exist_ok=True)
                staging.rename(folder)
    except OSError as error:
        raise DroppedOut(f"{name} cannot be built in the user's cache folder: {error.strerror}") from error
    return folder
