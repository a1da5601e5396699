"""Reads the parameters of a running notebook from its global variables, and refuses misspelt ones.

Papermill sets parameters in a cell that it inserts after the one tagged `parameters`. It only warns of a name
that the notebook does not have, so `-p repeets 3` would measure for an hour with the wrong setting. Global
variables keep the order in which they were defined, so such a name is found directly after the parameters.

A person in an editor changes the cell of parameters itself, and may run it without saving. The file may then
be out of date, and the variables still hold every earlier attempt. So the names are read from the cell as it
last ran, which is in IPython's history.
"""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from cipherbench.study.notebooks import cell_variables, syntax
from cipherbench.study.notebooks.cells import code_cells
from cipherbench.study.notebooks.parameters import (
    RUN_OPTIONS,
    as_meant,
    assigned_names,
    nearest_name,
    parameter_names,
    parameter_names_by_cell,
    unknown_parameter,
)

_PAPERMILL_TYPES = (type(None), bool, int, float, str, list, dict)
_PAPERMILL_HEADING = "# Parameters\n"
_LEAST_SHARE_OF_PARAMETERS = 0.75
"""The history has no tags, so the cell of parameters is recognised by setting this share of them."""
_DEFINES_UNSEEN_NAMES = re.compile(r"import\s+\*|%run\b|\bexec\(")


def read_parameters(namespace: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Return the parameters of a notebook that is not a study. `namespace` is its `globals()`.

    A list that papermill passed as text becomes a list, and a misspelt parameter is an error. The cell after
    the parameters must begin with an import, so that a variable of its own is not taken for a parameter.
    """
    for name in _names_as_last_run(names, namespace):
        if name not in names:
            raise ValueError(unknown_parameter(name, names))
    if _runs_unattended():
        own = [name for source in _cells_that_ran(namespace) for name in _names_defined_by(source)]
        stray = _value_defined_after(names, namespace)
        if stray is not None and stray not in own:
            raise ValueError(unknown_parameter(stray, names))
    return {name: as_meant(value) for name, value in _values(names, namespace).items()}


def study_parameters(notebook: Path, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of the variables that a study's notebook sets in its cell of parameters.

    A name that is misspelt in that cell is among them. `Configuration` refuses it.
    """
    if _runs_unattended():
        names = parameter_names(notebook)
        _refuse_stray_parameter(notebook, names, namespace)
        return _values(names, namespace)

    names = []
    for saved in parameter_names_by_cell(notebook):
        names += _names_as_last_run(saved, namespace)
        # A run option has a default, so one that went missing here would be ignored without a word.
        names += [name for name in saved if name in RUN_OPTIONS and name in namespace]
    return _values(names, namespace)


def _values(names: Sequence[str], namespace: Mapping[str, Any]) -> dict[str, Any]:
    for name in names:
        if name not in namespace:
            raise ValueError(
                f"The parameter {name!r} is not set. Check its name in its cell, and run that cell."
            )
    return {name: namespace[name] for name in names}


def _names_as_last_run(expected: Sequence[str], namespace: Mapping[str, Any]) -> list[str]:
    """Return the names that the cell of parameters set when it last ran, or the expected ones if none did.

    A variable that only serves to set another, as `folder` in `data = folder / "a.txt"`, is left out.
    """
    for source in reversed(_cells_that_ran(namespace)):
        if "globals()" in source:  # This cell reads the parameters, and may assign them all again.
            continue
        assigned = [name for name in assigned_names(source) if name in namespace]
        recognised = {nearest_name(name, expected) for name in assigned} - {None}
        if recognised and len(recognised) >= _LEAST_SHARE_OF_PARAMETERS * len(expected):
            helpers = _names_read_by(source) | {name for name in assigned if name.startswith("_")}
            return [name for name in assigned if name in expected or name not in helpers]
    return list(expected)


def _cells_that_ran(namespace: Mapping[str, Any]) -> list[str]:
    """Return the code of each cell in IPython's history, oldest first, except one that papermill inserted."""
    history: list[str] = namespace.get("_ih", [])
    if _runs_unattended():
        return [source for source in history if not source.startswith(_PAPERMILL_HEADING)]
    return history


def _names_read_by(source: str) -> set[str]:
    nodes = ast.walk(syntax.parse_cell_leniently(source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _refuse_stray_parameter(notebook: Path, names: Sequence[str], namespace: Mapping[str, Any]) -> None:
    defined_with_parameters: list[str] = []
    cells_so_far = []
    for cell in code_cells(notebook):
        cells_so_far.append(cell.source)
        if "parameters" in cell.tags:
            defined_with_parameters += _names_defined_by(cell.source)
        if "globals()" in cell.source:  # This cell creates the `Study`, so no later one has run.
            break

    stray = _value_defined_after(names, namespace, ignored=defined_with_parameters)
    if stray is None:
        return
    may_be_the_notebooks_own = any(
        stray in _names_defined_by(source) or _DEFINES_UNSEEN_NAMES.search(source) for source in cells_so_far
    )
    if not may_be_the_notebooks_own:
        raise ValueError(unknown_parameter(stray, names))


def _value_defined_after(
    names: Collection[str], namespace: Mapping[str, Any], ignored: Collection[str] = ()
) -> str | None:
    """Return the first variable that was defined after these, if papermill could have passed its value."""
    has_reached_the_parameters = False
    for name, value in namespace.items():
        if name in names:
            has_reached_the_parameters = True
        elif has_reached_the_parameters and name not in ignored and not name.startswith("_"):
            return name if type(value) in _PAPERMILL_TYPES else None
    return None


def _runs_unattended() -> bool:
    """Whether a program such as papermill runs this notebook. It tells the kernel that nobody can type.

    In an editor nothing inserts parameters, and a person may define variables in any order.
    """
    request = getattr(get_ipython(), "parent_header", None) or {}
    return request.get("content", {}).get("allow_stdin") is False


def _names_defined_by(source: str) -> list[str]:
    return cell_variables.bound_names(syntax.parse_cell_leniently(source))
