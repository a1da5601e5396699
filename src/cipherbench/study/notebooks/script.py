"""A notebook as a Python script, which runs without Jupyter."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cipherbench.study.notebooks.cells import PARAMETERS, code_cells, measuring_cells
from cipherbench.study.notebooks.parameters import refuse_undeclared


def as_script(
    notebook: Path,
    parameters: Mapping[str, Any],
    only_measuring: bool = False,
    module_folders: Sequence[Path] = (),
) -> str:
    """The notebook's code cells in order, with `parameters` set just after the cell that declares them."""
    pieces = [code_to_find_modules_in(module_folders)] if module_folders else []
    cells = measuring_cells(notebook) if only_measuring else code_cells(notebook)
    for cell in cells:
        pieces.append(cell.source)
        if PARAMETERS in cell.tags:
            refuse_undeclared(parameters, cell.source)
            pieces.append("\n".join(f"{name} = {value!r}" for name, value in parameters.items()))
    return "".join(f"# %%\n{piece}\n\n" for piece in pieces)


def code_to_find_modules_in(folders: Sequence[Path]) -> str:
    """Code that adds the folders to `sys.path`. They come last, so a file there cannot hide a library."""
    return f"import sys\n\nsys.path += {[str(folder) for folder in folders]!r}"
