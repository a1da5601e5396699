"""Choosing the samples that the pipeline reports on, when the user may also have run the study by hand."""

import time
from pathlib import Path

from cipherbench.measure.progress import say
from cipherbench.study.changes.design import Design
from cipherbench.study.changes.origin import Origin
from cipherbench.study.folders import atomic_folder, storage
from cipherbench.study.project import Project


def samples_to_report(project: Project, profile: str, study: str) -> Path | None:
    """The folder with the newest samples of the experiment as it is now, or None if there are none yet.

    After a run in JupyterLab or by `study run`, that is the study's own folder. If the pipeline's samples
    are to replace such a run, the run is first copied to `set_aside`, so the pipeline never destroys one.
    """
    folder = project.output(profile, study)
    measured = project.measured(profile, study)
    atomic_folder.make_ready(folder)
    origin = Origin.of(folder)
    pipelines_origin = Origin.of(measured)

    if storage.has_samples(folder):
        if origin is None:  # An earlier release did not record who measured.
            _set_aside(project, folder, finished_at=folder.stat().st_mtime)
        elif not origin.by_pipeline:
            is_newer = pipelines_origin is None or origin.finished_at > pipelines_origin.finished_at
            if is_newer and origin.design == Design.of(project, profile, study).digest():
                say(
                    f"The report is of the newer run in {project.shown(folder)}, which the pipeline did not "
                    "measure. `dvc repro --force` measures again."
                )
                return folder
            _set_aside(project, folder, origin.finished_at)
    return measured if storage.has_samples(measured) else None


def _set_aside(project: Project, folder: Path, finished_at: float) -> None:
    when = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(finished_at))
    copy = project.results / "set_aside" / f"{folder.parent.name}-{when}" / folder.name
    names = atomic_folder.written_in(folder)
    if not names:  # An earlier release kept no list of its files.
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    storage.write_folder(copy, files)
    say(f"The run that was in {project.shown(folder)} is kept in {project.shown(copy)}.")
