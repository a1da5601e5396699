"""Telling a user's own files, which may be edited at any time, from those of installed software."""

import functools
import inspect
import os
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any

_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")


def loaded_files() -> list[Path]:
    """Return the user's modules and shared libraries that this process has loaded."""
    files = {_file_of(module) for module in list(sys.modules.values())} | _mapped_code_files()
    paths = [Path(file) for file in files if file and not is_installed(file)]
    return [path for path in paths if path.is_file()]


def loaded_module_names() -> set[str]:
    """Return the names of the loaded modules that come from the user's files."""
    modules = list(sys.modules.items())
    return {name for name, module in modules if _file_of(module) and is_user_module(module)}


def is_user_module(module: Any) -> bool:
    if file := _file_of(module):
        return not is_installed(file)
    return module is sys.modules.get("__main__")  # A notebook has no file.


@functools.cache
def is_installed(file: str) -> bool:
    """Return whether a file belongs to Python, the system, an installed package or this package."""
    if file.startswith("<frozen"):
        return True
    path = Path(file).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts) or path == Path(sys.executable).resolve():
        return True
    return any(path.is_relative_to(folder) for folder in _installed_folders())


@functools.cache
def _installed_folders() -> list[Path]:
    this_package = Path(__file__).parents[2]
    of_python = sysconfig.get_path("stdlib"), Path(sys.base_prefix, "lib"), Path(sys.base_prefix, "DLLs")
    return [Path(folder).resolve() for folder in (this_package, *_SYSTEM_FOLDERS, *of_python)]


def _file_of(module: Any) -> str | None:
    """Return a module's file, or the folder of a package that has none.

    The attributes are read statically, because asking a lazy module for one would make it import more.
    """
    file = inspect.getattr_static(module, "__file__", None)
    if file is None and isinstance(module, types.ModuleType):
        folders = inspect.getattr_static(module, "__path__", None) or ()
        file = next(iter(folders), None)
    return file if isinstance(file, str) else None


def _mapped_code_files() -> set[str]:
    """Return the files that are mapped into this process as executable code. Only Linux lists them."""
    maps = Path("/proc/self/maps")
    if not maps.exists():
        return set()
    files = set()
    for line in maps.read_bytes().splitlines():
        match os.fsdecode(line).split(maxsplit=5):
            case [_addresses, permissions, _offset, _device, _inode, file] if "x" in permissions:
                files.add(file)
    return files
