"""Recording a run in git, for those who lack the hardware or the hours to repeat it.

Recording only adds. No sample and no text report that is already recorded is ever lost by it.
"""

import gzip
import itertools
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.study.changes.origin import Origin
from cipherbench.study.folders import archive, atomic_folder, recorded, storage
from cipherbench.study.pipeline.labels import label_folders, machines_of
from cipherbench.study.project import Project

_RECORDED_FILES = ("verdicts.csv", "machine.json", storage.UNFINISHED, "tables/*.csv")
"""These are recorded beside the samples. The report and figures are not: `samples_from` makes them again."""
_REPORTS_OF_EVERY_COMMAND = ("answers.txt", "outcome-answers.txt")
"""Each command of a visit to a GPU writes these anew, so they differ between the archives of one visit."""


def record_all(project: Project, source: Path, target: Path, studies: Sequence[str] = ()) -> Iterator[str]:
    """Record the studies and text reports of a folder or an archive, and yield a sentence on each.

    `target` is the folder of the label that was asked for. Without `studies`, each of the project's studies
    is recorded that the source has.
    """
    with archive.as_folder(source) as folder:
        goes_into_git = target.resolve().is_relative_to(project.recorded.resolve())
        if goes_into_git and (folder / archive.REHEARSAL).exists():
            raise ValueError(f"{source} is of a rehearsal, whose times mean nothing. It is not recorded.")
        studies = studies or [each for each in project.notebooks() if (folder / each).is_dir()]
        reports = sorted(folder.glob("*.txt"))
        if not studies and not reports:
            advice = " Run `make repro` first." if source.parent == project.results else ""
            raise FileNotFoundError(f"There are no results in {source}.{advice}")

        places = _places([folder / study for study in studies], reports, target)
        for path, place in places.items():
            shown = project.shown(place)
            if not place.exists():
                _copy(path, place)
                why = "" if place.parent == target else f", since {target.name} holds another run"
                yield f"Recorded {shown}{why}"
            elif path.is_dir() and _has_more_samples(path, than=place):
                _copy(path, place)
                yield f"Recorded {shown} again: the same run, with more samples"
            else:
                yield f"Already recorded: {shown}"


def _places(runs: Sequence[Path], reports: Sequence[Path], target: Path) -> dict[Path, Path]:
    """Choose where each run and each report goes. Whatever is refused is refused here, before any writing."""
    places = {run: copy for run in runs if (copy := _recorded_copy(run, target.parent))}
    new_runs = [run for run in runs if run not in places]
    machines = set(map(machines_of, new_runs or runs))
    if new_runs and len(machines) > 1:
        told = "; ".join(f"{run.name} on {', '.join(sorted(machines_of(run)))}" for run in new_runs)
        raise ValueError(f"A label is for one machine, and these ran on several: {told}. Use --study.")

    if reports:
        homes = [copy.parent for copy in places.values()]
        visit = _folder_of_visit(new_runs, reports, homes, label_folders(target, machines))
        places |= {run: visit / run.name for run in new_runs}
        return places | {report: _place_of_report(report, visit) for report in reports}
    for run in runs:
        candidates = (label / run.name for label in label_folders(target, machines))
        places.setdefault(run, next(each for each in candidates if not each.exists()))
    return places


def _recorded_copy(run: Path, root: Path) -> Path | None:
    """The folder in which this run is recorded already, under any label, perhaps with fewer samples."""
    samples, _ = storage.read_runs([run])
    for copy in recorded.runs(root, study=run.name):
        kept = storage.read_samples(copy)
        if set(kept["run"]).isdisjoint(samples["run"]):
            continue
        ours, theirs = _readings(samples), _readings(kept)
        if set(kept["run"]) != set(samples["run"]) or not (ours <= theirs or theirs <= ours):
            raise ValueError(
                f"{run} shares a run with {copy}, but pools it with others or has changed its samples. "
                "A run is recorded once, and as it was measured."
            )
        return copy
    return None


def _has_more_samples(run: Path, than: Path) -> bool:
    return _readings(storage.read_samples(run)) > _readings(storage.read_samples(than))


def _readings(samples: pd.DataFrame) -> set[str]:
    """Each sample as a line of text, so that two tables can be compared as sets."""
    columns = [*CASE_COLUMNS, "experiment", "machine", "run", "repeat", "seconds"]
    return set(samples[columns].to_csv(index=False, header=False).splitlines())


def _folder_of_visit(
    new_runs: Sequence[Path], reports: Sequence[Path], homes: Sequence[Path], labels: Iterator[Path]
) -> Path:
    """Choose one label for all that an archive brings from a visit to a GPU.

    A visit may come in several archives. So this one joins a label that has some of its runs (`homes`) or all
    of its reports, or else the newest label if nothing there contradicts it. Otherwise it starts a label.
    """
    used = []
    while (unused := next(labels)).exists():
        used.append(unused)

    candidates = [*homes]
    candidates += [label for label in used if all(_place_of_report(each, label).exists() for each in reports)]
    telling = [report for report in reports if report.name not in _REPORTS_OF_EVERY_COMMAND]
    if used and not any(_differs(report, used[-1] / report.name) for report in telling):
        candidates.append(used[-1])
    with_room = (label for label in candidates if not any((label / run.name).exists() for run in new_runs))
    return next(with_room, unused)


def _place_of_report(report: Path, label_folder: Path) -> Path:
    """`answers.txt` or, if that is another text, `answers-2.txt` and so on."""
    first = label_folder / report.name
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    return next(place for place in itertools.chain([first], numbered) if not _differs(report, place))


def _differs(report: Path, place: Path) -> bool:
    return place.exists() and place.read_bytes() != report.read_bytes()


def _copy(run_or_report: Path, place: Path) -> None:
    if run_or_report.is_dir():
        _copy_run(run_or_report, place)
    else:
        place.parent.mkdir(parents=True, exist_ok=True)
        write_whole(place, run_or_report.read_bytes())


def _copy_run(results: Path, target: Path) -> None:
    """Copy one study's results, without the files that the user added to its folder."""
    paths = [path for pattern in _RECORDED_FILES for path in results.glob(pattern)]
    names = [path.relative_to(results).as_posix() for path in paths]
    if ours := atomic_folder.written_in(results):
        names = [name for name in names if name in ours]
    files = {name: (results / name).read_bytes() for name in names}
    files["samples.csv.gz"] = gzip.compress((results / "samples.csv").read_bytes(), mtime=0)
    origin = Origin.of(results)
    finished = datetime.fromtimestamp(origin.finished_at, UTC) if origin else datetime.now(UTC)
    files[storage.RUN_FACTS] = storage.run_facts_json(finished)
    storage.write_folder(target, files)
