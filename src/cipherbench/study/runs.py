"""Finished studies, read back from their folders for a page that tells of them."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.results import csv_files
from cipherbench.results.estimate import Estimate
from cipherbench.study import storage
from cipherbench.study.project import Project
from cipherbench.study.results import RACE, Results
from cipherbench.study.verdicts import AS_PUBLISHED, COLUMNS, tally, with_estimates

THIS_RUN = "this run"
OVERVIEW = "overview"
"""The folder, beside the studies' own, for the overview's tables and figures."""


@dataclass(frozen=True)
class Run:
    folder: Path
    label: str = THIS_RUN

    @property
    def study(self) -> str:
        return self.folder.name

    @functools.cached_property
    def claims(self) -> pd.DataFrame:
        """The verdicts as published."""
        verdicts = csv_files.read_table(self.folder / "verdicts.csv", COLUMNS)
        rows = with_estimates(verdicts[verdicts["variant"] == AS_PUBLISHED])
        return rows.assign(note=rows["note"].fillna("")).set_index("claim")

    @property
    def tally(self) -> dict[str, int]:
        return tally(self.claims)

    @property
    def scale(self) -> str:
        return self.claims["scale"].iloc[0]

    @functools.cached_property
    def _machine(self) -> tuple[str, dict[str, Any]]:
        """A folder's verdicts and tables are those of the first machine in its record."""
        return next(iter(storage.read_machines(self.folder).items()))

    @property
    def machine(self) -> str:
        record = self._machine[1]
        return f"{record['processor']}, {record['usable_cores']} cores, {record['gpu'] or 'no GPU'}"

    @functools.cached_property
    def race(self) -> Results:
        """Every back end with the key and the buffer ready, on one thread. On a GPU, with the transfers."""
        samples = storage.read_samples(self.folder)
        return Results(samples).where(experiment=RACE, machine=self._machine[0], threads=1, timer="cipher")

    def table(self, name: str) -> pd.DataFrame:
        """One of its tables, with each estimate in one cell again. Empty if the run did not keep it."""
        path = self.folder / "tables" / f"{name}.csv"
        table = csv_files.read_own(path.read_bytes()) if path.exists() else pd.DataFrame()
        for column in [each for each in table if f"{each}: ci_low" in table]:
            ends = table.pop(f"{column}: ci_low"), table.pop(f"{column}: ci_high")
            table[column] = [
                Estimate.unavailable("not measured") if pd.isna(value) else Estimate(value, low, high)
                for value, low, high in zip(table[column], *ends, strict=True)
            ]
        return table


def recorded_at_paper_scale(project: Project, study: str) -> Run | None:
    """Of several, the one that could test the most claims."""
    runs = [Run(folder, folder.parent.name) for folder in sorted(project.recorded.glob(f"[!.]*/{study}/"))]
    full = [run for run in runs if run.scale == "paper"]
    return min(full, key=lambda run: run.tally["not testable"], default=None)


def find_runs(project: Project, results: Path) -> list[Run]:
    """The studies in the folder `results` and those that are recorded, in the order of the notebooks."""
    places = {THIS_RUN: results} | {path.name: path for path in sorted(project.recorded.glob("[!.]*/"))}
    runs = [
        Run(folder / study, label)
        for study in project.notebooks()
        for label, folder in places.items()
        if (folder / study / "verdicts.csv").exists()
    ]
    if not runs:
        raise FileNotFoundError(f"There are no results in {results}, and none recorded. Run `make repro`.")
    return runs
