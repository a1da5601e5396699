"""Writing down what the pipeline's stages depend on, where DVC cannot see it for itself.

These files go into the profile's folder of results. DVC runs a stage again when one of its files changes.

- `conditions.json` has the machine and its libraries, for every measuring stage.
- `inputs/<study>.json` has the settings, code and data of the measuring cells, for `measure_<study>`.
- `inputs/<study>.report.json` has the code and data of the whole notebook, and the recorded verdicts that the
  report shows beside its own, for `reproduce_<study>`.
- `inputs/overview.json` has a digest of the recorded runs, for `write_index`.
"""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.source_digest import code_digest
from cipherbench.measure.system import machine
from cipherbench.study.changes.design import Design
from cipherbench.study.changes.user_files import UserCode
from cipherbench.study.input_checks import check_study
from cipherbench.study.notebooks.cells import Cell, code_cells, measuring_cells, syntax_trees
from cipherbench.study.project import Project
from cipherbench.study.report.votes import recorded_folders


def describe(project: Project, profile: str) -> None:
    """Write all of the files. A mistake in any study stops the pipeline here, before anything is measured."""
    studies = list(project.params()["profiles"][profile] or {})
    for study in studies:
        check_study(project, profile, study)

    folder = project.results / profile
    _write_json(folder / "conditions.json", {"machine": machine.conditions()})
    for study in studies:
        _write_json(folder / "inputs" / f"{study}.json", _inputs_of_measuring(project, profile, study))
        _write_json(folder / "inputs" / f"{study}.report.json", _inputs_of_reporting(project, study))
        # The reporting stage depends on this folder, even in a project that has no stage to fill it.
        project.measured(profile, study).mkdir(parents=True, exist_ok=True)
    # A stage cannot depend on the folder of recorded runs itself, since a new project has none.
    _write_json(folder / "inputs" / "overview.json", {"recorded": _content_digest(project.recorded)})


def _inputs_of_measuring(project: Project, profile: str, study: str) -> dict[str, Any]:
    user_code = _user_code(project, measuring_cells(project.notebook(study)))
    files = _files_in_settings(project, project.stored_settings(profile, study))
    files |= _files_in_code(project, user_code)
    return asdict(Design.of(project, profile, study)) | {"files": files}


def _inputs_of_reporting(project: Project, study: str) -> dict[str, Any]:
    user_code = _user_code(project, code_cells(project.notebook(study)))
    return {
        "cipherbench": code_digest(),
        "helpers": user_code.file_digests(),
        "files": _files_in_code(project, user_code),
        "recorded": {
            folder.parent.name: _content_digest(folder / "verdicts.csv")
            for folder in recorded_folders(project, study)
        },
    }


def _user_code(project: Project, cells: list[Cell]) -> UserCode:
    return UserCode.used_by(syntax_trees(cells), project.module_folders)


def _files_in_settings(project: Project, settings: dict[str, Any]) -> dict[str, str]:
    """The digest of each file or folder that a setting names."""
    digests = {}
    for name, setting in settings.items():
        if name.endswith("storage"):  # That is a folder to work in, and not an input.
            continue
        for value in setting if isinstance(setting, list) else [setting]:
            if isinstance(value, str) and value and project.resolve(value).exists():
                digests[value] = _content_digest(project.resolve(value))
    return digests


def _files_in_code(project: Project, user_code: UserCode) -> dict[str, str]:
    """The digest of each data file in the project that the code names. Results are not inputs."""
    return {
        project.shown(path): _content_digest(path)
        for path in user_code.data_files()
        if path.resolve().is_relative_to(project.root.resolve())
        and not path.resolve().is_relative_to(project.results.resolve())
    }


def _content_digest(path: Path) -> str:
    """The digest of a file, or of a folder's files with their names, since those label the samples."""
    digest = hashlib.sha256()
    for each in sorted(path.rglob("*"), key=Path.as_posix) if path.is_dir() else [path]:
        if each.is_file() and os.access(each, os.R_OK):  # The study itself reports what it cannot read.
            digest.update(os.fsencode(each.relative_to(path).as_posix()))
            with each.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps(content, indent=2).encode() + b"\n")
