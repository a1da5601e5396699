"""Writing and reading the table of samples. docs/results.md describes its columns."""

import gzip
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cipherbench.measure.csv_tables.reader import Kind, Layout, has_header, read_table
from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.column_names import CASE_COLUMNS, SAMPLE_COLUMNS, USUAL_VALUES
from cipherbench.measure.statistics.table_checks import with_columns

_KINDS = {
    "cipher": Kind.NAME,
    "backend": Kind.NAME,
    "threads": Kind.COUNT,
    "operation": Kind.NAME,
    "timer": Kind.TEXT,
    "data": Kind.EXACT_TEXT,
    "bytes": Kind.COUNT,
    "messages": Kind.COUNT,
    "aad_bytes": Kind.COUNT,
    "keys": Kind.COUNT,
    "process": Kind.COUNT,
    "repeat": Kind.COUNT,
    "loops": Kind.COUNT,
    "seconds": Kind.DECIMAL,
    "cpu_seconds": Kind.DECIMAL,
    "cycles": Kind.DECIMAL,
    "clock_from": Kind.TEXT,
    "method_version": Kind.COUNT,
    "unfinished_cases": Kind.COUNT,
    "baseline_bytes": Kind.COUNT,
    "peak_bytes": Kind.COUNT,
    "run": Kind.TEXT,
    "machine": Kind.NAME,
    "reference_seconds": Kind.DECIMAL,
    "reference_task": Kind.TEXT,
    "waited_seconds": Kind.DECIMAL,
    "rekeys": Kind.FLAG,
    "checked_by": Kind.TEXT,
    "partial": Kind.FLAG,
    "variables": Kind.TEXT,
    "weight": Kind.DECIMAL,
    "version": Kind.TEXT,
    "experiment": Kind.TEXT,
    "profile": Kind.TEXT,
    "core_kind": Kind.TEXT,
    "reason": Kind.TEXT,
    "cause": Kind.TEXT,
}
_REQUIRED = [*CASE_COLUMNS, "seconds"]
_NOT_IN_OLDER_FILES = (*USUAL_VALUES, "cycles")
_STANDARD_TIMERS = ("native", "cipher", "call", "native-setup", "setup", "kernel", "file")
_MOST_ROUND_TIMES = 0.1
"""If a larger fraction of the times has only one or two significant digits, they were probably rounded."""
_TIMES_LOOKED_AT = 100_000


def write_samples(samples: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save samples as CSV, compressed if the name ends in `.gz`.

    An earlier file is replaced whole or not at all.
    """
    path = Path(path).expanduser()
    content = csv_bytes(samples)
    if path.suffix.lower() == ".gz":
        content = gzip.compress(content, mtime=0)  # With no time stamp, equal samples give equal files.
    write_whole(path, content)


def read_samples(path: str | os.PathLike[str], also: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table of samples, even if a spreadsheet has saved it. `also` names more columns it must have."""
    path = Path(path).expanduser()
    samples = read_cases(path, [*_REQUIRED, *also])
    if samples.empty:
        raise ValueError(f"{path} has a header and no samples.")
    _refuse_empty_cells(samples, path)
    _warn_of_rounded_times(samples["seconds"], path)
    columns = list(dict.fromkeys([*SAMPLE_COLUMNS, *samples]))
    return samples.reindex(columns=columns).astype({"threads": int, "bytes": int}).reset_index(drop=True)


def read_cases(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """Read any table whose rows are cases, such as the unfinished ones. The index is each row's line."""
    table = with_columns(read_table(path, _layout(required)), ())
    timers = table["timer"]
    return table.assign(timer=timers.map({timer: _timer_name(timer) for timer in timers.unique()}))


def holds_samples(path: Path) -> bool:
    """Whether the file has the header of a table of samples."""
    return has_header(path, _layout(_REQUIRED))


def _layout(required: Sequence[str]) -> Layout:
    return Layout(
        required=[name for name in dict.fromkeys(required) if name not in _NOT_IN_OLDER_FILES],
        optional=list(_KINDS),
        kinds=_KINDS,
        positive=["threads", "bytes", "messages", "keys", "seconds"],
        description="a table of samples",
    )


def _timer_name(cell: object) -> object:
    """A standard timer is recognised in any case, but a user's own timer keeps its capitals."""
    if isinstance(cell, str) and cell.lower() in _STANDARD_TIMERS:
        return cell.lower()
    return cell


def _refuse_empty_cells(samples: pd.DataFrame, path: Path) -> None:
    for column in _REQUIRED:
        empty = samples[column].isna()
        if empty.any():
            raise ValueError(f"In {path}, line {empty.idxmax()} has no {column}.")


def _warn_of_rounded_times(times: pd.Series, path: Path) -> None:
    """A spreadsheet saves a number as it displays it, so 0.00123456 may come back as 0.0012."""
    some_times = times.iloc[:: len(times) // _TIMES_LOOKED_AT + 1]
    fraction = some_times.map(lambda seconds: float(f"{seconds:.1e}") == seconds).mean()
    if fraction > _MOST_ROUND_TIMES and len(times) > 2:
        say(
            f"In {path}, {fraction:.0%} of the times have only one or two digits. "
            "Did a spreadsheet round them?"
        )
