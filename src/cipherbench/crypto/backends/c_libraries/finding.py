"""Finding a C library on this machine, and loading it only once another process has survived doing so."""

import ctypes
import ctypes.util
import functools
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, NamedTuple

from cipherbench.crypto import notices
from cipherbench.errors import BackendUnavailable

PATH_VARIABLE = "CIPHERBENCH_LIBRARY_PATH"
INSTALLED = Path(sys.prefix) / "runtimes"
"""What `make runtimes` installs lies here, inside Python's own environment, in a folder for each package."""

_FOLDERS_OF_PACKAGE_MANAGERS = (
    Path(sys.prefix) / "lib",  # conda
    Path(sys.prefix) / "Library/bin",  # conda on Windows
    Path("/opt/homebrew/lib"),
    Path("/usr/local/lib"),
)
# With RTLD_DEEPBIND, a library calls its own functions even if Python has loaded another release of it.
_MODE = ctypes.RTLD_LOCAL | getattr(os, "RTLD_DEEPBIND", 0)
_TRIAL = """
import ctypes, sys
path, mode, start, version = sys.argv[1:]
try:
    library = ctypes.CDLL(path, int(mode))
    if start:
        library[start]()
    if version:
        ask = library[version]
        ask.restype = ctypes.c_char_p
        print(ask(None).decode())
except (OSError, AttributeError) as error:
    sys.exit(str(error))
"""
_TRIAL_SECONDS = 30


class Package(NamedTuple):
    """What it takes to find one library, to learn its version, and to tell the user how to install it."""

    name: str
    """The back end's name, which is also the start of the file's."""
    version_function: str = ""
    """It takes a null pointer or nothing, and returns the version as text. A library may have none."""
    oldest: tuple[int, ...] = ()
    debian: str = ""
    fedora: str = ""
    homebrew: str = ""
    conda: str = ""
    start_function: str = ""
    """It takes nothing, and must be called before any other."""
    python_package: str = ""
    """For a library that no system packages: the Python package whose extension module holds it."""

    @property
    def prefix(self) -> Path:
        """Where `make runtimes` installs it, if the system lacks it."""
        return INSTALLED / self.conda

    @property
    def advice(self) -> str:
        if self.python_package:
            return (
                f"Run `pip install {self.python_package}`, which needs a C compiler, "
                f"or name the library's folder in {PATH_VARIABLE}."
            )
        return (
            f"Run `sudo apt-get install {self.debian}`, `sudo dnf install {self.fedora}`, "
            f"`brew install {self.homebrew}` or `conda install -c conda-forge {self.conda}`, "
            f"or name its folder in {PATH_VARIABLE}."
        )


class Loaded:
    """A library in this process. Its functions are attributes, and take and return whole registers."""

    def __init__(self, path: str, version: str, was_named: bool) -> None:
        self.path = path
        self._was_named = was_named
        self.version = version
        self.version_numbers = _numbers(version)
        self._library = ctypes.CDLL(path, _MODE)

    @functools.cached_property
    def build(self) -> str:
        """The version and, for a file that the user chose, a digest that tells two builds of it apart."""
        if not self._was_named:
            return self.version
        return f"{self.version} (sha256 {hashlib.sha256(Path(self.path).read_bytes()).hexdigest()[:12]})"

    def address(self, function: str) -> int:
        """The address of a function, for an adapter to call."""
        return ctypes.cast(getattr(self._library, function), ctypes.c_void_p).value or 0

    def has(self, function: str) -> bool:
        return hasattr(self._library, function)

    def call(self, function: str, *arguments: Any) -> int:
        """Call a function that returns an `int`. An integer argument may be a number or an address."""
        return self._typed(function, ctypes.c_int, len(arguments))(*arguments)

    def new(self, function: str, *arguments: Any) -> int:
        """Call a function that returns a pointer, which is 0 if it has failed."""
        return self._typed(function, ctypes.c_void_p, len(arguments))(*arguments) or 0

    @functools.cache  # noqa: B019, since a library is never unloaded.
    def _typed(self, function: str, result: Any, argument_count: int) -> Any:
        return ctypes.CFUNCTYPE(result, *[ctypes.c_void_p] * argument_count)(self.address(function))


def load(package: Package) -> Loaded:
    """Return the library, or raise `BackendUnavailable` with the cause and the remedy."""
    found = _load_or_explain(package, os.environ.get(PATH_VARIABLE, ""))
    if isinstance(found, str):
        raise BackendUnavailable(found)
    return found


def forget() -> None:
    """Look again next time, since a library has been installed."""
    _load_or_explain.cache_clear()


@functools.cache
def _load_or_explain(package: Package, search_path: str) -> Loaded | str:
    # A file in a folder that the user named is the one that they mean. No other may take its place.
    chosen = next(
        (path for folder in _named_folders(search_path) for path in _files_in(folder, package)), None
    )
    problem = f"{package.name} was not found"
    for path in [chosen] if chosen else _usual_places(package):
        try:
            library = Loaded(path, _version_in_another_process(package, path), was_named=bool(chosen))
        except (OSError, BackendUnavailable) as error:
            problem = f"{package.name} cannot be used: {Path(path).name} {error}"
            continue
        if package.start_function:
            library.call(package.start_function)
        return library
    if chosen:
        return f"{problem}. Mend it, or take its folder out of {PATH_VARIABLE}."
    return f"{problem}. {package.advice}"


@functools.cache
def _named_folders(search_path: str) -> list[Path]:
    folders = [Path(folder).expanduser().absolute() for folder in search_path.split(os.pathsep) if folder]
    for folder in folders:
        if not folder.is_dir():
            print(f"{PATH_VARIABLE} names {folder}, which is not a folder.", file=notices.stream())
    return folders


def _extension_modules(package: Package) -> dict[str, str]:
    """The compiled files of the library's Python package, each with that package's name and version."""
    installed = metadata.distributions(name=package.python_package) if package.python_package else ()
    return {
        str(file.locate()): f"of {package.python_package} {each.version}"
        for each in installed
        for file in each.files or ()
        if file.name.endswith(tuple(EXTENSION_SUFFIXES))
    }


def _usual_places(package: Package) -> Iterator[str]:
    yield from _extension_modules(package)
    if known_to_the_system := ctypes.util.find_library(package.name.removeprefix("lib")):
        yield known_to_the_system
    for folder in (*_FOLDERS_OF_PACKAGE_MANAGERS, package.prefix / "lib", package.prefix / "Library/bin"):
        yield from _files_in(folder, package)


def _files_in(folder: Path, package: Package) -> list[str]:
    """Files such as `libcrypto.so.3`, `libcrypto.3.dylib` or `libcrypto-3-x64.dll`, newest first."""
    pattern = rf"{package.name}(\.so(\.\d+)*|(\.\d+)*\.dylib|(-\d+.*)?\.dll)"
    files = [path for path in folder.glob(f"{package.name}*") if re.fullmatch(pattern, path.name)]
    return [str(path) for path in sorted(files, key=lambda path: _numbers(path.name), reverse=True)]


def _version_in_another_process(package: Package, path: str) -> str:
    """A library built for another processor may crash as it loads, which must not end this process."""
    arguments = [path, str(_MODE), package.start_function, package.version_function]
    command = [sys.executable, "-I", "-S", "-c", _TRIAL, *arguments]
    try:
        trial = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise BackendUnavailable("hangs when it is loaded") from None
    if trial.returncode == 1:
        raise BackendUnavailable(f"does not load ({trial.stderr.strip().removeprefix(f'{path}: ')})")
    if trial.returncode:
        raise BackendUnavailable(f"crashes when it is loaded, with status {trial.returncode}")

    if not package.version_function:
        return _extension_modules(package).get(path, "of an unknown version")
    match = re.search(r"\d+(\.\d+)+", trial.stdout)
    if not match or _numbers(match[0]) < package.oldest:
        oldest = ".".join(map(str, package.oldest))
        raise BackendUnavailable(f"is version {trial.stdout.strip()}, and must be {oldest} or later")
    return match[0]


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))
