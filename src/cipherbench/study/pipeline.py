"""What DVC cannot work out alone: what a study depends on, and which samples its report is of."""

import hashlib
import json
import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cipherbench import __version__
from cipherbench.measure import machine
from cipherbench.measure.atomic_write import write_whole
from cipherbench.measure.progress import say
from cipherbench.measure.source_digest import code_digest
from cipherbench.study import atomic_folder, storage
from cipherbench.study.helper_code import data_files, helper_digests, helper_files, syntax_tree
from cipherbench.study.notebooks import Cell, code_cells, measuring_cells, syntax_trees
from cipherbench.study.origin import Design, Origin
from cipherbench.study.project import Project
from cipherbench.study.typed_input import check_study


def describe(project: Project, profile: str) -> None:
    """Write the records on which the other stages depend. A slip in any study stops the pipeline here."""
    studies = list(project.params()["profiles"][profile] or {})
    for study in studies:
        check_study(project, profile, study)
    folder = project.results / profile
    _write_json(folder / "conditions.json", {"machine": machine.conditions(), "code": code_digest()})
    # A record for each study, so that a reader's own file or cell reruns only that one.
    for study in studies:
        notebook, design = project.notebook(study), Design.of(project, profile, study)
        files = _data_digests(project, project.stored_settings(profile, study))
        files |= _digests_of_named_data(project, measuring_cells(notebook))
        _write_json(folder / "inputs" / f"{study}.json", asdict(design) | {"files": files})
        cells = code_cells(notebook)
        analysis = {
            "cipherbench": __version__,
            "helpers": helper_digests(helper_files(syntax_trees(cells), project.module_folders)),
            "files": _digests_of_named_data(project, cells),
        }
        _write_json(folder / "inputs" / f"{study}.report.json", analysis)
        project.measured(profile, study).mkdir(parents=True, exist_ok=True)  # Even with no stage to fill it.
    # A stage cannot depend on the recorded runs themselves in a project that has none yet.
    _write_json(folder / "inputs" / "overview.json", {"recorded": _content_digest(project.recorded)})


def samples_to_report(project: Project, profile: str, study: str) -> Path | None:
    """The folder with the newest samples of today's experiment, or None if it has still to be measured.

    That is the study's own folder after a run in JupyterLab or by `study run`. Where the pipeline's samples
    take the place of such a run, it is set aside first, so the pipeline never destroys one.
    """
    folder, measured = project.output(profile, study), project.measured(profile, study)
    atomic_folder.make_ready(folder)
    by_hand, by_pipeline = Origin.of(folder), Origin.of(measured)
    if by_hand and not by_hand.by_pipeline and storage.has_samples(folder):
        is_newer = by_pipeline is None or by_hand.finished_at > by_pipeline.finished_at
        if is_newer and by_hand.design == Design.of(project, profile, study).digest():
            say(
                f"The report is of the newer run in {project.shown(folder)}, which the pipeline did not "
                "measure. `dvc repro --force` measures afresh."
            )
            return folder
        _set_aside(project, folder, by_hand.finished_at)
    elif by_hand is None and storage.has_samples(folder):  # An earlier release did not say who measured.
        _set_aside(project, folder, folder.stat().st_mtime)
    return measured if storage.has_samples(measured) else None


def _set_aside(project: Project, folder: Path, finished_at: float) -> None:
    when = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(finished_at))
    kept = project.results / "set_aside" / f"{folder.parent.name}-{when}" / folder.name
    everything = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    paths = {name: folder / name for name in atomic_folder.written_in(folder) or everything}
    storage.write_folder(kept, {name: path.read_bytes() for name, path in paths.items() if path.is_file()})
    say(f"The run that was in {project.shown(folder)} is kept in {project.shown(kept)}.")


def _data_digests(project: Project, settings: dict[str, Any]) -> dict[str, str]:
    """Of each file or folder that a setting names. Storage is a place to work in, and so is no input."""
    inputs = [value for name, value in settings.items() if not name.endswith("storage")]
    values = [each for value in inputs for each in (value if type(value) is list else [value])]
    paths = {value: project.resolve(value) for value in values if isinstance(value, str) and value}
    return {value: _content_digest(path) for value, path in paths.items() if path.exists()}


def _digests_of_named_data(project: Project, cells: list[Cell]) -> dict[str, str]:
    """Of each file in the project that these cells or their helpers name. Results are no input."""
    trees = syntax_trees(cells)
    trees += filter(None, map(syntax_tree, helper_files(trees, project.module_folders)))
    return {
        project.shown(path): _content_digest(path)
        for path in data_files(trees, project.module_folders)
        if path.resolve().is_relative_to(project.root.resolve())
        and not path.resolve().is_relative_to(project.results.resolve())
    }


def _content_digest(path: Path) -> str:
    """A file's name counts too, since it labels the samples."""
    digest = hashlib.sha256()
    for each in sorted(path.rglob("*"), key=Path.as_posix) if path.is_dir() else [path]:
        if each.is_file() and os.access(each, os.R_OK):  # The study names what it cannot read.
            digest.update(os.fsencode(each.relative_to(path).as_posix()))
            with each.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps(content, indent=2).encode() + b"\n")
