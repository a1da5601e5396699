"""Finding the file of a shared library, and the files of the libraries that it links."""

import ctypes
import ctypes.util
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from cipherbench.measure.own.elf import SharedObject, with_origin

_RUNTIME = re.compile(
    r"(ld-linux[\w-]*|ld64|lib(c|m|mvec|dl|rt|util|resolv|pthread|gcc_s|stdc\+\+|gomp|[a-z]+san))\.so[.\d]*"
)
"""The libraries of the C and C++ runtime. A process can hold only one of each, so all builds share them."""
_RTLD_DI_LINKMAP = 2


def system_library(name: str) -> Path:
    """Return the file that this process would load for a name such as `libsodium.so`."""
    # A name without a version is only a link, which comes with a system's package for developers. Where that
    # is missing, `find_library("sodium")` finds the name with the version.
    unversioned = re.fullmatch(r"lib([\w+-]+)\.(?:so|dylib)", name)
    if sys.platform != "linux":
        found = ctypes.util.find_library(unversioned[1] if unversioned else name)
        if not found:
            raise ValueError("there is no such file")
        return Path(found).resolve()
    try:
        return _file_of(ctypes.CDLL(name))
    except OSError:
        versioned = ctypes.util.find_library(unversioned[1]) if unversioned else None
        if not versioned:
            raise
    return _file_of(ctypes.CDLL(versioned))


def _file_of(library: ctypes.CDLL) -> Path:
    link_map = ctypes.POINTER(ctypes.c_char_p)()  # The second field of this C structure is the file's name.
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return Path(os.fsdecode(link_map[1])).resolve()


def with_dependencies(library: Path) -> dict[Path, list[str]]:
    """Return the library and then every file that a C program on Linux would load with it, but the runtime.

    Each file comes with the names by which the others link it.
    """
    names_of: dict[Path, list[str]] = {library: []}
    found_by_ldd: dict[str, Path] = {}
    waiting = [library]
    while waiting:
        path = waiting.pop(0)
        needed = SharedObject(path.read_bytes()).needed()
        if any(name not in found_by_ldd for name in needed):
            found_by_ldd = _ask_ldd(path) | found_by_ldd
        for name in needed:
            if _RUNTIME.fullmatch(Path(name).name) or any(name in names for names in names_of.values()):
                continue
            file = _locate(name, linked_by=path, found_by_ldd=found_by_ldd, known_files=names_of)
            known = next((each for each in names_of if each.samefile(file)), None)
            if known:
                names_of[known].append(name)
            else:
                names_of[file] = [name]
                waiting.append(file)
    return names_of


def _locate(name: str, linked_by: Path, found_by_ldd: dict[str, Path], known_files: Iterable[Path]) -> Path:
    if "/" in name:
        return Path(with_origin(name, linked_by.parent)).absolute()
    if name in found_by_ldd:
        return found_by_ldd[name]
    # `ldd` lists a file once, even if it is linked both as `libcore.so` and as `libcore.so.1`.
    for file in known_files:
        if file.with_name(name).exists() and file.samefile(file.with_name(name)):
            return file
    return system_library(name)  # Python may search more folders than `ldd`, such as conda's.


def _ask_ldd(library: Path) -> dict[str, Path]:
    """`ldd` runs in a new process, where no library that Python has loaded can take the place of a file."""
    listing = os.fsdecode(subprocess.run(["ldd", library], capture_output=True).stdout)
    lines = re.findall(r"^\t(.+?) => (.+) \(0x[0-9a-f]+\)$", listing, re.MULTILINE)
    return {name: Path(path).absolute() for name, path in lines}
