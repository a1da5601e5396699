"""What each run says about each claim, as the standings and their charts need it."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.folders import recorded, storage
from cipherbench.study.judging import Side, Verdict
from cipherbench.study.project import Project
from cipherbench.study.verdicts import RowKind, has_roles, read_verdicts, with_blanks

THIS_RUN = "this run"
"""The label of a user's own last run. A recorded run has the name of its folder."""


def run_name(label: str) -> str:
    """Such as "the recorded run zen-3"."""
    return label if label == THIS_RUN else f"the recorded run {label}"


@dataclass(frozen=True)
class Vote:
    """One run's verdict on one claim, or on one of its readings or platforms."""

    run: str
    """The run's label."""
    machine: str
    """The key of the run's machine."""
    row: Mapping[str, Any]
    """The row of `verdicts.csv`, with empty text in its empty cells."""

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.row["verdict"])

    @property
    def side(self) -> Side | None:
        return Side(self.row["side"]) if self.row["side"] else None

    @property
    def kind(self) -> RowKind:
        return RowKind(self.row["kind"])

    @property
    def name(self) -> str:
        """The name of the reading or the platform. It is empty for the claim as a whole."""
        return "" if self.kind == RowKind.COUNTED else self.row["variant"]

    @property
    def measured(self) -> Estimate | None:
        """The value that decided the verdict. A true or false claim has none, and nor has 0 divided by 0."""
        value, low, high = (self.row[column] for column in ("measured", "ci_low", "ci_high"))
        return None if "" in (value, low, high) else Estimate(value, low, high)

    @property
    def bounds(self) -> tuple[float, float]:
        """Where the claim says that the value lies."""
        low, high = self.row["bound_low"], self.row["bound_high"]
        return -math.inf if low == "" else low, math.inf if high == "" else high


def votes_in(verdicts: pd.DataFrame, run: str, machine: str) -> list[Vote]:
    """Return the votes in a table of verdicts. Variants do not count, so they have none."""
    if not has_roles(verdicts):
        return []
    rows: list[Any] = with_blanks(verdicts).to_dict("records")
    return [Vote(run, machine, row) for row in rows if row["kind"] != RowKind.VARIANT]


def recorded_folders(project: Project, study: str) -> list[Path]:
    """Return the folders of a study's recorded runs, from the newest to the oldest."""
    folders = [path.parent for path in project.recorded.glob(f"[!.]*/{study}/verdicts.csv")]
    return sorted(folders, key=_recency, reverse=True)


def _recency(folder: Path) -> tuple[datetime, int, str]:
    """Earlier releases recorded no time. Between two such runs, the number that ends the label decides."""
    _, number = recorded.stem_and_number(folder.parent)
    return storage.read_finished(folder) or datetime.min.replace(tzinfo=UTC), number, folder.parent.name


def recorded_votes(project: Project, study: str) -> list[Vote]:
    """Return the votes of every recorded run of a study, with the newest run's first."""
    votes: list[Vote] = []
    for folder in recorded_folders(project, study):
        # A folder's verdicts are those of the first machine in its `machine.json`.
        machine = next(iter(storage.read_machines(folder)))
        path = folder / "verdicts.csv"
        votes += _votes_in_file(path, machine, path.read_bytes())
    return votes


@functools.lru_cache
def _votes_in_file(path: Path, machine: str, _content: bytes) -> tuple[Vote, ...]:
    """Every run's page needs all runs' votes. The content is given so that a changed file is read anew."""
    return tuple(votes_in(read_verdicts(path), path.parents[1].name, machine))
