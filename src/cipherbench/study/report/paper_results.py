"""`PaperResults`: everything that the overview knows about one paper, from all of its runs."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cipherbench.study.judging import Verdict
from cipherbench.study.project import Project
from cipherbench.study.report.agreement import Agreement
from cipherbench.study.report.citation import Paper
from cipherbench.study.report.findings import counts_in_words
from cipherbench.study.report.finished import Run, find_runs
from cipherbench.study.report.standings import Standing
from cipherbench.study.report.story import Story
from cipherbench.study.verdicts import SCALES, SCORED_ROLES, Role, natural_order, tally
from cipherbench.study.wording import list_in_words

STANDINGS_COLUMNS = ["study", "claim", "role", "standing", "depends_on", "machines", "low", "high"]


class Entry(NamedTuple):
    """One claim's line in the overview."""

    claim: str
    statement: str
    role: str
    verdict: str
    """The standing or, for a claim that has none, its verdict in the most complete run."""
    depends_on: str
    standing: Standing | None
    run: Run
    """The run whose finding is quoted."""

    @property
    def finding(self) -> str:
        return str(self.run.findings.counted["finding"][self.claim])


@dataclass(frozen=True)
class PaperResults:
    """One paper's runs, and what they say together."""

    runs: Sequence[Run]
    """The most complete comes first."""

    @property
    def main_run(self) -> Run:
        return self.runs[0]

    @property
    def own_run(self) -> Run | None:
        """The user's last run, if there is one."""
        return next((run for run in self.runs if not run.is_recorded), None)

    @property
    def runs_by_label(self) -> list[Run]:
        """The user's run comes first."""
        return sorted(self.runs, key=lambda run: (run.is_recorded, run.label))

    @property
    def paper(self) -> Paper:
        return self.main_run.paper

    @functools.cached_property
    def story(self) -> Story:
        return Story(self.main_run.study, self.main_run.project)

    def evidence_of(self, entry: Entry) -> Run:
        """The run that best shows a claim: the user's own, unless only a recorded one could test it."""
        own = self.own_run
        if own is None or entry.claim not in own.findings.counted.index:
            return entry.run
        is_untested = own.findings.counted["verdict"][entry.claim] == Verdict.NOT_TESTABLE
        return entry.run if is_untested and entry.verdict != Verdict.NOT_TESTABLE else own

    @property
    def standings(self) -> dict[str, Standing]:
        return dict(self.main_run.findings.standings)

    @functools.cached_property
    def entries(self) -> list[Entry]:
        """The claims in the order of their roles, so the central ones come first."""
        by_claim: dict[str, Entry] = {}
        # The user's run may have claims, or wordings, that are newer than the recorded ones.
        for run in (self.own_run, *self.runs):
            if run and run.is_current == self.main_run.is_current:
                for claim in run.findings.counted.index:
                    if claim not in by_claim:
                        by_claim[claim] = self._entry(claim, worded_by=run)
        roles = list(Role)
        return sorted(
            by_claim.values(), key=lambda each: (roles.index(Role(each.role)), natural_order(each.claim))
        )

    def _entry(self, claim: str, worded_by: Run) -> Entry:
        wording = worded_by.findings.counted.loc[claim]
        run = next(run for run in self.runs if claim in run.findings.counted.index)
        row = run.findings.counted.loc[claim]
        standing = self.standings.get(claim)
        verdict, depends_on = row["verdict"], row["depends_on"]
        if standing:
            verdict, depends_on = standing.verdict.value, list_in_words(standing.depends_on)
            [run] = [run for run in self.runs if run.label == standing.example.run]
        return Entry(
            claim,
            str(wording["statement"]),
            str(wording["role"]),
            str(verdict),
            str(depends_on),
            standing,
            run,
        )

    @property
    def central(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.role == Role.CENTRAL]

    def tally(self) -> dict[str, int]:
        """Count each verdict among the claims that are scored."""
        return tally(entry.verdict for entry in self.entries if entry.role in SCORED_ROLES)

    @property
    def summary(self) -> str:
        """One sentence with the counts, and what they rest on."""
        if not self.standings:
            return counts_in_words(self.tally(), f"in {self.main_run.description}")
        votes = [vote for standing in self.standings.values() for vote in standing.votes]
        runs, machines = len({vote.run for vote in votes}), len({vote.machine for vote in votes})
        basis = "one recorded run" if runs == 1 else f"{runs} recorded runs"
        basis += " of one machine" if machines == 1 else f" of {machines} machines"
        return counts_in_words(self.tally(), f"over {basis} {SCALES['paper']}")


def find_papers(project: Project, results: Path) -> list[PaperResults]:
    """Return the results of each study that has a run in the folder `results`, or a recorded one."""
    return [PaperResults(runs) for runs in find_runs(project, results).values()]


def agreement_of(papers: Sequence[PaperResults]) -> Agreement:
    """Set the user's last runs beside the standings."""
    runs = [paper.own_run for paper in papers if paper.own_run]
    return Agreement([comparison for run in runs for comparison in run.findings.comparisons.values()])


def advice_on_outdated_runs(papers: Sequence[PaperResults]) -> str:
    """Name the recorded runs that an earlier release judged, if there are any."""
    runs = [run for paper in papers for run in paper.runs if run.is_recorded and not run.is_current]
    if not runs:
        return ""
    names = list_in_words([f"{run.label}/{run.study}" for run in runs])
    return (
        f"Judged by an earlier release, and so left out of the standings: {names}. "
        "`python -m cipherbench.study rejudge` brings them in."
    )


def standings_table(papers: Sequence[PaperResults]) -> pd.DataFrame:
    """Return the content of `standings.csv`. A claim that no recorded run has tested is not testable."""
    rows = []
    for paper in papers:
        for entry in sorted(paper.entries, key=lambda entry: natural_order(entry.claim)):
            standing = entry.standing
            if standing:
                result = [entry.verdict, entry.depends_on, len(standing.machines), *standing.range]
            else:
                result = [Verdict.NOT_TESTABLE.value, "", 0, math.nan, math.nan]
            rows.append([paper.main_run.study, entry.claim, entry.role, *result])
    return pd.DataFrame(rows, columns=STANDINGS_COLUMNS)
