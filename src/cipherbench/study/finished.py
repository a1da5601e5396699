"""Finished studies, read back from their folders for a page that tells of them."""

import base64
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from cipherbench.measure import csv_tables
from cipherbench.measure.atomic_write import write_whole
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study import PAPERS_LIBRARY, storage
from cipherbench.study.display import REASON_COLUMNS, SCALES, TEMPLATES, Claims, Table, anchor_of
from cipherbench.study.notebooks import heading
from cipherbench.study.project import Project
from cipherbench.study.results import RACE, Results
from cipherbench.study.verdicts import read_verdicts
from cipherbench.study.yaml_files import read_yaml

THIS_RUN = "this run"
OVERVIEW = "overview"
"""The folder, beside the studies' own, for the overview's tables, figures and pages."""
_FILES = {"Data": ["*.csv", "*.csv.gz", "*.json"], "Tables": ["tables/*.csv"], "Figures": ["figures/*.pdf"]}


@dataclass(frozen=True)
class Paper:
    """`data/source/<study>/paper.yaml`. Without one, the heading of the study's notebook is the title."""

    subject: str
    """That heading."""
    title: str
    short: str
    """The paper's name in a figure."""
    authors: tuple[str, ...] = ()
    published: str = ""
    note: str = ""

    @classmethod
    def of(cls, project: Project, study: str) -> "Paper":
        path, notebook = project.reported(study).with_name("paper.yaml"), project.notebooks().get(study)
        name, subject = project.shown(path), (notebook and heading(notebook)) or study
        given = (read_yaml(path, name, as_text=True) if path.exists() else None) or {}
        allowed = f"{name} may set title, short, authors, published and note"
        if not isinstance(given, dict):
            raise ValueError(f"{allowed}, each on a line such as `title: A survey`.")
        fields: dict[str, Any] = {"title": subject, "short": study}
        for key, value in given.items():
            if key not in ("title", "short", "authors", "published", "note"):
                raise ValueError(f"{allowed}; it sets {key}.")
            texts = value if key == "authors" and isinstance(value, list) else [value]
            if not all(isinstance(text, str) for text in texts):
                raise ValueError(f"In {name}, {key} has a colon or brackets, so its text must be in quotes.")
            if value not in ("", "null", "~"):
                fields[key] = tuple(texts) if key == "authors" else value
        return cls(subject, **fields)


@dataclass(frozen=True)
class Run:
    project: Project
    folder: Path
    label: str = THIS_RUN

    @property
    def study(self) -> str:
        return self.folder.name

    @functools.cached_property
    def paper(self) -> Paper:
        return Paper.of(self.project, self.study)

    @functools.cached_property
    def claims(self) -> Claims:
        reasons = self.table("reasons").reindex(columns=REASON_COLUMNS)
        caveats = list(self.table("caveats").get("caveat", ()))
        return Claims(read_verdicts(self.folder / "verdicts.csv"), reasons, caveats)

    @property
    def description(self) -> str:
        name = self.label if self.label == THIS_RUN else f"the recorded run {self.label}"
        if not self.claims.scale:
            return name
        tests = "" if self.is_current else ", by the tests of version 0.1"
        return f"{name}, {SCALES[self.claims.scale]}{tests}"

    @property
    def is_current(self) -> bool:
        """Version 0.1 had other tests, and a PyCryptodome that is younger than the papers."""
        return bool(self.claims.verdicts["outcome"].notna().any())

    @property
    def fullness(self) -> tuple[bool, int, int, bool]:
        """By the age of its tests, its scale and the claims tested. Of equals, a recorded one wins."""
        return (
            self.is_current,
            ["", *SCALES].index(self.claims.scale),
            -self.claims.tally()["not testable"],
            self.label != THIS_RUN,
        )

    @functools.cached_property
    def _machine(self) -> tuple[str, dict[str, Any]]:
        """A folder's verdicts and tables are those of the first machine in its record."""
        return next(iter(storage.read_machines(self.folder).items()))

    @property
    def machine(self) -> str:
        record = self._machine[1]
        return f"{record['processor']}, {record['usable_cores']} cores, {record['gpu'] or 'no GPU'}"

    @property
    def libraries(self) -> list[str]:
        record, ran = self._machine[1], set(self._samples["backend"])
        old = [f"PyCryptodome {record['versions']['pycryptodomex']}"] if PAPERS_LIBRARY in ran else []
        described = (each["library"] for each in record["backends"].values() if "library" in each)
        return old + [" ".join(each.split()[:2]) for each in described]

    @functools.cached_property
    def _samples(self) -> pd.DataFrame:
        return storage.read_samples(self.folder)

    @property
    def commit(self) -> str | None:
        return self._machine[1].get("commit")

    @functools.cached_property
    def race(self) -> Results:
        """Every back end with the key and the buffer ready, on one thread. On a GPU, with the transfers."""
        return Results(self._samples).where(
            experiment=RACE, machine=self._machine[0], threads=1, timer="cipher"
        )

    def table(self, name: str) -> pd.DataFrame:
        """One of its tables, with each estimate in one cell again. Empty if the run did not keep it."""
        path = self.folder / "tables" / f"{name}.csv"
        table = csv_tables.read_own(path.read_bytes()) if path.exists() else pd.DataFrame()
        for column in [each for each in table if f"{each}: ci_low" in table]:
            ends = table.pop(f"{column}: ci_low"), table.pop(f"{column}: ci_high")
            table[column] = list(map(_cell, table[column], *ends))
        return table

    def report(self, overview: Path) -> Path:
        """Its report. A run that has none gets a page of its claims, figures and tables under `overview`."""
        if (own := self.folder / storage.REPORT).exists():
            return own
        path = overview / "runs" / self.label / f"{self.study}.html"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, self.page(seen_from=path.parent).encode())
        return path

    def page(self, seen_from: Path) -> str:
        """Its claims, figures and tables without the notebook, as a page for the folder `seen_from`."""
        figures = {
            anchor_of(each.as_posix()): base64.b64encode(each.read_bytes()).decode()
            for each in sorted(self.folder.glob("figures/*.png"))
        }
        tables = [
            Table(
                self.table(each.stem),
                each.stem.replace("_", " ").capitalize(),
                anchor=anchor_of(each.as_posix()),
            )
            for each in sorted(self.folder.glob("tables/*.csv"), key=lambda each: (each.stem != "run", each))
            if each.stem not in ("reasons", "caveats")
        ]
        return TEMPLATES.get_template("page.html").render(
            run=self,
            claims=replace(self.claims, anchors={*figures, *(table.anchor for table in tables)}),
            figures=figures,
            tables=tables,
            files=files_in(self.folder, seen_from),
        )


def _cell(value: Any, low: float, high: float) -> Any:
    if pd.isna(value):
        return Estimate.unavailable("not measured")
    return value if pd.isna(low) else Estimate(float(value), low, high)


def address(path: Path, seen_from: Path) -> str:
    """For a link in a page that lies in the folder `seen_from`."""
    if path.absolute().drive != seen_from.absolute().drive:  # Windows has no relative path between drives.
        return path.absolute().as_uri()
    return quote(Path(os.path.relpath(path, seen_from)).as_posix())


def files_in(folder: Path, seen_from: Path) -> dict[str, dict[str, str]]:
    """The address of each file of results, by its kind and name."""
    return {
        kind: {path.name: address(path, seen_from) for each in globs for path in sorted(folder.glob(each))}
        for kind, globs in _FILES.items()
    }


def deciding_runs(runs: Sequence[Run]) -> dict[str, Run]:
    """For each claim, the run that speaks for it. `runs` are those of one paper, the fullest first.

    That is the fullest, unless it could not test the claim and another did, at a scale that is no smaller.
    So a short visit to a GPU adds its claims to those of a longer run without one.
    """

    def merit(run: Run, claim: str) -> tuple[bool, int, bool]:
        row = run.claims.counted.loc[claim]
        return run.is_current, list(SCALES).index(row["scale"]), row["verdict"] != "not testable"

    return {
        claim: max(
            (run for run in runs if claim in run.claims.counted.index), key=lambda run: merit(run, claim)
        )
        for claim in runs[0].claims.counted.index
    }


TEMPLATES.globals["deciding_runs"] = deciding_runs


def best_claims(runs: Sequence[Run]) -> Claims:
    """Each claim's rows, from the run that speaks for it."""
    tables = {claim: run.claims.verdicts for claim, run in deciding_runs(runs).items()}
    return Claims(pd.concat(table[table["claim"] == claim] for claim, table in tables.items()))


def recorded_at_paper_scale(project: Project, study: str) -> Run | None:
    """Of those with today's tests, the one that could test the most claims."""
    runs = [Run(project, each, each.parent.name) for each in sorted(project.recorded.glob(f"[!.]*/{study}/"))]
    return max(
        (run for run in runs if run.is_current and run.claims.scale == "paper"),
        key=lambda run: run.fullness,
        default=None,
    )


def find_runs(project: Project, results: Path) -> dict[str, list[Run]]:
    """By study, in the order of the notebooks: its run in `results` and those recorded, the fullest first."""
    places = {THIS_RUN: results} | {path.name: path for path in sorted(project.recorded.glob("[!.]*/"))}
    found = {}
    for study in project.notebooks():
        runs = [Run(project, folder / study, label) for label, folder in places.items()]
        if runs := [run for run in runs if (run.folder / "verdicts.csv").exists()]:
            found[study] = sorted(runs, key=lambda run: run.fullness, reverse=True)
    if not found:
        raise FileNotFoundError(f"There are no results in {results}, and none recorded. Run `make repro`.")
    return found
