"""Reads the parameters of a running notebook from its global variables, and refuses misspelt ones.

Papermill sets parameters in a cell that it inserts after the one tagged `parameters`. It only warns of a name
that the notebook does not have, so `-p repeets 3` would measure for an hour with the wrong setting. Global
variables keep the order in which they were defined, so such a name is found directly after the parameters.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from cipherbench.study.notebooks import cell_variables, syntax
from cipherbench.study.notebooks.cells import code_cells
from cipherbench.study.notebooks.parameters import as_meant, parameter_names

_PAPERMILL_TYPES = (type(None), bool, int, float, str, list, dict)
_DEFINES_UNSEEN_NAMES = re.compile(r"import\s+\*|%run\b|\bexec\(")


def read_parameters(namespace: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Return the parameters of a notebook that is not a study. `namespace` is its `globals()`.

    A list that papermill passed as text becomes a list, and a misspelt parameter is an error. The cell after
    the parameters must begin with an import, so that a variable of its own is not taken for a parameter.
    """
    stray = _value_defined_after(names, namespace)
    if stray is not None and _runs_unattended():
        raise _unknown_parameter(stray, names)
    return {name: as_meant(namespace[name]) for name in names}


def study_parameters(notebook: Path, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of the variables that a study's notebook sets in its cell of parameters."""
    names = parameter_names(notebook)
    if _runs_unattended():
        _refuse_stray_parameter(notebook, names, namespace)
    return {name: namespace[name] for name in names}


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
        raise _unknown_parameter(stray, names)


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


def _unknown_parameter(name: str, known: Sequence[str]) -> ValueError:
    return ValueError(f"Unknown parameter {name!r}. The parameters are {', '.join(known)}.")
