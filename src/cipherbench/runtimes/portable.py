"""Packing the built programs for a Linux host that has neither .NET nor Java, with just enough of each.

What is left out is never loaded by the programs, so it changes no time but that of starting a process.
"""

import json
import shutil
from pathlib import Path

from cipherbench.runtimes import toolchains
from cipherbench.runtimes.program import LANGUAGES, MANIFEST, Program, ready
from cipherbench.sizes import KiB

_SMALL = 128 * KiB
"""All smaller files of .NET's shared framework are kept. Most of them only forward to the large ones."""
_LARGE_AND_NEEDED = [
    "libhostpolicy.so",
    "libcoreclr.so",
    "libclrjit.so",
    "libSystem.Native.so",
    "libSystem.Security.Cryptography.Native.OpenSsl.so",
    "Microsoft.VisualBasic.Core.dll",
    "System.Private.CoreLib.dll",
    "System.Security.Cryptography.dll",
    "System.Collections.dll",
    "System.Collections.Concurrent.dll",
    "System.Console.dll",
    "System.Memory.dll",
]
"""These larger files are kept too. AES is not among them: .NET takes it from the host's own OpenSSL."""


def pack(folder: Path) -> None:
    """Fill a folder that `CIPHERBENCH_PROGRAMS` can then name, wherever it is moved to."""
    programs = {name: ready(name) for name in LANGUAGES}
    launchers = dict.fromkeys(LANGUAGES, _trimmed_dotnet(programs["csharp"], folder / "dotnet"))
    launchers["java"] = _trimmed_java(programs["java"], folder / "jre")
    manifest = {}
    for name, program in programs.items():
        assert program.folder
        shutil.copytree(program.folder, folder / name, ignore=shutil.ignore_patterns("obj"))
        launcher = launchers[name].relative_to(folder).as_posix()
        manifest[name] = {"launcher": launcher, "version": f"{program.version}, trimmed"}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2), "utf-8")


def _trimmed_dotnet(program: Program, target: Path) -> Path:
    """Copy the newest runtime, which is the one that the SDK builds for, and return the copy's launcher."""
    root = Path(program.command[0]).resolve().parent
    versions = root.glob("shared/Microsoft.NETCore.App/*")
    framework = max(versions, key=lambda path: int(path.name.partition(".")[0]))
    shutil.copytree(root / "host", target / "host")
    kept = target / framework.relative_to(root)
    kept.mkdir(parents=True)
    for path in framework.iterdir():
        if path.stat().st_size < _SMALL or path.name in _LARGE_AND_NEEDED:
            shutil.copy(path, kept)
    return Path(shutil.copy(root / "dotnet", target))


def _trimmed_java(program: Program, target: Path) -> Path:
    """Have `jlink` make a runtime of only the module that has `javax.crypto`, and return its launcher."""
    jlink = Path(program.command[0]).resolve().with_name("jlink")
    options = ["--add-modules", "java.base", "--strip-debug", "--no-header-files", "--no-man-pages"]
    toolchains.run("jlink", [jlink, *options, "--output", target], allowance=120)
    return target / "bin/java"
