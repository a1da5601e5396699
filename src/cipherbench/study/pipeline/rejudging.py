"""Judging recorded runs again by today's notebooks. Nothing is measured, and no measurement is changed."""

import io
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path

from papermill import PapermillExecutionError

from cipherbench.measure.files.atomic_write import write_together
from cipherbench.measure.system.cores import usable_cores
from cipherbench.study.folders import atomic_folder, recorded, storage
from cipherbench.study.notebooks.cells import check_syntax
from cipherbench.study.pipeline.notebook_execution import execute
from cipherbench.study.project import VERDICTS_ONLY_VARIABLE, Project
from cipherbench.study.verdicts import AS_PUBLISHED, read_verdicts

_VERDICTS = "verdicts.csv"
_MOST_AT_ONCE = 4
_ByRow = dict[tuple[str, str], str]
"""Verdicts by claim and variant."""


def chosen_runs(project: Project, studies: Sequence[str], labels: Sequence[str]) -> list[Path]:
    """The recorded runs of these studies under these labels. An empty list stands for all."""
    for study in studies:
        project.notebook(study)
    runs = [run for run in recorded.runs(project.recorded) if run.name in (studies or project.notebooks())]
    known = list(dict.fromkeys(run.parent.name for run in runs))
    of_studies = f" of {' or '.join(studies)}" if studies else ""
    if not runs:
        raise FileNotFoundError(f"There is no recorded run{of_studies} in {project.recorded}.")
    for label in labels:
        if label not in known:
            raise ValueError(
                f"No run{of_studies} has the label {label!r}. The labels are {', '.join(known)}."
            )
    return [run for run in runs if run.parent.name in (labels or known)]


def rejudge_all(project: Project, runs: Sequence[Path]) -> Iterator[str]:
    """Replace each run's verdicts and tables, and yield lines that say what changed.

    A run on which its notebook fails stays as it was and costs no other. The error comes after the last.
    """
    failed = []
    # Papermill changes the current folder, so notebooks cannot run side by side in threads.
    workers = min(usable_cores(), _MOST_AT_ONCE)
    pool = ProcessPoolExecutor(workers, mp_context=multiprocessing.get_context("spawn"))
    try:
        pending = {run: pool.submit(judged_today, project, run) for run in runs}
        for run, future in pending.items():
            name = f"{run.parent.name}/{run.name}"
            try:
                files = future.result()
            except ValueError as error:
                failed.append(name)
                yield f"{name}: left as it was. {error}"
                continue
            before = _verdicts_of(run)
            _replace(run, files)
            changes = _changed_verdicts(before, _verdicts_of(run))
            yield f"{name}:" if changes else f"{name}: no verdict changed"
            yield from (f"  {change}" for change in changes)
            if unused := _unused_tables(run, files):
                yield f"  Kept in case they are observations, but no longer used: {', '.join(unused)}"
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        raise ValueError(f"These runs could not be judged: {', '.join(failed)}.")


def judged_today(project: Project, run: Path) -> dict[str, bytes]:
    """The `verdicts.csv` and the tables that today's notebook makes of a saved run, by their paths."""
    notebook = project.notebook(run.name)
    check_syntax(notebook)
    measured_under = set(storage.read_samples(run)["profile"])
    profile = next((each for each in project.params()["profiles"] if each in measured_under), None)
    parameters = {"profile": project.profile(profile), "samples_from": str(run)}
    analysed, *others = storage.read_machines(run)
    if others:  # The run was on a cluster, and keeps the machine that was chosen for it.
        parameters["machine"] = analysed

    with tempfile.TemporaryDirectory() as output_dir, redirect_stderr(io.StringIO()):
        os.environ[VERDICTS_ONLY_VARIABLE] = "1"
        try:
            execute(project, notebook, parameters | {"output_dir": output_dir})
        except PapermillExecutionError as error:
            raise ValueError(f"{notebook.name} failed with {error.ename}: {error.evalue}") from None
        finally:
            del os.environ[VERDICTS_ONLY_VARIABLE]
        folder = Path(output_dir, run.name)
        if not (folder / _VERDICTS).exists():
            raise ValueError(f"{notebook.name} wrote no verdicts. It must call study.finish(verdicts).")
        paths = [*sorted(folder.glob("tables/*.csv")), folder / _VERDICTS]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _replace(run: Path, files: Mapping[str, bytes]) -> None:
    contents = {run / name: content for name, content in files.items()}
    if listed := atomic_folder.written_in(run):
        contents[run / atomic_folder.WRITTEN] = atomic_folder.list_of({*listed, *files})
    write_together(contents)


def _unused_tables(run: Path, files: Mapping[str, bytes]) -> list[str]:
    """A folder does not say which of its tables were measured by `observe`, so none is ever deleted."""
    names = (f"tables/{path.name}" for path in sorted(run.glob("tables/*.csv")))
    return [name for name in names if name not in files]


def _changed_verdicts(old: _ByRow, new: _ByRow) -> list[str]:
    """A line for each claim whose counted verdict changed, and for each variant that both files have."""
    lines = []
    for claim, variant in new | old:
        before, after = old.get((claim, variant)), new.get((claim, variant))
        if before == after:
            continue
        if variant == AS_PUBLISHED:
            lines.append(f"{claim}: {before or 'no verdict'} -> {after or 'no verdict'}")
        elif before and after:
            lines.append(f"{claim} ({variant}): {before} -> {after}")
    return lines


def _verdicts_of(run: Path) -> _ByRow:
    """A file that is lost or damaged has none, since judging the run again is the way to mend it."""
    try:
        table = read_verdicts(run / _VERDICTS)
    except (ValueError, FileNotFoundError):
        return {}
    return {(row["claim"], row["variant"]): row["verdict"] for _, row in table.iterrows()}
