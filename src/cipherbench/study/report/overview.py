"""`Overview`, the object through which the overview's notebook reads every study's runs and shows them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display
from matplotlib.patches import Patch

from cipherbench.study import figures
from cipherbench.study.folders import storage
from cipherbench.study.project import Project
from cipherbench.study.report.deciding_runs import deciding_runs
from cipherbench.study.report.exhibits import Exhibits
from cipherbench.study.report.findings import Findings
from cipherbench.study.report.finished import OVERVIEW, Run, find_runs
from cipherbench.study.report.run_page import address, report_of
from cipherbench.study.report.templating import PAPERS_METHOD, VERDICT_MARKS, render_macro
from cipherbench.study.verdicts import AS_PUBLISHED, PAPERS_NUMBERS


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
        self.by_study = find_runs(project, results_folder)
        """The runs of each study, with the most complete first."""
        self.runs = [run for runs in self.by_study.values() for run in runs]
        self.most_complete = [runs[0] for runs in self.by_study.values()]
        """One run of each study."""
        page_folder = project.resolve(links_from)
        self._reports = {run: address(report_of(run, self.folder), page_folder) for run in self.runs}

    def show_tallies(self) -> None:
        """Chart how many of each paper's claims have each verdict. A chart of every run is kept too."""
        by_paper = {_label(runs[0]): deciding_findings(runs) for runs in self.by_study.values()}
        total = sum(len(findings.counted) for findings in by_paper.values())
        self.figure("claims_at_best_scale", _tally_chart(by_paper), f"The verdicts on {total} claims")
        by_run = {f"{run.paper.short}\n{run.description}": run.findings for run in self.runs}
        self.figure("claims", _tally_chart(by_run), "The verdicts of every run", shown=False)

    def show_summaries(self) -> None:
        """Show each paper's title and findings, with a link to its report."""
        self._show_for_each_paper("paper_summary")

    def show_claims(self) -> None:
        """Show a table for each paper, with every run's verdict on every claim."""
        self._show_for_each_paper("paper_claims")

    def _show_for_each_paper(self, macro: str) -> None:
        display(HTML("".join(render_macro(macro, runs, self._reports) for runs in self.by_study.values())))

    def save(self) -> None:
        """Write the overview's tables and figures into its folder. It writes all of them or none."""
        storage.write_folder(self.folder, self.files)


def deciding_findings(runs: Sequence[Run]) -> Findings:
    """Return one paper's findings, with each claim's rows taken from the run that decides it."""
    rows = []
    for claim, run in deciding_runs(runs).items():
        verdicts = run.findings.verdicts
        rows.append(verdicts[verdicts["claim"] == claim])
    return Findings(pd.concat(rows))


def _label(run: Run) -> str:
    label = f"{run.paper.subject}\n{run.paper.short}"
    return f"{label} (smoke run)" if run.findings.scale == "smoke" else label


def _tally_chart(findings: Mapping[str, Findings]) -> Any:
    """Draw a stacked bar for each label. A second panel has the same tests on the papers' own numbers."""
    variants = {PAPERS_METHOD.capitalize(): AS_PUBLISHED}
    if any(each.has_variant(PAPERS_NUMBERS) for each in findings.values()):
        variants["Its own numbers, where it prints enough"] = PAPERS_NUMBERS
    height = 1.3 + 0.55 * len(findings)
    figure, axes = figures.panels(list(variants), height=height, width=9.5, sharex=True, sharey=True)
    for ax, variant in zip(axes, variants.values(), strict=True):
        _draw_tallies(ax, pd.DataFrame([each.tally(variant) for each in findings.values()]))
    axes[0].set_yticks(range(len(findings)), list(findings), size=10)
    key = [Patch(color=colour, label=f"{sign} {name}") for name, (sign, colour) in VERDICT_MARKS.items()]
    figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False, fontsize=10)
    return figure


def _draw_tallies(ax: Any, tallies: pd.DataFrame) -> None:
    left = pd.Series(0, tallies.index)
    for verdict, (sign, colour) in VERDICT_MARKS.items():
        counts = tallies[verdict]
        bars = ax.barh(tallies.index, counts, height=0.7, left=left, color=colour, edgecolor="white")
        texts = [f"{sign}\n{count}" if count else "" for count in counts]
        ax.bar_label(bars, texts, label_type="center", size=10)
        left += counts
    ax.set(xlabel="Claims", xticks=[], ylim=(len(tallies) - 0.5, -0.5), frame_on=False)
    ax.grid(visible=False)
