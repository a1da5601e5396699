"""Lets a package offer public names without importing their modules until a name is used.

Memory is read in fresh processes that import the package, so importing it must not load NumPy, pandas or
Matplotlib. A package's `__init__.py` therefore looks like this:

    if TYPE_CHECKING:
        from cipherbench.measure.benchmark import benchmark

    __all__ = ["benchmark"]
    __getattr__, __dir__ = lazy_exports(__name__)

Editors and type checkers read the import statement. So does this module, when `benchmark` is first asked for.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(package_name: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return the `__getattr__` and `__dir__` (PEP 562) of a package that has defined its `__all__`.

    A name in `__all__` that no statement imports is a module of the package itself.
    """
    package = sys.modules[package_name]

    def get_attribute(name: str) -> Any:
        if name not in package.__all__:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        home = _homes(package_name).get(name, package_name)
        if home == package_name:
            return importlib.import_module(f"{package_name}.{name}")
        # This is `from home import name`, which also finds a submodule that is not loaded yet.
        return getattr(__import__(home, fromlist=[name]), name)

    def list_attributes() -> list[str]:
        return sorted({*vars(package), *package.__all__})

    return get_attribute, list_attributes


@functools.cache
def _homes(package_name: str) -> dict[str, str]:
    """Map each name that the package's `__init__.py` imports to the module that it is imported from."""
    import ast

    source = sys.modules[package_name].__spec__.loader.get_source(package_name)  # type: ignore[union-attr]
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}
