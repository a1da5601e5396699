"""Finding, installing and running .NET, a JDK and OpenSSL. Whatever goes wrong raises `DroppedOut`."""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from cipherbench.crypto.backends.c_libraries.finding import INSTALLED
from cipherbench.measure.engine.contestant import DroppedOut

ENVIRONMENT = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
    "DOTNET_NOLOGO": "1",
    "DOTNET_LTTNG": "0",
    "DOTNET_EnableDiagnostics": "0",  # Otherwise a killed process would leave its sockets behind.
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    # In an ASCII locale, Java cannot open a folder that has an accent in its name.
    "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
}
_FOLDERS_OF_A_PREFIX = ("bin", "lib/dotnet", "dotnet", "Library/bin", "Library/lib/jvm/bin")
_INSTALLERS = ("micromamba", "mamba", "conda")
PATIENCE_SECONDS = 20.0
"""A program is taken to hang after this long, plus what its caller allows for the work."""
_WAITS = 10
"""The limit is waited out in this many parts, so that a long pause under Ctrl-Z uses up only one."""
_MESSAGE_LENGTH = 400


class Found(NamedTuple):
    """An installation of a toolchain."""

    commands: dict[str, str]
    """The path of each command, by its name."""
    version: str
    major: int


@dataclass(frozen=True)
class Toolchain:
    """How to recognise and install the tools of one runtime."""

    title: str
    package: str
    """The package on conda-forge, as `environment.yml` names it."""
    commands: tuple[str, ...]
    """The commands that must all exist. The first is asked for the version."""
    version_argument: str
    version_pattern: str
    """Matches the version, and captures its major number."""
    oldest: int
    """The oldest major version that works."""

    @property
    def prefix(self) -> Path:
        """Where it is installed. Each has its own folder, so one that fails does not hold up the others."""
        return INSTALLED / self.package.partition("=")[0]

    def find(self) -> Found:
        """Return the installation on PATH or, if that is missing or unusable, the one that `install` made."""
        ours = os.pathsep.join(str(self.prefix / folder) for folder in _FOLDERS_OF_A_PREFIX)
        problem = f"{self.title} is missing: {' or '.join(self.commands)} is not on PATH"
        for path in (None, ours):
            commands = {name: found for name in self.commands if (found := shutil.which(name, path=path))}
            if len(commands) == len(self.commands):
                try:
                    return self._identify(commands)
                except DroppedOut as failure:
                    problem = str(failure)
        raise DroppedOut(
            f"{problem}. With micromamba or conda, `make runtimes` or `python -m cipherbench.runtimes` "
            f"installs {self.package} from conda-forge"
        )

    def _identify(self, commands: dict[str, str]) -> Found:
        name = self.commands[0]
        printed = run(name, [commands[name], self.version_argument], environment=ENVIRONMENT)
        match = re.search(self.version_pattern, printed, re.MULTILINE)
        if not match:
            raise DroppedOut(f"{name} gave no version: {quoted(printed)}")
        if int(match[1]) < self.oldest:
            raise DroppedOut(f"{self.title} must be version {self.oldest} or later, and is {match[0]}")
        return Found(commands, match[0].strip(), int(match[1]))

    def install(self) -> None:
        from_conda_forge(self.package, self.prefix)


def from_conda_forge(package: str, prefix: Path) -> None:
    """Install a package into a folder of its own. Without micromamba, mamba or conda, do nothing."""
    installer = next(filter(None, map(shutil.which, _INSTALLERS)), None)
    if installer is None:
        return
    print(f"Installing {package} from conda-forge into {prefix}", file=sys.stderr)
    channel = ["--override-channels", "--channel", "conda-forge"]
    command = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel]
    shutil.rmtree(prefix, ignore_errors=True)  # An interrupted installation may have left something.
    subprocess.run([*command, package], stdin=subprocess.DEVNULL)


DOTNET = Toolchain(
    title="the .NET SDK",
    package="dotnet-sdk=10",
    commands=("dotnet",),
    version_argument="--version",
    version_pattern=r"^(\d+)\.\d+\.\d+\S*",
    oldest=8,
)
JDK = Toolchain(
    title="the JDK",
    package="openjdk=25",
    commands=("java", "javac"),
    version_argument="-version",
    version_pattern=r"^.*Runtime Environment.*\(build (\d+).*",
    oldest=11,
)
OPENSSL = Toolchain(
    title="OpenSSL",
    package="openssl",
    commands=("openssl",),
    version_argument="version",
    version_pattern=r"^\w+SSL (\d+)\.\d.*",
    oldest=1,
)
TOOLCHAINS = (DOTNET, JDK, OPENSSL)


def versions() -> dict[str, str | None]:
    """Return each toolchain's version by the name of its command, or None for one that is missing."""
    found: dict[str, str | None] = {}
    for toolchain in TOOLCHAINS:
        try:
            found[toolchain.commands[0]] = toolchain.find().version
        except DroppedOut:
            found[toolchain.commands[0]] = None
    return found


def run(
    name: str,
    command: Sequence[str | Path],
    *,
    allowance: float = 0,
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: Any = subprocess.DEVNULL,
    stdout: Any = None,
) -> str:
    """Run a command, and return what it printed. That includes its standard output unless `stdout` is given.

    `allowance` is the seconds that its work may take. One that overruns is killed, with its children.
    """
    streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
    if stdout is None:
        streams |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        process = subprocess.Popen(command, cwd=cwd, env={**os.environ, **(environment or {})}, **streams)
    except OSError as error:
        raise DroppedOut(f"{name} did not start: {error.strerror}") from error

    limit = PATIENCE_SECONDS + allowance
    hung = threading.Event()
    ended = threading.Event()

    def kill_if_it_hangs() -> None:
        if not any(ended.wait(limit / _WAITS) for _ in range(_WAITS)):
            hung.set()
            _kill_with_children(process)

    # `communicate(timeout=...)` polls for the exit, and its sleeps would be added to the process's time.
    watchdog = threading.Thread(target=kill_if_it_hangs)
    with process:
        try:
            watchdog.start()
            printed = b"".join(filter(None, process.communicate())).decode(errors="replace")
        except BaseException:
            _kill_with_children(process)
            raise
        finally:
            ended.set()
    said = quoted(printed, Path(command[0]).parent, cwd)
    if hung.is_set():
        raise DroppedOut(f"{name} hung, and was stopped after {limit:.0f} s: {said}")
    if process.returncode:
        raise DroppedOut(f"{name} ended with status {process.returncode}: {said}")
    return printed


def quoted(printed: str, *folders: Path | None) -> str:
    """Return a program's message on one short line, without the folders, which could name the user."""
    for folder in (*folders, Path.home()):
        if folder and folder.name:
            printed = printed.replace(str(folder), "...")
    text = " ".join(printed.split())
    if len(text) > _MESSAGE_LENGTH:
        half = _MESSAGE_LENGTH // 2
        return f"{text[:half]} ... {text[-half:]}"
    return text or "it said nothing"


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """A launcher script's children would otherwise run on, and hold its pipe open."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    process.kill()
