"""Digests of a reader's code that are the same in the next process, so that an interrupted run can resume.

A pickle will not do: it holds random names for classes and Numba functions, has sets in any order, and gives
only the name of whatever is imported.
"""

import ctypes
import functools
import hashlib
import inspect
import os
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

_NOT_BEHAVIOUR = ("__doc__", "__dict__", "__weakref__", "__slotnames__")
"""Attributes of a class. Copying an instance is enough to add the last."""
_SHARED_BY_CHANCE = (tuple, frozenset, types.CodeType)
"""Whether two equal ones are the same object may differ between a source file and its cached bytecode."""


def of_values(*values: Any) -> str:
    """Of functions and data, with the helpers and constants that they refer to."""
    digest, waiting = hashlib.sha256(), list(values)
    seen: dict[int, tuple[int, Any]] = {}
    while waiting:
        value = waiting.pop()
        digest.update(type(value).__qualname__.encode())
        if isinstance(value, bytes | bytearray):
            digest.update(hashlib.sha256(value).digest())
        elif isinstance(value, int):
            digest.update(hex(value).encode())  # Python refuses to write a very long one in decimal.
        elif isinstance(value, str | float | complex | None):
            digest.update(repr(value).encode())
        elif id(value) in seen and not isinstance(value, _SHARED_BY_CHANCE):
            digest.update(f"as number {seen[id(value)][0]}".encode())
        else:
            seen[id(value)] = len(seen), value  # Holding the value keeps its id from being reused.
            parts = list(_parts(value))
            digest.update(f"of {len(parts)} parts".encode())
            waiting.extend(parts)
    return digest.hexdigest()


def _parts(value: Any) -> Iterable[Any]:
    match value:
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(value, key=repr)
        case dict() | types.MappingProxyType():
            return value.items()
        case types.ModuleType():  # Its code is among the loaded files.
            return value.__name__, vars(value).get("__version__")
        case ctypes.CDLL():  # So is its code, and its handle is new in each process.
            return ()
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case types.FunctionType():
            return value.__code__, value.__defaults__, value.__kwdefaults__, *_surroundings(value)
        case types.CellType():
            return _unless_it_fails(lambda: [value.cell_contents])
        case property():
            return [value.fget]
        case type() if _is_the_readers(sys.modules.get(value.__module__)):
            members = {name: each for name, each in vars(value).items() if name not in _NOT_BEHAVIOUR}
            return value.__qualname__, value.__bases__, members
        case type():
            return value.__module__, value.__qualname__
    if inspect.getattr_static(value, "__wrapped__", None):  # By Numba, a cache or `staticmethod`.
        return value.__wrapped__, inspect.getattr_static(value, "targetoptions", None)
    # What cannot be pickled, such as a lock or a function of ctypes, is known by its type alone.
    return _unless_it_fails(lambda: [value.__reduce_ex__(4)])


def _unless_it_fails(parts: Callable[[], list[Any]]) -> list[Any]:
    try:
        return parts()
    except Exception:
        return []


def _surroundings(function: types.FunctionType) -> tuple[Any, Mapping[str, Any]]:
    """The closure and, of a reader's function, the global variables that it names."""
    if _is_installed(function.__code__.co_filename):
        return function.__closure__, {}
    names, codes = set[str](), [function.__code__]
    for code in codes:  # The list grows by the functions and comprehensions within.
        names.update(code.co_names)
        codes.extend(each for each in code.co_consts if isinstance(each, types.CodeType))
    used = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
    return function.__closure__, used


def of_loaded_files() -> str:
    """Of the modules and shared libraries in this process that were not installed, and so may be edited."""
    files = {_file_of(module) for module in list(sys.modules.values())}
    if (maps := Path("/proc/self/maps")).exists():
        rows = (os.fsdecode(line).split(maxsplit=5) for line in maps.read_bytes().splitlines())
        files.update(row[5] for row in rows if len(row) == 6 and "x" in row[1])  # Those that hold code.
    own = [Path(file) for file in files if file and not _is_installed(file)]
    return of_values(*sorted(path.read_bytes() for path in own if path.is_file()))


def readers_modules() -> set[str]:
    """The names of the loaded modules that come from files of the reader's own."""
    modules = list(sys.modules.items())
    return {name for name, module in modules if _file_of(module) and _is_the_readers(module)}


def _file_of(module: Any) -> str | None:
    """Without waking a module that loads its attributes lazily. A package with no file gives its folder."""
    file = inspect.getattr_static(module, "__file__", None)
    if file is None and isinstance(module, types.ModuleType):
        file = next(iter(inspect.getattr_static(module, "__path__", None) or ()), None)
    return file if isinstance(file, str) else None


def _is_the_readers(module: Any) -> bool:
    if file := _file_of(module):
        return not _is_installed(file)
    return module is sys.modules.get("__main__")


@functools.cache
def _is_installed(file: str) -> bool:
    if file.startswith("<frozen"):
        return True
    path = Path(file).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts) or path == Path(sys.executable).resolve():
        return True
    return any(map(path.is_relative_to, _installed_folders()))


@functools.cache
def _installed_folders() -> list[Path]:
    ours, system = Path(__file__).parents[2], ("/lib", "/lib64", "/usr/lib", "/usr/lib64")
    pythons = sysconfig.get_path("stdlib"), Path(sys.base_prefix, "lib"), Path(sys.base_prefix, "DLLs")
    return [Path(folder).resolve() for folder in (ours, *system, *pythons)]
