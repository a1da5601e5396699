"""`Overview`, the object through which the overview's notebook reads every study's runs and shows them."""

from pathlib import Path

from IPython.display import HTML, display

from cipherbench.study.folders import storage
from cipherbench.study.project import Project
from cipherbench.study.report.exhibits import Exhibits
from cipherbench.study.report.finished import OVERVIEW
from cipherbench.study.report.paper_results import (
    advice_on_outdated_runs,
    agreement_of,
    find_papers,
    standings_table,
)
from cipherbench.study.report.run_page import address, report_of
from cipherbench.study.report.scoreboard import scoreboard, tally_chart
from cipherbench.study.report.templating import render_macro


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
        self._papers = find_papers(project, results_folder)
        self.runs = [run for paper in self._papers for run in paper.runs]
        self.most_complete = [paper.main_run for paper in self._papers]
        """One run of each study."""
        self.standings = standings_table(self._papers)
        """A row for each claim, as `standings.csv` has it."""
        self.table("standings", self.standings, caption=None)
        page_folder = project.resolve(links_from)
        self._reports = {run: address(report_of(run, self.folder), page_folder) for run in self.runs}

    def show_scoreboard(self) -> None:
        """Chart each paper's central claims, and all that are counted. A chart of every run is kept too."""
        total = sum(sum(paper.tally().values()) for paper in self._papers)
        self.figure("scoreboard", scoreboard(self._papers), f"Where {total} counted claims stand")
        by_run = {f"{run.paper.short}\n{run.description}": run.findings for run in self.runs}
        self.figure("claims", tally_chart(by_run), "The verdicts of every run", shown=False)

    def show_agreement(self) -> None:
        """Show where the user's last run agrees with the standings, and where it does not."""
        advice = advice_on_outdated_runs(self._papers)
        display(HTML(render_macro("agreement", agreement_of(self._papers), advice)))

    def show_summaries(self) -> None:
        """Show each paper's title and central claims, with a link to its report."""
        self._show_for_each_paper("paper_summary")

    def show_claims(self) -> None:
        """Show a table for each paper, with every claim's standing and each run's verdict on it."""
        self._show_for_each_paper("paper_claims")

    def _show_for_each_paper(self, macro: str) -> None:
        display(HTML("".join(render_macro(macro, paper, self._reports) for paper in self._papers)))

    def save(self) -> None:
        """Write the overview's tables and figures into its folder. It writes all of them or none."""
        storage.write_folder(self.folder, self.files)
