"""A notebook as a file: its parameters, its measuring cells, and its form as a script."""

import ast
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from cipherbench.study import cell_code

MEASURE = "measure"
"""The tag of each cell that can change a sample. The measuring stage runs these, and what they need."""
NO_SETTINGS = ("profile", "samples_from", "output_dir", "scheduler", "machine", "counted_only", "time_limit")
"""The parameters that have no entry in `params.yaml`."""
_INJECTED = "# Parameters\n"


class Cell(NamedTuple):
    position: int
    """Among all the cells of its notebook."""
    source: str
    tags: frozenset[str]


def read_cells(notebook: Path) -> list[dict[str, Any]]:
    try:
        return json.loads(notebook.read_bytes())["cells"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{notebook} is not a whole notebook ({error}).") from None


def code_cells(notebook: Path) -> list[Cell]:
    """Less the one that installs the package in Colab, and one that papermill left from an earlier run."""
    cells = [
        Cell(position, "".join(cell["source"]), frozenset(cell["metadata"].get("tags", ())))
        for position, cell in enumerate(read_cells(notebook))
        if cell["cell_type"] == "code"
    ]
    return [cell for cell in cells if not cell.tags & {"colab", "injected-parameters"}]


def syntax_trees(cells: Iterable[Cell]) -> list[ast.Module]:
    return [cell_code.parse_or_quote(cell.source) for cell in cells]


def heading(notebook: Path) -> str:
    """The first heading of its prose, or nothing."""
    prose = ("".join(cell["source"]) for cell in read_cells(notebook) if cell["cell_type"] == "markdown")
    lines = (line for text in prose for line in text.splitlines())
    return next((line.lstrip("# ") for line in lines if line.startswith("#")), "")


def measuring_cells(notebook: Path) -> list[Cell]:
    """The cells with the tag, and those that they need. In a notebook that tags none, any cell may measure.

    They need every cell above the first of them, since one may add a cipher or change `sys.path`. Further
    down they need each cell that sets or changes a variable which they read, or adds a cipher or back end.
    """
    cells = code_cells(notebook)
    first = next((cell.position for cell in cells if MEASURE in cell.tags), None)
    if first is None:
        return cells
    chosen, wanted = list[Cell](), set[str]()
    trees = syntax_trees(cells)
    for cell in reversed(cells):
        tree = trees.pop()
        is_tagged = not cell.tags.isdisjoint({MEASURE, "parameters"})
        is_needed = cell_code.changed_names(tree) & wanted or cell_code.changes_own_code(tree)
        if is_tagged or cell.position < first or (chosen and is_needed):
            chosen.insert(0, cell)
            needed = cell_code.with_names_read_by_calls(cell_code.needed_names(tree), earlier=trees)
            wanted = (wanted - cell_code.surely_bound_names(tree)) | needed
    return chosen


def as_script(
    notebook: Path,
    parameters: Mapping[str, Any],
    only_measuring: bool = False,
    module_folders: Sequence[Path] = (),
) -> str:
    """Its code cells in order, with these values after the cell of parameters."""
    pieces = [finding_modules_in(module_folders)] if module_folders else []
    for cell in measuring_cells(notebook) if only_measuring else code_cells(notebook):
        pieces.append(cell.source)
        if "parameters" in cell.tags:
            _refuse_undeclared(parameters, cell.source)
            pieces.append("\n".join(f"{name} = {value!r}" for name, value in parameters.items()))
    return "".join(f"# %%\n{piece}\n\n" for piece in pieces)


def finding_modules_in(folders: Sequence[Path]) -> str:
    """Code that adds them to the search path. They come last, so a file there cannot pose as a library."""
    return f"import sys\n\nsys.path += {[str(folder) for folder in folders]!r}"


def parameter_names(notebook: Path) -> list[str]:
    cells = (cell for cell in code_cells(notebook) if "parameters" in cell.tags)
    return [name for cell in cells for name in _assigned(cell.source)]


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
    """An import or a function in the cell of parameters is no parameter."""
    statements = cell_code.parse_or_quote(code).body
    definitions = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef
    others = [each for each in statements if not isinstance(each, definitions)]
    return cell_code.bound_names(ast.Module(others, type_ignores=[]))
