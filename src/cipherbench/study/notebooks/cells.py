"""Reading the cells of a notebook's file, and choosing those that the measuring stage runs."""

import ast
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cipherbench.study.notebooks import cell_variables, syntax

MEASURE = "measure"
"""The tag of each cell that can change a sample."""
PARAMETERS = "parameters"
"""The tag of the cell that declares the notebook's parameters."""
INJECTED_PARAMETERS = "injected-parameters"
"""The tag of the cell in which papermill sets the parameters of one run."""
TRY = "try"
"""The tag of a cell that is for the reader to run. The pipeline shows its code, and does not run it."""
_ONLY_FOR_READERS = {"colab", "story", TRY}
"""The tags of the cells that can change no sample and no result."""


class Cell(NamedTuple):
    position: int
    """The cell's index among all cells of its notebook, Markdown included."""
    source: str
    tags: frozenset[str]


def _read_cells(notebook: Path) -> list[dict[str, Any]]:
    try:
        return json.loads(notebook.read_bytes())["cells"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{notebook} is not a whole notebook ({error}).") from None


def code_cells(notebook: Path) -> list[Cell]:
    """The code cells, except those only for readers, and any that papermill left from an earlier run."""
    cells = [
        Cell(position, "".join(cell["source"]), frozenset(cell["metadata"].get("tags", ())))
        for position, cell in enumerate(_read_cells(notebook))
        if cell["cell_type"] == "code"
    ]
    return [cell for cell in cells if cell.tags.isdisjoint({*_ONLY_FOR_READERS, INJECTED_PARAMETERS})]


def syntax_trees(cells: Iterable[Cell]) -> list[ast.Module]:
    return [syntax.parse_cell_leniently(cell.source) for cell in cells]


def check_syntax(notebook: Path) -> None:
    """Raise if a cell is not Python. This is for a run of the whole notebook, and not for an editor."""
    for cell in code_cells(notebook):
        if "raises-exception" in cell.tags:
            continue
        try:
            syntax.parse_cell(cell.source)
        except SyntaxError as error:
            line = (error.text or "").strip()
            raise ValueError(f"A cell of {notebook.name} is not Python: {error.msg}: {line}") from None


def heading(notebook: Path) -> str:
    """The notebook's first Markdown heading, or an empty string."""
    prose = ("".join(cell["source"]) for cell in _read_cells(notebook) if cell["cell_type"] == "markdown")
    lines = (line for text in prose for line in text.splitlines())
    return next((line.lstrip("# ") for line in lines if line.startswith("#")), "")


def measuring_cells(notebook: Path) -> list[Cell]:
    """The cells that are tagged `measure`, and those that they need. If none is tagged, all cells.

    They need every cell above the first of them, since such a cell may add a cipher or change `sys.path`.
    Further down, they need each cell that sets or changes a variable which they read, or adds a back end.
    """
    cells = code_cells(notebook)
    first_tagged = next((cell.position for cell in cells if MEASURE in cell.tags), None)
    if first_tagged is None:
        return cells

    trees = syntax_trees(cells)
    chosen: list[Cell] = []
    wanted: set[str] = set()  # The variables that the chosen cells need from the cells above them.
    for index in reversed(range(len(cells))):
        cell, tree = cells[index], trees[index]
        is_tagged = not cell.tags.isdisjoint({MEASURE, PARAMETERS})
        sets_a_wanted_variable = not wanted.isdisjoint(cell_variables.changed_names(tree))
        is_needed = bool(chosen) and (sets_a_wanted_variable or cell_variables.changes_the_backends(tree))
        if is_tagged or is_needed or cell.position < first_tagged:
            chosen.insert(0, cell)
            wanted -= cell_variables.surely_bound_names(tree)
            wanted |= cell_variables.needed_names(tree, earlier_cells=trees[:index])
    return chosen
