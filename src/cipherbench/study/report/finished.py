"""Finds the finished runs of studies, and reads them back from their folders."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cipherbench.measure.csv_tables.writer import from_csv_bytes
from cipherbench.measure.statistics.estimate import Estimate, Lack
from cipherbench.study import PAPERS_LIBRARY
from cipherbench.study.folders import storage
from cipherbench.study.judging import Verdict
from cipherbench.study.project import Project
from cipherbench.study.report.citation import Paper
from cipherbench.study.report.exhibits import table_file
from cipherbench.study.report.findings import REASON_COLUMNS, Findings, noise_caveats
from cipherbench.study.report.table import with_estimates_restored
from cipherbench.study.report.votes import THIS_RUN, recorded_folders, run_name
from cipherbench.study.results import Results
from cipherbench.study.sampling.workloads import RACE
from cipherbench.study.verdicts import SCALES, has_roles, read_verdicts

OVERVIEW = "overview"
"""The name of the folder, beside those of the studies, for the overview's tables, figures and pages."""
INDEX = "index.html"
RECORDED_REPORTS = f"{OVERVIEW}/runs"


class Completeness(NamedTuple):
    """Orders the runs of one study, from the least complete to the most."""

    is_current: bool
    scale_rank: int
    minus_untested_claims: int
    minus_untested_readings: int
    is_recorded: bool


@dataclass(frozen=True)
class Run:
    """One study's folder of results."""

    project: Project
    folder: Path
    label: str = THIS_RUN

    @property
    def study(self) -> str:
        return self.folder.name

    @property
    def is_recorded(self) -> bool:
        return self.label != THIS_RUN

    def report_folder(self, results: Path) -> Path:
        """Where the run's report lies, for the overview of the folder `results`."""
        return results / RECORDED_REPORTS / self.label / self.study if self.is_recorded else self.folder

    @functools.cached_property
    def paper(self) -> Paper:
        return Paper.of(self.project, self.study)

    @functools.cached_property
    def findings(self) -> Findings:
        reasons = self.table("reasons").reindex(columns=REASON_COLUMNS)
        caveats = []
        if storage.has_samples(self.folder):
            caveats = noise_caveats(self._samples[self._samples["machine"] == self._machine_key])
        verdicts = read_verdicts(self.folder / "verdicts.csv")
        findings = Findings(verdicts, reasons, caveats, label=self.label, machine=self._machine_key)
        return findings.in_project(self.project, self.study)

    @property
    def name(self) -> str:
        """Such as "the recorded run zen-3"."""
        return run_name(self.label)

    @property
    def description(self) -> str:
        """Such as "the recorded run zen-3, at the paper's sizes"."""
        if not self.findings.scale:
            return self.name
        tests = "" if self.is_current else ", by the tests of an earlier release"
        return f"{self.name}, {SCALES[self.findings.scale]}{tests}"

    @property
    def is_current(self) -> bool:
        """False for a run that an earlier release judged, by other rules. `rejudge` brings it up to date."""
        return has_roles(self.findings.verdicts)

    @property
    def completeness(self) -> Completeness:
        verdicts = self.findings.verdicts
        return Completeness(
            is_current=self.is_current,
            scale_rank=["", *SCALES].index(self.findings.scale),
            minus_untested_claims=-self.findings.tally()[Verdict.NOT_TESTABLE],
            minus_untested_readings=-len(verdicts.query("kind == 'reading' and verdict == 'not testable'")),
            is_recorded=self.is_recorded,
        )

    @functools.cached_property
    def _machines(self) -> dict[str, Any]:
        return storage.read_machines(self.folder)

    @property
    def _machine_key(self) -> str:
        """A folder's verdicts and tables are those of the first machine in its `machine.json`."""
        return next(iter(self._machines))

    @property
    def _record(self) -> dict[str, Any]:
        return self._machines[self._machine_key]

    @functools.cached_property
    def _samples(self) -> pd.DataFrame:
        return storage.read_samples(self.folder)

    @property
    def machine(self) -> str:
        """The processor, its cores and the GPU, in words."""
        record = self._record
        return f"{record['processor']}, {record['usable_cores']} cores, {record['gpu'] or 'no GPU'}"

    @property
    def libraries(self) -> list[str]:
        """The name and version of each cryptographic library, such as "OpenSSL 3.5.4"."""
        libraries = []
        if PAPERS_LIBRARY in set(self._samples["backend"]):
            libraries.append(f"PyCryptodome {self._record['versions']['pycryptodomex']}")
        for backend in self._record["backends"].values():
            if "library" in backend:
                name_and_version = backend["library"].split()[:2]
                libraries.append(" ".join(name_and_version))
        return libraries

    @property
    def commit(self) -> str | None:
        return self._record.get("commit")

    @functools.cached_property
    def race(self) -> Results:
        """Every back end on one thread, with the key and the buffer ready. On a GPU, transfers count."""
        samples = Results(self._samples)
        return samples.where(experiment=RACE, machine=self._machine_key, threads=1, timer="cipher")

    def race_speeds(self) -> dict[str, dict[str, Estimate]]:
        """Return the race's MiB/s by back end and cipher. Each back end has an entry for every cipher."""
        [size] = self.race.values("bytes")
        not_offered = Estimate.unavailable("not offered", Lack.NOT_OFFERED)
        speeds = {}
        for backend in self.race.values("backend"):
            results = self.race.where(backend=backend)
            measured = {cipher: results.speed(cipher, size) for cipher in results.values("cipher")}
            speeds[backend] = dict.fromkeys(self.race.values("cipher"), not_offered) | measured
        return speeds

    def table(self, name: str) -> pd.DataFrame:
        """Return one of the run's tables, with its estimates. It is empty if the run did not keep it."""
        path = self.folder / table_file(name)
        if not path.exists():
            return pd.DataFrame()
        return with_estimates_restored(from_csv_bytes(path.read_bytes()))

    def cell(self, table: str, row: str, column: str) -> Estimate:
        """Return one number of a table. `row` is the row's first cell, or its first two joined by a comma."""
        cells = self.table(table)
        if column in cells:
            for first, second, value in zip(cells.iloc[:, 0], cells.iloc[:, 1], cells[column], strict=True):
                if row in (str(first), f"{first}, {second}") and pd.notna(value):
                    return value if isinstance(value, Estimate) else Estimate.certain(float(value))
        return Estimate.unavailable(f"{self.name} lacks it")


def recorded_runs(project: Project, study: str) -> list[Run]:
    """Return a study's recorded runs, with the newest first."""
    return [Run(project, folder, label=folder.parent.name) for folder in recorded_folders(project, study)]


def recorded_at_paper_scale(project: Project, study: str) -> Run | None:
    """Return the newest of the most complete recorded runs that have today's tests and the paper's sizes."""
    suitable = [
        run for run in recorded_runs(project, study) if run.is_current and run.findings.scale == "paper"
    ]
    return max(suitable, key=lambda run: run.completeness, default=None)


def find_runs(project: Project, results: Path) -> dict[str, list[Run]]:
    """Return each study's run in the folder `results` and its recorded runs, with the most complete first."""
    found = {}
    for study in project.notebooks():
        runs = recorded_runs(project, study)
        if (results / study / "verdicts.csv").exists():
            runs.append(Run(project, results / study))
        if runs:
            found[study] = sorted(runs, key=lambda run: run.completeness, reverse=True)
    if not found:
        raise FileNotFoundError(f"There are no results in {results}, and none recorded. Run `make repro`.")
    return found
