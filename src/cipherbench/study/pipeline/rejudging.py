"""Judging recorded runs again by today's notebooks. Nothing is measured, and no measurement is changed."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cipherbench.measure.files.atomic_write import write_together
from cipherbench.study.folders import atomic_folder, recorded
from cipherbench.study.pipeline.replaying import notebook_pool, replay
from cipherbench.study.project import VERDICTS_ONLY_VARIABLE, Project
from cipherbench.study.verdicts import AS_PUBLISHED, read_verdicts

_VERDICTS = "verdicts.csv"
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
    with notebook_pool() as pool:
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
    if failed:
        raise ValueError(f"These runs could not be judged: {', '.join(failed)}.")


def judged_today(project: Project, run: Path) -> dict[str, bytes]:
    """The `verdicts.csv` and the tables that today's notebook makes of a saved run, by their paths."""
    with tempfile.TemporaryDirectory() as output_dir:
        os.environ[VERDICTS_ONLY_VARIABLE] = "1"
        try:
            replay(project, run, Path(output_dir))
        finally:
            del os.environ[VERDICTS_ONLY_VARIABLE]
        folder = Path(output_dir, run.name)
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
