"""Recording a run in git, for those who lack the hardware or the hours to repeat it."""

import gzip
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.folders import archive, atomic_folder, storage
from cipherbench.study.project import Project

_RECORDED_FILES = ("verdicts.csv", "machine.json", storage.UNFINISHED, "tables/*.csv")
"""These are recorded beside the samples. The report and figures are not: `samples_from` makes them again."""


def check_label(label: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", label):
        raise ValueError(f"A label is letters, digits, '.', '_' and '-', such as colab-t4; got {label!r}.")


def record_all(project: Project, source: Path, target: Path, studies: Sequence[str] = ()) -> Iterator[Path]:
    """Record the studies and text reports of a folder or an archive, and yield the path of each copy.

    Without `studies`, each of the project's studies is recorded that the source has.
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
        for study in studies:
            record(folder / study, target / study)
            yield target / study
        for report in reports:
            target.mkdir(parents=True, exist_ok=True)
            write_whole(target / report.name, report.read_bytes())
            yield target / report.name


def record(results: Path, target: Path) -> None:
    """Copy one study's results, without the files that the user added to its folder."""
    _refuse_to_lose_a_run(results, target)
    paths = [path for pattern in _RECORDED_FILES for path in results.glob(pattern)]
    names = [path.relative_to(results).as_posix() for path in paths]
    if ours := atomic_folder.written_in(results):
        names = [name for name in names if name in ours]
    files = {name: (results / name).read_bytes() for name in names}
    files["samples.csv.gz"] = gzip.compress((results / "samples.csv").read_bytes(), mtime=0)
    storage.write_folder(target, files)


def _refuse_to_lose_a_run(results: Path, target: Path) -> None:
    """A recorded run is not replaced by one of another machine, nor a `paper` run by a smaller one."""
    samples, machines = storage.read_runs([results])
    if (target / "machine.json").exists():
        recorded_machines = storage.read_machines(target)
        if recorded_machines.keys() != machines.keys():
            names = ", ".join(recorded_machines)
            raise ValueError(f"{target} holds a run of another machine, {names}. Choose another label.")
    if (target / "samples.csv.gz").exists():
        recorded_profiles = set(storage.read_samples(target)["profile"])
        if "paper" in recorded_profiles - set(samples["profile"]):
            raise ValueError(
                f"{target} holds a run of the paper profile, and {results} does not. "
                "Choose another label, or set CIPHERBENCH_PROFILE=paper."
            )
