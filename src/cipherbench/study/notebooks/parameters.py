"""A notebook's parameters: the variables of its cell that is tagged `parameters`."""

import ast
import difflib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import yaml

from cipherbench.study.notebooks import cell_variables, syntax
from cipherbench.study.notebooks.cells import PARAMETERS, code_cells

RUN_OPTIONS = ("profile", "samples_from", "output_dir", "scheduler", "machine", "counted_only", "time_limit")
"""The parameters that say how one run is made. All others are settings, which `params.yaml` holds."""


def parameter_names(notebook: Path) -> list[str]:
    return [name for names in parameter_names_by_cell(notebook) for name in names]


def parameter_names_by_cell(notebook: Path) -> list[list[str]]:
    return [assigned_names(cell.source) for cell in code_cells(notebook) if PARAMETERS in cell.tags]


def setting_names(notebook: Path) -> list[str]:
    """The parameters that have an entry in `params.yaml`."""
    return [name for name in parameter_names(notebook) if name not in RUN_OPTIONS]


def as_meant(value: Any) -> Any:
    """Turn a text such as `[1, 2]` into a list, because `papermill -p` passes a list as text."""
    is_a_list_as_text = isinstance(value, str) and value.startswith("[") and value.endswith("]")
    return yaml.safe_load(value) if is_a_list_as_text else value


def refuse_undeclared(names: Iterable[str], parameters_cell: str) -> None:
    declared = assigned_names(parameters_cell)
    for name in names:
        if name not in declared:
            raise ValueError(unknown_parameter(name, declared))


def unknown_parameter(name: str, known: Collection[str]) -> str:
    """The message for a name that is not a parameter. It suggests the one that was probably meant."""
    meant = nearest_name(name, known)
    suggestion = f" Did you mean {meant!r}?" if meant else ""
    return f"Unknown parameter {name!r}. The parameters are {', '.join(known)}.{suggestion}"


def nearest_name(name: str, known: Collection[str]) -> str | None:
    """The known name of which this one may be a misspelling, if there is any."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def assigned_names(code: str) -> list[str]:
    """The variables that a cell assigns. What it imports or defines is not a parameter."""
    not_assignments = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    statements = syntax.parse_cell_leniently(code).body
    assignments = [each for each in statements if not isinstance(each, not_assignments)]
    return cell_variables.bound_names(ast.Module(assignments, type_ignores=[]))
