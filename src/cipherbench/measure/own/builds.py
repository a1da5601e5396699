"""A build is a reader's shared library with the libraries that it links. Each is loaded apart from the rest.

Left to itself, the system's loader mixes builds up in three ways:

- It takes a library that is already loaded for any other of the same name, such as a second `libcore.so`.
- It maps the file itself, so a new build that is copied over the old one crashes the process.
- It prefers a function of Python or libc, such as `step`, to the library's own function of that name.

So on Linux we load private copies that link each other by their paths, and put their own symbols first.
`dlmopen` would do part of this, but a process can call it only about a dozen times.
"""

import ctypes
import ctypes.util
import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cipherbench.errors import BackendUnavailable
from cipherbench.measure.own.elf import SharedObject, with_origin

_RUNTIME = re.compile(
    r"(ld-linux[\w-]*|ld64|lib(c|m|mvec|dl|rt|util|resolv|pthread|gcc_s|stdc\+\+|gomp|[a-z]+san))\.so[.\d]*"
)
"""The parts of the C and C++ runtime. A process has room for one of each, so they are no part of a build."""
_RTLD_DI_LINKMAP = 2

_first_loaded: dict[Path, str] = {}
"""The digest of each file that this process has loaded where it lies."""


class File(NamedTuple):
    path: Path
    digest: str
    linked_as: tuple[str, ...] = ()
    """The names by which the other files of the build ask for it."""


class Build(NamedTuple):
    """It travels to another process as paths and digests, and is the same code there or an error."""

    files: tuple[File, ...]
    """The library that the reader named comes first."""

    def description(self) -> str:
        """It ends with the library's own digest."""
        return "; ".join(f"{each.path.name}, SHA-256 {each.digest}" for each in reversed(self.files))


def find(name: str) -> Build:
    """`name` is a file, or a library that the system knows. Call this only in a process that may crash."""
    try:
        path = Path(name).resolve() if Path(name).is_file() else _installed(name)
        build = Build(_with_linked_files(path) if sys.platform == "linux" else (File(path, _digest(path)),))
        load(build)
    except (OSError, ValueError, BackendUnavailable) as error:
        raise ValueError(f"The library {name!r} cannot be loaded: {str(error).rstrip('.')}.") from None
    return build


def _installed(name: str) -> Path:
    """The file that this process would load under a name."""
    # The name without a version is a link, which comes only with a system's package for developers.
    stem = re.fullmatch(r"lib([\w+-]+)\.(?:so|dylib)", name)
    if sys.platform != "linux":
        if found := ctypes.util.find_library(stem[1] if stem else name):
            return Path(found).resolve()
        raise ValueError("there is no such file")
    try:
        library = ctypes.CDLL(name)
    except OSError:
        if not (versioned := stem and ctypes.util.find_library(stem[1])):
            raise
        library = ctypes.CDLL(versioned)
    link_map = ctypes.POINTER(ctypes.c_char_p)()  # Its second field is the file's name.
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return Path(os.fsdecode(link_map[1])).resolve()


def _with_linked_files(library: Path) -> tuple[File, ...]:
    """The library, and the files that a C program would load with it, apart from the runtime."""
    paths = [library]
    names: dict[str, Path] = {}
    found: dict[str, Path] = {}
    for path in paths:  # The list grows as we go.
        needed = SharedObject(path.read_bytes()).needed()
        if not found.keys() >= set(needed):
            found = _as_ldd_finds(path) | found
        for name in needed:
            if name in names or _RUNTIME.fullmatch(Path(name).name):
                continue
            if "/" in name:
                file = Path(with_origin(name, path.parent)).absolute()
            else:  # Python may know more folders than `ldd` does, such as that of a conda environment.
                file = found.get(name) or _other_name_of(paths, name) or _installed(name)
            names[name] = next((each for each in paths if each.samefile(file)), file)
            if names[name] not in paths:
                paths.append(file)
    return tuple(
        File(path, _digest(path), tuple(name for name in names if names[name] == path)) for path in paths
    )


def _as_ldd_finds(library: Path) -> dict[str, Path]:
    """Asked in a new process, where nothing that Python has loaded can stand in for a file."""
    listing = os.fsdecode(subprocess.run(["ldd", library], capture_output=True).stdout)
    lines = re.findall(r"^\t(.+?) => (.+) \(0x[0-9a-f]+\)$", listing, re.MULTILINE)
    return {name: Path(path).absolute() for name, path in lines}


def _other_name_of(paths: Iterable[Path], name: str) -> Path | None:
    """`ldd` lists a file once, even if it is linked both as `libcore.so` and as `libcore.so.1`."""
    for path in paths:
        if path.with_name(name).exists() and path.samefile(path.with_name(name)):
            return path
    return None


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def load(build: Build) -> ctypes.CDLL:
    """Once this returns, nothing that happens to the files can change the code that runs."""
    contents = [_content_of(file) for file in build.files]
    # A file that is mapped outlives its name. Windows alone refuses to delete it.
    with tempfile.TemporaryDirectory(prefix="cipherbench-", ignore_cleanup_errors=True) as folder:
        try:
            if sys.platform == "linux":
                library = _load_copies(build, contents, Path(folder))
            else:
                library = _load_alone(build.files[0], contents[0], Path(folder))
        except OSError as error:
            raise BackendUnavailable(
                f"{str(error).replace(folder + os.sep, '')}. The files of {build.files[0].path.name} are "
                f"loaded from copies in {tempfile.gettempdir()}, which TMPDIR can change."
            ) from None
    if hasattr(library, "sodium_init"):  # Without it, libsodium runs its slow portable code.
        library.sodium_init()
    return library


def _content_of(file: File) -> bytes:
    content = file.path.read_bytes() if file.path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != file.digest:
        raise BackendUnavailable(
            f"{file.path} is missing here, or has changed since it was added. Add it again."
        )
    return content


def _load_copies(build: Build, contents: list[bytes], folder: Path) -> ctypes.CDLL:
    copies = [folder / f"{number}-{file.path.name}" for number, file in enumerate(build.files)]
    links = {
        name: str(copy) for file, copy in zip(build.files, copies, strict=True) for name in file.linked_as
    }
    for file, content, copy in zip(build.files, contents, copies, strict=True):
        copy.write_bytes(SharedObject(content).relinked(str(copy), links, origin=file.path.parent))
    return ctypes.CDLL(str(copies[0]), os.RTLD_LOCAL | os.RTLD_DEEPBIND)


def _load_alone(file: File, content: bytes, folder: Path) -> ctypes.CDLL:
    """On macOS and Windows. A copy would not find the libraries beside the file, so it is the last resort."""
    if _first_loaded.setdefault(file.path, file.digest) == file.digest:
        return ctypes.CDLL(str(file.path))
    copy = folder / file.path.name  # It was built again, and its own path would give the old code.
    copy.write_bytes(content)
    return ctypes.CDLL(str(copy))
