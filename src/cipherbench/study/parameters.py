"""Refusing a misspelt notebook parameter, of which papermill only warns."""

import ast
import itertools

from IPython.core.getipython import get_ipython

_INJECTED = "# Parameters\n"


def refuse_unknown_parameters() -> None:
    """Compare the cell that papermill injected with the parameters cell, which ran just before it."""
    shell = get_ipython()
    for declared, injected in itertools.pairwise(shell.user_ns["In"] if shell else []):
        if injected.startswith(_INJECTED):
            allowed = _assigned(declared)
            if unknown := [name for name in _assigned(injected) if name not in allowed]:
                raise ValueError(
                    f"Unknown parameter {unknown[0]!r}. The parameters are {', '.join(allowed)}."
                )


def _assigned(code: str) -> list[str]:
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]
