"""Running a notebook with papermill, and saving it without the traces of that one run."""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from traitlets.config import Config

from cipherbench.study.notebooks import measuring_cells
from cipherbench.study.project import Project
from cipherbench.whole_files import write_whole


def execute(project: Project, notebook: Any, parameters: Mapping[str, Any]) -> Any:
    """`notebook` is a path, or a notebook in memory."""
    logging.getLogger("papermill").setLevel(logging.ERROR)
    executed = papermill.execute_notebook(
        notebook,
        None,
        parameters=dict(parameters),
        cwd=project.root,
        progress_bar=False,
        stderr_file=sys.stderr,
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),
        shutdown_kernel="immediate",
    )
    _tidy(executed)
    return executed


def measure(project: Project, study: str, parameters: Mapping[str, Any]) -> None:
    """Run only the measuring cells of a study's notebook, and save what they measured."""
    path, profile = project.notebook(study), project.profile(parameters.get("profile"))
    notebook = nbformat.read(path, nbformat.NO_CONVERT)
    notebook.cells = [
        nbformat.v4.new_code_cell("".join(cell["source"]), metadata=cell["metadata"])
        for cell in [*measuring_cells(path), {"source": "study.save()", "metadata": {}}]
    ]
    folder = project.measured(profile, study)
    execute(project, notebook, {**parameters, "profile": profile, "output_dir": str(folder.parent)})


def save(executed: Any, path: Path) -> None:
    write_whole(path, f"{nbformat.writes(executed)}\n".encode())


def _tidy(notebook: Any) -> None:
    """Remove what belongs to this one execution: injected parameters, papermill's records and progress."""
    notebook.cells = [
        cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.tags} if cell.metadata.get("tags") else {})
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code_cells, 1):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for counted in (cell, *cell.outputs):
            if "execution_count" in counted:
                counted.execution_count = count
