"""Writing a finished run's headline results for `dvc metrics`, `dvc plots` and `dvc exp show`.

`dvc metrics show` prints a row for each file, and a column for each name in any file. So every claim and
every speed has a file of its own, and the files share their names. One file for each study would make a table
too wide to read. The paths do not name the profile, so that runs under two profiles can be compared.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cipherbench.measure.files.atomic_write import write_together
from cipherbench.study.pipeline.headline_speeds import Speed, headline_speeds
from cipherbench.study.verdicts import Role, RowKind, read_verdicts

_SIGNIFICANT_DIGITS = 4
_EMPTY_PLOT = [{"name": "No speed was measured", "mib_per_s": None, "ci_low": None, "ci_high": None}]
"""DVC fails on a plot without rows, and then shows no other study's plot either."""

Metrics = dict[str, str | float | None]


def folder_of_metrics(root: Path, study: str) -> Path:
    """The folder of a study's metrics, in the project at `root`."""
    return root / "metrics" / study


def write_metrics(results: Path, folder: Path) -> None:
    """Fill `folder` from a study's folder of results, and write the data of its plot beside it."""
    speeds = [speed for speed in headline_speeds(results) if math.isfinite(speed.mib_per_s.value)]
    named_metrics = [*_of_central_claims(results), *map(_of_speed, speeds)]

    files: dict[Path, bytes] = {}
    for name, metrics in named_metrics:
        known = {key: value for key, value in metrics.items() if value is not None}
        files[folder / _unused_file_name(name, taken=files)] = _json(known)
    files[folder.with_suffix(".plot.json")] = _json([_point_in_plot(each) for each in speeds] or _EMPTY_PLOT)
    folder.mkdir(parents=True, exist_ok=True)
    write_together(files)


def _of_central_claims(results: Path) -> Iterator[tuple[str, Metrics]]:
    verdicts = read_verdicts(results / "verdicts.csv")
    central = verdicts[(verdicts["kind"] == RowKind.COUNTED) & (verdicts["role"] == Role.CENTRAL)]
    for row in central.to_dict("records"):
        metrics = {
            "verdict": f"{row['verdict']} (smoke test)" if row["scale"] == "smoke" else row["verdict"],
            "measured": _number(row["measured"]),
            "expected": row["expected"] if isinstance(row["expected"], str) else None,
        }
        yield str(row["claim"]), metrics


def _of_speed(speed: Speed) -> tuple[str, Metrics]:
    return f"speed {speed.name.lower()}", {"mib_per_s": _number(speed.mib_per_s.value), "bytes": speed.size}


def _point_in_plot(speed: Speed) -> Metrics:
    return {
        "name": speed.name,
        "mib_per_s": _number(speed.mib_per_s.value),
        "ci_low": _number(speed.mib_per_s.low),
        "ci_high": _number(speed.mib_per_s.high),
    }


def _number(value: float) -> float | None:
    """Round a value. JSON has no NaN and no infinity, so those become None."""
    return float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else None


def _unused_file_name(name: str, taken: Iterable[Path]) -> str:
    """Make a file's name of any text. Names that differ only in case are one file on macOS and Windows."""
    stem = re.sub(r"[^A-Za-z0-9#+-]+", "_", name).strip("_") or "claim"
    taken_stems = {path.stem.lower() for path in taken}
    candidate, number = stem, 1
    while candidate.lower() in taken_stems:
        number += 1
        candidate = f"{stem}_{number}"
    return f"{candidate}.json"


def _json(content: Any) -> bytes:
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n"
