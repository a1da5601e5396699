"""Each runtime's program, built on first use and kept in the user's cache folder."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import platformdirs
from filelock import FileLock

from cipherbench.measure.contestant import DroppedOut
from cipherbench.runtimes import process
from cipherbench.runtimes.toolchains import ENVIRONMENT, JDK, Found

SOURCES = Path(__file__).parent / "programs"
_BUILD_SECONDS = 280


def java_program(name: str, found: Found) -> Path:
    return _built(name, found, {"Program.java": "Program.java"}, _javac)


def dotnet_program(name: str, found: Found, extension: str) -> Path:
    sources = {each: each for each in (f"Program.{extension}", "nuget.config")}
    return _built(name, found, sources | {f"Program.{extension}proj": "Program.proj"}, _dotnet_build)


def sources_digest() -> str:
    return _digest(*(path.read_bytes() for path in sorted(SOURCES.iterdir())))


def _built(
    name: str, found: Found, sources: Mapping[str, str], build: Callable[[str, Found, Path], None]
) -> Path:
    """The folder for these sources and this compiler. It appears whole or not at all."""
    cache = platformdirs.user_cache_path("cipherbench") / "runtimes"
    folder = cache / f"{name}-{_digest(found.version.encode(), sources_digest().encode())}"
    if folder.is_dir():
        return folder
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"), tempfile.TemporaryDirectory() as scratch:
            if not folder.is_dir():
                # MSBuild gives meanings to characters that a user's name may hold, so it works elsewhere.
                for copy, source in sources.items():
                    shutil.copyfile(SOURCES / source, Path(scratch, copy))
                build(name, found, Path(scratch))
                shutil.copytree(scratch, staging := folder.with_suffix(".part"), dirs_exist_ok=True)
                staging.rename(folder)
    except OSError as error:
        raise DroppedOut(f"{name} cannot be built in the user's cache folder: {error.strerror}") from error
    return folder


def _javac(name: str, found: Found, folder: Path) -> None:
    command = [found.commands["javac"], "--release", str(JDK.oldest), "Program.java"]
    process.run(f"Building {name}", command, cwd=folder, environment=ENVIRONMENT, allowance=_BUILD_SECONDS)


def _dotnet_build(name: str, found: Found, folder: Path) -> None:
    command = [
        *(found.commands["dotnet"], "build", "--configuration", "Release", "--output", "out"),
        *("--disable-build-servers", "--verbosity", "quiet", f"-p:SdkMajor={found.major}"),
        *("-p:ImportDirectoryBuildProps=false", "-p:ImportDirectoryBuildTargets=false"),
    ]
    environment = dotnet_environment(found)
    process.run(f"Building {name}", command, cwd=folder, environment=environment, allowance=_BUILD_SECONDS)


def dotnet_environment(found: Found) -> dict[str, str]:
    return ENVIRONMENT | {"DOTNET_ROOT": str(Path(found.commands["dotnet"]).resolve().parent)}


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
