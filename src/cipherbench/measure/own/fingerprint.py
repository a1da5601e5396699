"""Digests of a user's code. An interrupted run resumes only if they are the same in the next process.

Hashing a pickle would not work. A pickle has random names for classes and Numba functions, lists a set in any
order, and holds only the name of whatever was imported.
"""

import ctypes
import hashlib
import inspect
import sys
import types
from collections.abc import Iterable
from typing import Any

from cipherbench.measure.own import loaded_files

_IGNORED_CLASS_ATTRIBUTES = ("__doc__", "__dict__", "__weakref__", "__slotnames__")
"""They do not affect what a class does. The last one appears as soon as an instance is copied."""
_HASHED_EACH_TIME = (tuple, frozenset, types.CodeType)
"""Whether two equal ones are the same object may differ between a source file and its cached bytecode."""


def of_loaded_files() -> str:
    """Return a digest of the user's modules and shared libraries that this process has loaded."""
    return of_values(*sorted(path.read_bytes() for path in loaded_files.loaded_files()))


def of_values(*values: Any) -> str:
    """Return a digest of functions and data, including the helpers and constants that they refer to."""
    digest = hashlib.sha256()
    waiting = list(values)
    # An object that is met again is hashed as its number, which ends cycles. Holding it keeps its id unique.
    seen: dict[int, tuple[int, Any]] = {}
    while waiting:
        value = waiting.pop()
        digest.update(type(value).__qualname__.encode())
        if isinstance(value, bytes | bytearray):
            digest.update(hashlib.sha256(value).digest())
        elif isinstance(value, int):
            digest.update(hex(value).encode())  # Python refuses to write a very long integer in decimal.
        elif isinstance(value, str | float | complex | None):
            digest.update(repr(value).encode())
        elif id(value) in seen and not isinstance(value, _HASHED_EACH_TIME):
            number, _ = seen[id(value)]
            digest.update(f"as number {number}".encode())
        else:
            seen[id(value)] = len(seen), value
            parts = list(_parts(value))
            digest.update(f"of {len(parts)} parts".encode())
            waiting.extend(parts)
    return digest.hexdigest()


def _parts(value: Any) -> Iterable[Any]:
    """Return the values that make up a compound value."""
    match value:
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(value, key=repr)
        case dict() | types.MappingProxyType():
            return value.items()
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case types.FunctionType():
            return _parts_of_function(value)
        case type():
            return _parts_of_class(value)
    return _parts_of_object(value)


def _parts_of_function(function: types.FunctionType) -> Iterable[Any]:
    is_installed = loaded_files.is_installed(function.__code__.co_filename)
    used_globals = {} if is_installed else _globals_named_by(function)
    defaults = function.__defaults__, function.__kwdefaults__
    return function.__code__, defaults, function.__closure__, used_globals


def _globals_named_by(function: types.FunctionType) -> dict[str, Any]:
    names: set[str] = set()
    waiting = [function.__code__]
    while waiting:
        code = waiting.pop()
        names.update(code.co_names)
        # Nested functions and comprehensions have code of their own.
        waiting += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}


def _parts_of_class(cls: type) -> Iterable[Any]:
    if not loaded_files.is_user_module(sys.modules.get(cls.__module__)):
        return cls.__module__, cls.__qualname__
    members = {name: member for name, member in vars(cls).items() if name not in _IGNORED_CLASS_ATTRIBUTES}
    return cls.__qualname__, cls.__bases__, members


def _parts_of_object(value: Any) -> Iterable[Any]:
    match value:
        case types.ModuleType():  # `of_loaded_files` covers its code.
            return value.__name__, vars(value).get("__version__")
        case ctypes.CDLL():  # That covers its code too, and its handle differs in each process.
            return ()
        case property():
            return [value.fget]
    if inspect.getattr_static(value, "__wrapped__", None):  # Numba, a cache or `staticmethod` wraps it.
        return value.__wrapped__, inspect.getattr_static(value, "targetoptions", None)
    try:
        return [value.cell_contents if isinstance(value, types.CellType) else value.__reduce_ex__(4)]
    except Exception:  # An empty closure cell, a lock or a ctypes function is known only by its type.
        return ()
