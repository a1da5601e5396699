"""Running a notebook with papermill, and saving it without the traces of that one run."""

import logging
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from traitlets.config import Config

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.notebooks.cells import INJECTED_PARAMETERS, PARAMETERS, TRY, measuring_cells
from cipherbench.study.notebooks.parameters import refuse_undeclared
from cipherbench.study.notebooks.script import code_to_find_modules_in
from cipherbench.study.project import Project

_OUR_TAG = "injected-by-cipherbench"
# Papermill passes standard error on to the terminal, and `_tidy` removes it from the notebook.
_NOTICES_TO_THE_TERMINAL = """\
from cipherbench.crypto import notices as _notices

_notices.keep_on_standard_error()
"""
_SAVE_THE_STUDY = """\
from cipherbench.study.study import Study

studies = [each for each in list(globals().values()) if isinstance(each, Study) and each.by_pipeline]
if not studies:
    raise ValueError("No cell that is tagged `measure` makes the Study, as `Study(name, globals())` does.")
studies[-1].save()
"""


def execute(project: Project, path: Path, parameters: Mapping[str, Any], with_tries: bool = False) -> Any:
    """Run a notebook, and return it with its outputs. Cells that are tagged `try` run only `with_tries`."""
    notebook = _read(path)
    left_out = {}  # Such a cell runs empty, and then gets its code back for the report to show.
    for cell in notebook.cells:
        if TRY in cell.metadata.get("tags", ()) and not with_tries:
            left_out[cell.id], cell.source = cell.source, ""
    executed = _execute(project, notebook, path.parent, parameters)
    for cell in executed.cells:
        cell.source = left_out.get(cell.id, cell.source)
    return executed


def measure(project: Project, study: str, parameters: Mapping[str, Any]) -> None:
    """Run only the measuring cells of a study's notebook, and save what they measured."""
    path = project.notebook(study)
    profile = project.profile(parameters.get("profile"))
    notebook = _read(path)
    notebook.cells = [notebook.cells[cell.position] for cell in measuring_cells(path)]
    notebook.cells.append(_our_cell(_SAVE_THE_STUDY))
    output_dir = str(project.measured(profile, study).parent)
    _execute(project, notebook, path.parent, {**parameters, "profile": profile, "output_dir": output_dir})


def _read(path: Path) -> Any:
    """Read a notebook in the newest format. The cells that are added have an id, which older ones forbid."""
    return nbformat.v4.upgrade(nbformat.read(path, as_version=4))


def _our_cell(code: str) -> Any:
    return nbformat.v4.new_code_cell(code, metadata={"tags": [_OUR_TAG]})


def _execute(project: Project, notebook: Any, folder: Path, parameters: Mapping[str, Any]) -> Any:
    """Run a notebook in its own folder, as an editor does, so imports and relative paths mean the same."""
    for cell in notebook.cells:
        if PARAMETERS in cell.metadata.get("tags", ()):
            refuse_undeclared(parameters, cell.source)  # Papermill would only warn of a misspelt one.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    if search_path := os.environ.get("PYTHONPATH"):  # A relative entry would be lost in that folder.
        entries = (str(Path(entry).absolute()) for entry in search_path.split(os.pathsep))
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)
    notebook.cells[:0] = map(_our_cell, [code_to_find_modules_in([project.root]), _NOTICES_TO_THE_TERMINAL])
    executed = papermill.execute_notebook(
        notebook,
        None,
        parameters=dict(parameters),
        # An editor saves its own name for the kernel. This is the Python whose libraries DVC has described.
        kernel_name="python3",
        language="python",
        cwd=folder,
        progress_bar=False,
        stderr_file=sys.stderr,
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),
        shutdown_kernel="immediate",
    )
    _tidy(executed)
    return executed


def save(executed: Any, path: Path) -> None:
    """Write an executed notebook, with its outputs."""
    write_whole(path, f"{nbformat.writes(executed)}\n".encode())


def _tidy(notebook: Any) -> None:
    """Remove what belongs to this one execution: injected parameters, papermill's records and progress."""
    injected = {INJECTED_PARAMETERS, _OUR_TAG}
    notebook.cells = [cell for cell in notebook.cells if injected.isdisjoint(cell.metadata.get("tags", []))]
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        # Under `jupyter`, a cell says whether its code is folded away.
        kept = {key: cell.metadata[key] for key in ("tags", "jupyter") if cell.metadata.get(key)}
        cell.metadata = nbformat.from_dict(kept)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code_cells, 1):
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for counted in (cell, *cell.outputs):
            if "execution_count" in counted:
                counted.execution_count = count
