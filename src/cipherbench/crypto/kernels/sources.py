"""Digests of the source files of a kernel, so that an edit recompiles only what it can affect."""

import ast
import functools
import hashlib
import os
from collections.abc import Iterable
from importlib.util import resolve_name
from pathlib import Path

_FOLDER = Path(__file__).parent
_PATHS = {
    ".".join((__package__, *path.relative_to(_FOLDER).with_suffix("").parts)).removesuffix(".__init__"): path
    for path in _FOLDER.rglob("*.py")
}
_TEXTS = {module: path.read_bytes() for module, path in _PATHS.items()}  # Before any kernel is imported.

ALL = frozenset(_PATHS)
"""The names of all modules in this package."""


@functools.cache
def _imported_by(module: str) -> frozenset[str]:
    """The modules of this package that one names in its import statements, and the package that holds it."""
    names = {module.rpartition(".")[0]}
    package = module if _PATHS[module].stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(_TEXTS[module])):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names.update([origin, *(f"{origin}.{alias.name}" for alias in node.names)])
    return ALL & names


def with_imports(*modules: str) -> set[str]:
    """These modules, and all of this package that they import, directly or not."""
    found: set[str] = set()
    waiting = set(modules)
    while waiting:
        found |= waiting
        waiting = {name for module in waiting for name in _imported_by(module)} - found
    return found


def digest(modules: Iterable[str], *circumstances: object) -> str:
    """If a file has been edited under this process, either text may have run, so the digest matches none."""
    texts = [
        _TEXTS[module] if _TEXTS[module] == _PATHS[module].read_bytes() else os.urandom(16)
        for module in sorted(modules)
    ]
    return hashlib.sha256(repr((circumstances, texts)).encode()).hexdigest()[:16]
