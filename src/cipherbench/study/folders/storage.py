"""The files in a study's folder of results: their names, and how they are read and written."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.measure.csv_tables import sample_files
from cipherbench.measure.engine.outcome import UNFINISHED_COLUMNS, stacked
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.statistics.column_names import CASE_COLUMNS, SAMPLE_COLUMNS
from cipherbench.study.folders import atomic_folder

FORMAT_VERSION = 1
UNFINISHED = "unfinished.csv"
_SAMPLES = ("samples.csv", "samples.csv.gz")
REPORT = "report.html"
_READ_BY_PAGES = ("verdicts.csv", "machine.json", UNFINISHED, "tables/reasons.csv")
_ALWAYS_OURS = (*_SAMPLES, *_READ_BY_PAGES, REPORT)
"""These files of an earlier run are always removed, since they would be mistaken for the new run's."""


def machines_json(machines: Mapping[str, Any]) -> bytes:
    """The content of `machine.json`, for the records of these machines by their keys."""
    return json.dumps({"format_version": FORMAT_VERSION, "machines": machines}, indent=2).encode() + b"\n"


def read_machines(folder: Path) -> dict[str, Any]:
    """The record of each machine of a saved run, by its key. The analysed machine comes first."""
    path = folder / "machine.json"
    try:
        stored = json.loads(path.read_bytes())
        version, machines = stored["format_version"], stored["machines"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a machine record ({error!r}).") from None
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version!r}; this cipherbench reads {FORMAT_VERSION}.")
    return machines


def has_samples(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _SAMPLES)


def read_samples(folder: Path) -> pd.DataFrame:
    path = next((folder / name for name in _SAMPLES if (folder / name).is_file()), None)
    if path is None:
        raise FileNotFoundError(f"{folder} is not a study's folder of results: it has no samples.csv.")
    return sample_files.read_samples(path, [*SAMPLE_COLUMNS, "experiment", "profile"])


def read_unfinished(folders: Sequence[Path]) -> pd.DataFrame:
    """The cases that saved runs did not finish. A run that finished all has no such file."""
    columns = [*UNFINISHED_COLUMNS, "experiment", "profile"]
    tables = [pd.DataFrame(columns=columns)]
    for path in (folder / UNFINISHED for folder in folders):
        if path.is_file():
            tables.append(sample_files.read_cases(path, columns))
            if tables[-1]["reason"].isna().any():
                raise ValueError(f"In {path}, every row must give a reason.")
    return stacked(tables).drop_duplicates(ignore_index=True)


def read_runs(folders: Sequence[Path]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The samples and machines of saved runs. A run that is given twice counts once."""
    samples = stacked(map(read_samples, folders)).drop_duplicates(ignore_index=True)
    if samples.duplicated([*CASE_COLUMNS, "experiment", "machine", "run", "repeat"]).any():
        raise ValueError(f"One sample has two different readings in {', '.join(map(str, folders))}.")
    unfinished = read_unfinished(folders)
    _refuse_unlike_runs(stacked([samples, unfinished.dropna(subset=CASE_COLUMNS)]))
    machines = {key: record for folder in folders for key, record in read_machines(folder).items()}
    if unknown := {*samples["machine"], *unfinished["machine"]} - set(machines):
        raise ValueError(
            f"No machine.json describes {', '.join(map(str, unknown))}, on which samples were taken."
        )
    return samples, machines


def _refuse_unlike_runs(cases: pd.DataFrame) -> None:
    """Runs of one machine are pooled, so each must have been asked for the same cases."""
    for machine, runs in cases.groupby("machine"):
        cases_by_run = {
            run: set(map(tuple, rows[["profile", *CASE_COLUMNS]].to_numpy()))
            for run, rows in runs.groupby("run")
        }
        first, *others = cases_by_run.values()
        if any(other != first for other in others):
            raise ValueError(
                f"The runs {', '.join(map(str, cases_by_run))} of the machine {machine} differ in "
                "their profile, sizes, data or back ends, so they cannot be pooled. Analyse one at a time."
            )


def write_folder(
    folder: Path, files: Mapping[str, bytes], report_of: Callable[[Path], str] | None = None
) -> None:
    """Replace a folder's results with these files, all or none. The files that the user added stay.

    `report_of` makes the report from a folder that holds just these files, so that it is replaced with them.
    """
    with atomic_folder.replacing(folder, _ALWAYS_OURS) as draft:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(draft / name, content)
        if report_of:
            write_whole(draft / REPORT, report_of(draft).encode())


RUN_FACTS = "run.json"
"""A recorded run has this file, since git keeps no file's time."""


def run_facts_json(finished: datetime) -> bytes:
    """The content of `run.json`."""
    facts = {"finished": finished.astimezone(UTC).isoformat(timespec="seconds")}
    return json.dumps(facts, indent=2).encode() + b"\n"


def read_finished(folder: Path) -> datetime | None:
    """When a recorded run was finished, or None if its folder does not say."""
    path = folder / RUN_FACTS
    try:
        finished = datetime.fromisoformat(json.loads(path.read_bytes())["finished"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} does not say when its run was finished ({error!r}).") from None
    return finished if finished.tzinfo else finished.replace(tzinfo=UTC)
