"""Loading a build, which is a user's shared library with the libraries that it links, in isolation.

The system's loader would mix builds up in three ways:

- It reuses a loaded library for any other of the same name, such as a second build's `libcore.so`.
- It maps the file itself, so a new build that is copied over the old one crashes the process.
- It prefers a function of Python or libc, such as `step`, to the library's own function of that name.

So on Linux we load private copies that link each other by their paths, and put their own symbols first.
`dlmopen` would do part of this, but a process can call it only about a dozen times.
"""

import ctypes
import functools
import hashlib
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from cipherbench.errors import BackendUnavailable
from cipherbench.measure.own import linked_files
from cipherbench.measure.own.elf import SharedObject

_first_loaded: dict[Path, str] = {}
"""The digest of each file that this process has loaded from its own path, and not from a copy."""


class File(NamedTuple):
    """One shared library of a build."""

    path: Path
    digest: str
    linked_as: tuple[str, ...] = ()
    """The names by which the other files of the build link it."""


class Build(NamedTuple):
    """The paths and digests of a build's files. Another process loads the same code from them, or fails."""

    files: tuple[File, ...]
    """The library that the user named comes first."""

    def description(self) -> str:
        """Return each file's name and digest, ending with those of the library that the user named."""
        return "; ".join(f"{each.path.name}, SHA-256 {each.digest}" for each in reversed(self.files))


def find(name: str) -> Build:
    """Find and load the build of a file, or of a library that the system knows by this name.

    Loading runs the library's code, so call this only in a worker process, which may crash.
    """
    try:
        library = Path(name).resolve() if Path(name).is_file() else linked_files.system_library(name)
        names_of = linked_files.with_dependencies(library) if sys.platform == "linux" else {library: []}
        files = [File(path, _digest(path.read_bytes()), tuple(names)) for path, names in names_of.items()]
        build = Build(tuple(files))
        load(build)
    except (OSError, ValueError, BackendUnavailable) as error:
        raise ValueError(f"The library {name!r} cannot be loaded: {str(error).rstrip('.')}.") from None
    return build


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@functools.cache
def load(build: Build) -> ctypes.CDLL:
    """Load a build. Once this returns, nothing that happens to the files can change the code that runs."""
    contents = [_verified_content(file) for file in build.files]
    # A loaded library keeps working after its file is deleted. Only Windows refuses to delete it.
    with tempfile.TemporaryDirectory(prefix="cipherbench-", ignore_cleanup_errors=True) as folder:
        try:
            if sys.platform == "linux":
                library = _load_copies(build, contents, Path(folder))
            else:
                library = _load_without_isolation(build.files[0], contents[0], Path(folder))
        except OSError as error:
            raise BackendUnavailable(
                f"{str(error).replace(folder + os.sep, '')}. The files of {build.files[0].path.name} are "
                f"loaded from copies in {tempfile.gettempdir()}, which TMPDIR can change."
            ) from None
    if hasattr(library, "sodium_init"):  # Without it, libsodium runs its slow portable code.
        library.sodium_init()
    return library


def _verified_content(file: File) -> bytes:
    content = file.path.read_bytes() if file.path.is_file() else b""
    if _digest(content) != file.digest:
        raise BackendUnavailable(
            f"{file.path} is missing here, or has changed since it was added. Add it again."
        )
    return content


def _load_copies(build: Build, contents: list[bytes], folder: Path) -> ctypes.CDLL:
    copies = [folder / f"{number}-{file.path.name}" for number, file in enumerate(build.files)]
    links: dict[str, str] = {}
    for file, copy in zip(build.files, copies, strict=True):
        links |= dict.fromkeys(file.linked_as, str(copy))
    for file, content, copy in zip(build.files, contents, copies, strict=True):
        copy.write_bytes(SharedObject(content).relinked(str(copy), links, origin=file.path.parent))
    # RTLD_DEEPBIND puts the build's own symbols before those that the process already has.
    return ctypes.CDLL(str(copies[0]), os.RTLD_LOCAL | os.RTLD_DEEPBIND)


def _load_without_isolation(file: File, content: bytes, folder: Path) -> ctypes.CDLL:
    """Load a library on macOS or Windows. A copy cannot find the libraries beside it, so is a last resort."""
    if _first_loaded.setdefault(file.path, file.digest) == file.digest:
        return ctypes.CDLL(str(file.path))
    copy = folder / file.path.name  # It was built again, and its own path would give the old code.
    copy.write_bytes(content)
    return ctypes.CDLL(str(copy))
