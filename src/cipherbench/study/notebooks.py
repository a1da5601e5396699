"""A notebook as a file: its parameters, its measuring cells, and its form as a script."""

import ast
import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

MEASURE = "measure"
"""The tag of each cell that can change a sample. The pipeline's measuring stage runs no others."""
NO_SETTINGS = ("profile", "samples_from", "output_dir", "scheduler", "machine", "counted_only", "time_limit")
"""The parameters that have no entry in `params.yaml`."""
_INJECTED = "# Parameters\n"


def code_cells(notebook: Path) -> list[dict[str, Any]]:
    """Less the one that installs the package in Colab."""
    cells = json.loads(notebook.read_bytes())["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code" and "colab" not in _tags(cell)]


def measuring_cells(notebook: Path) -> list[dict[str, Any]]:
    """With the parameters. In a notebook that tags none, any cell may measure."""
    cells = code_cells(notebook)
    if not any(MEASURE in _tags(cell) for cell in cells):
        return cells
    return [cell for cell in cells if {MEASURE, "parameters"} & _tags(cell)]


def measuring_code(notebook: Path) -> list[str]:
    """Without comments and layout, which change no sample."""
    from IPython.core.inputtransformer2 import TransformerManager

    as_python = TransformerManager().transform_cell
    try:
        return [ast.unparse(ast.parse(as_python(_source(cell)))) for cell in measuring_cells(notebook)]
    except SyntaxError as error:
        raise ValueError(f"A cell of {notebook.name} is not Python: {error.msg}: {error.text}") from None


def as_script(notebook: Path, parameters: Mapping[str, Any], only_measuring: bool = False) -> str:
    """Its code cells in order, with these values after the cell of parameters."""
    pieces = []
    for cell in measuring_cells(notebook) if only_measuring else code_cells(notebook):
        pieces.append(_source(cell))
        if "parameters" in _tags(cell):
            _refuse_undeclared(parameters, pieces[-1])
            pieces.append("\n".join(f"{name} = {value!r}" for name, value in parameters.items()))
    return "".join(f"# %%\n{piece}\n\n" for piece in pieces)


def parameter_names(notebook: Path) -> list[str]:
    cells = (cell for cell in code_cells(notebook) if "parameters" in _tags(cell))
    return [name for cell in cells for name in _assigned(_source(cell))]


def as_meant(value: Any) -> Any:
    """`papermill -p` passes a list as its text."""
    return yaml.safe_load(value) if isinstance(value, str) and value[:1] + value[-1:] == "[]" else value


def refuse_unknown_parameters(cells_run: Iterable[str]) -> None:
    """Papermill only warns of a misspelt one. Its injected cell runs just after the parameters cell."""
    for declared, injected in itertools.pairwise(cells_run):
        if injected.startswith(_INJECTED):
            _refuse_undeclared(_assigned(injected), declared)


def _refuse_undeclared(names: Iterable[str], parameters_cell: str) -> None:
    allowed = _assigned(parameters_cell)
    if unknown := [name for name in names if name not in allowed]:
        raise ValueError(f"Unknown parameter {unknown[0]!r}. The parameters are {', '.join(allowed)}.")


def _assigned(code: str) -> list[str]:
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _tags(cell: Mapping[str, Any]) -> set[str]:
    return set(cell["metadata"].get("tags", ()))


def _source(cell: Mapping[str, Any]) -> str:
    return "".join(cell["source"])
