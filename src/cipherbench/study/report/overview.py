"""`Overview`, the object through which the overview's notebook reads every study's runs and shows them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from IPython.display import HTML, display

from cipherbench.measure.csv_tables.sample_files import read_samples
from cipherbench.study.folders import storage
from cipherbench.study.project import Project
from cipherbench.study.report.exhibits import Exhibits
from cipherbench.study.report.finished import OVERVIEW, Run
from cipherbench.study.report.paper_results import (
    Entry,
    PaperResults,
    advice_on_outdated_runs,
    agreement_of,
    find_papers,
    standings_table,
)
from cipherbench.study.report.run_page import address
from cipherbench.study.report.scoreboard import scoreboard, tally_chart
from cipherbench.study.report.templating import render_macro


@dataclass(frozen=True)
class Links:
    """The URLs to which the overview leads, for a reader in the folder `seen_from`.

    Among the notebooks, a paper leads to its notebook, since the recorded runs' pages may not have been made.
    """

    project: Project
    results: Path
    seen_from: Path

    @property
    def _is_a_notebook(self) -> bool:
        return self.seen_from == self.project.overview.parent

    def run(self, run: Run) -> str:
        """A run's report, or nothing if it has none."""
        report = run.report_folder(self.results) / storage.REPORT
        return address(report, self.seen_from) if report.exists() else ""

    def paper(self, paper: PaperResults, entry: Entry | None = None) -> str:
        """The page that best shows a paper, or one of its claims."""
        run = paper.evidence_of(entry) if entry else paper.own_run or paper.main_run
        if self._is_a_notebook or not self.run(run):
            return address(self.project.notebook(run.study), self.seen_from)
        return self.run(run)


class Overview(Exhibits):
    """The user's last run and the recorded runs of every study. It has `table` and `figure`, like a `Study`.

    `results` is the folder that holds the studies' folders, by default that of the `profile`. `links_from` is
    the folder in which the page will be read.
    """

    def __init__(
        self,
        profile: str | None = None,
        results: str | Path | None = None,
        links_from: str | Path = "notebooks",
    ) -> None:
        super().__init__()
        project = Project.find()
        results_folder = project.resolve(results or project.results / project.profile(profile))
        self.folder = results_folder / OVERVIEW
        self.papers = find_papers(project, results_folder)
        self.runs = [run for paper in self.papers for run in paper.runs]
        self.most_complete = [paper.main_run for paper in self.papers]
        """One run of each study."""
        self.standings = standings_table(self.papers)
        """A row for each claim, as `standings.csv` has it."""
        self.table("standings", self.standings, caption=None)
        references = (paper.paper.bibtex(key=paper.main_run.study) for paper in self.papers)
        self.files["references.bib"] = "\n".join(references).encode()
        self.links = Links(project, results_folder, project.resolve(links_from))
        self._project = project

    def recorded(self, label: str, study: str) -> Run:
        """One recorded run. If the project lacks it, every `cell` of it is unavailable."""
        return Run(self._project, self._project.recorded / label / study, label)

    def recorded_samples(self, label: str, name: str) -> pd.DataFrame:
        """The samples of a benchmark that is recorded beside the studies, as `<label>/<name>.csv.gz`.

        The overview keeps a copy of the file, so that its readers can check what it says.
        """
        path = self._project.recorded / label / f"{name}.csv.gz"
        self.files[path.name] = path.read_bytes()
        return read_samples(path)

    def show_scoreboard(self) -> None:
        """Chart each paper's central claims, and all that are counted. A chart of every run is kept too."""
        total = sum(sum(paper.tally().values()) for paper in self.papers)
        self.figure("scoreboard", scoreboard(self.papers), f"Where {total} counted claims stand")
        by_run = {f"{run.paper.short}\n{run.description}": run.findings for run in self.runs}
        self.figure("claims", tally_chart(by_run), "The verdicts of every run", shown=False)

    def show_agreement(self) -> None:
        """Show where the user's last run agrees with the standings, and where it does not."""
        advice = advice_on_outdated_runs(self.papers)
        display(HTML(render_macro("agreement", agreement_of(self.papers), advice)))

    def show_summaries(self) -> None:
        """Show each paper's title and central claims, with their standings and the reasons for those."""
        self._show_for_each_paper("paper_summary")

    def show_claims(self) -> None:
        """Show a table for each paper, with every claim's standing and each run's verdict on it."""
        self._show_for_each_paper("paper_claims")

    def show_references(self) -> None:
        """List the papers. They are also kept as `references.bib`."""
        display(HTML(render_macro("references", self.papers)))

    def _show_for_each_paper(self, macro: str) -> None:
        display(HTML("".join(render_macro(macro, paper, self.links) for paper in self.papers)))

    def save(self) -> None:
        """Write the overview's tables and figures into its folder. It writes all of them or none."""
        storage.write_folder(self.folder, self.files)
