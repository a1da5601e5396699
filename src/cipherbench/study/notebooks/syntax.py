"""Reading code without running it: parsing a cell or a module, and finding its imports and its strings."""

import ast
import warnings
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from cipherbench.measure.source_digest import is_docstring

_MAGICS_WITH_A_PYTHON_BODY = ("%%time", "%%timeit", "%%capture", "%%prun")
_IMPORTING_FUNCTIONS = ("import_module", "__import__")


def parse_cell(source: str) -> ast.Module:
    """Parse a cell as IPython would, so a line such as `%run helper.py` becomes a call.

    Raises `SyntaxError`.
    """
    first_line, _, body = source.lstrip().partition("\n")
    if first_line.startswith(_MAGICS_WITH_A_PYTHON_BODY):
        source = body
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The kernel gives them when it runs the cell.
        try:
            return ast.parse(source)
        except SyntaxError:
            # IPython is slow to import, and most cells are plain Python.
            from IPython.core.inputtransformer2 import TransformerManager

            return ast.parse(TransformerManager().transform_cell(source))


def parse_cell_leniently(source: str) -> ast.Module:
    """Like `parse_cell`, but a cell that is still being typed becomes a list that holds its text."""
    try:
        return parse_cell(source)
    except SyntaxError:
        return ast.parse(repr([source]))


def parse_file(path: Path) -> ast.Module | None:
    """Parse a module. The result is None for a file in another language, and for a broken module."""
    try:
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    except (SyntaxError, ValueError):  # Importing the module will report the error.
        return None


def walk(tree: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but without the docstrings."""
    nodes = [tree]
    for node in nodes:
        if not is_docstring(node):
            yield node
            nodes.extend(ast.iter_child_nodes(node))


def strings(tree: ast.AST) -> set[str]:
    """The string literals in the code, and the literal parts of its f-strings."""
    return {node.value for node in walk(tree) if isinstance(node, ast.Constant) and type(node.value) is str}


class Reference(NamedTuple):
    """A module, or something that is reached from a module through a chain of attributes."""

    module: str
    attributes: tuple[str, ...] = ()

    def extended(self, attributes: tuple[str, ...]) -> "Reference":
        return Reference(self.module, self.attributes + attributes)


class Import(NamedTuple):
    """One name in an import statement."""

    variable: str
    """The variable that the statement binds. It is `*` in `from module import *`."""
    value: Reference
    """What that variable then stands for."""
    loaded: Reference
    """What the statement loads. It differs from `value` in `import a.b`, which binds `a`."""


def imports(tree: ast.AST, package: str = "") -> Iterator[Import]:
    """Every import statement in the code, at any depth.

    A relative import is resolved against `package`. Without one, its module keeps the leading dots.
    """
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top_level = alias.name.partition(".")[0]
                value = Reference(alias.name if alias.asname else top_level)
                yield Import(alias.asname or top_level, value, loaded=Reference(alias.name))
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            if package:
                module = resolve_name(module, package)
            for alias in node.names:
                value = Reference(module, () if alias.name == "*" else (alias.name,))
                yield Import(alias.asname or alias.name, value, loaded=value)


def imports_by_name(tree: ast.AST) -> list[str | None]:
    """The module of each call such as `import_module("helper")`, or None where its name is computed."""
    names: list[str | None] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and last_name(node.func) in _IMPORTING_FUNCTIONS:
            match node.args:
                case [ast.Constant(value=str(name)), *_] if not name.startswith("."):
                    names.append(name)
                case _:
                    names.append(None)
    return names


def last_name(node: ast.expr) -> str | None:
    """The name at the end of an expression: `cache` for `cache`, `functools.cache` and `cache()`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=function):
            return last_name(function)
    return None


def dotted_names(tree: ast.AST) -> set[tuple[str, ...]]:
    """Each variable that the code mentions, with the attributes that follow it: `("cb", "Cipher")`."""
    found = set()
    nodes = [tree]
    for node in nodes:
        attributes: tuple[str, ...] = ()
        while isinstance(node, ast.Attribute):
            attributes = (node.attr, *attributes)
            node = node.value
        if isinstance(node, ast.Name):
            found.add((node.id, *attributes))
        else:
            nodes.extend(ast.iter_child_nodes(node))
    return found


def attribute_names(tree: ast.AST) -> set[str]:
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}


class Mentions(NamedTuple):
    """Everything in a piece of code by which it can reach other code."""

    dotted_names: set[tuple[str, ...]]
    attributes: set[str]
    strings: set[str]
    imports: list[Import]
    imports_by_name: list[str | None]

    @classmethod
    def of(cls, tree: ast.AST, package: str = "") -> "Mentions":
        return cls(
            dotted_names=dotted_names(tree),
            attributes=attribute_names(tree),
            strings=strings(tree),
            imports=list(imports(tree, package)),
            imports_by_name=imports_by_name(tree),
        )
