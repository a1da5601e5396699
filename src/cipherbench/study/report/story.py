"""`Story`: a study's written findings, with their numbers taken from the recorded runs."""

import base64
import functools
import os
import re

from IPython.display import HTML, display
from markupsafe import Markup, escape

from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.study import figures
from cipherbench.study.project import VERDICTS_ONLY_VARIABLE, Project
from cipherbench.study.report.exhibits import render_figure, show_png
from cipherbench.study.report.finished import Run, recorded_runs
from cipherbench.study.report.standings import Standing, standings_of
from cipherbench.study.report.story_file import PLACEHOLDER, Number, read_story_file
from cipherbench.study.report.templating import render_macro


class Story:
    """What the recorded runs of a study found, in the words of its `story.yaml`. It measures nothing.

    A sentence names the standings on which it relies. If a new run changes one, the page says so there.
    """

    def __init__(self, study: str, project: Project | None = None) -> None:
        self._project = project or Project.find()
        self._study = study
        self.file = read_story_file(self._project, study)

    def show_opening(self) -> None:
        """Show what was found and why, with the figure."""
        if _nobody_will_see_it():
            return
        # A report has the opening at its top. By this metadata it knows not to repeat it here.
        metadata = {"opening": True}
        display(HTML(render_macro("opening", self)), metadata=metadata)
        if self.file.figure and self.figure_png:
            show_png(self.figure_png, self.file.figure.caption, **metadata)

    def show_conclusion(self) -> None:
        if not _nobody_will_see_it():
            display(HTML(render_macro("paragraphs", self.paragraphs(self.file.conclusion))))

    def paragraphs(self, text: str, page: str = "") -> list[Markup]:
        """A text of the file as HTML, with its placeholders filled. Its claims link to `page`."""
        fill = functools.partial(self._filled, page=page)
        return [
            Markup(PLACEHOLDER.sub(fill, str(escape(line)))) for line in text.splitlines() if line.strip()
        ]

    @property
    def cited(self) -> list[tuple[str, str]]:
        """Each claim that a sentence cites, with the standing that it expects."""
        return [(each["name"], each["standing"]) for each in self.file.placeholders if each["standing"]]

    @property
    def outdated(self) -> list[str]:
        """The cited claims whose standing is no longer the one that a sentence expects."""
        changed = (
            claim
            for claim, expected in self.cited
            if claim in self.standings and self.standings[claim].verdict != expected
        )
        return list(dict.fromkeys(changed))

    @functools.cached_property
    def standings(self) -> dict[str, Standing]:
        return standings_of(self._project, self._study)

    @functools.cached_property
    def runs(self) -> list[Run]:
        """The recorded runs at the paper's sizes."""
        runs = recorded_runs(self._project, self._study)
        voters = {vote.run for standing in self.standings.values() for vote in standing.votes}
        return sorted((run for run in runs if run.label in voters), key=lambda run: run.label)

    def values(self, name: str) -> list[float]:
        """The values that one of the file's numbers has in the recorded runs."""
        number = self.file.numbers[name]
        values = self._of_a_claim(number) if number.claim else self._of_a_table(number)
        return [1 / value for value in values if value] if number.inverse == "yes" else values

    def _of_a_claim(self, number: Number) -> list[float]:
        votes = self.standings[number.claim].measurements if number.claim in self.standings else []
        return [
            vote.row["measured"]
            for vote in votes
            if number.reading in ("", vote.name) and number.run in ("", vote.run)
        ]

    def _of_a_table(self, number: Number) -> list[float]:
        values = []
        for run in (run for run in self.runs if number.run in ("", run.label)):
            cell = run.cell(number.table, number.row, number.column)
            if number.over_row or number.over_column:
                cell /= run.cell(
                    number.table, number.over_row or number.row, number.over_column or number.column
                )
            if not cell.missing:
                values.append(cell.value)
        return values

    def _filled(self, match: re.Match[str], page: str) -> str:
        name = match["name"]
        if match["standing"]:
            return render_macro("cited_claim", name, self.standings.get(name), page)
        values = self.values(name)
        if not values:
            return "(not recorded)"
        # A sentence needs only two digits, even of a large number.
        low, high = (rounded(float(f"{value:.2g}"), 2) for value in (min(values), max(values)))
        return low if low == high else f"{low} to {high}"

    @functools.cached_property
    def bars(self) -> dict[str, dict[str, Estimate]]:
        """The figure's values, by panel and row. There are none if its run is not recorded."""
        chart = self.file.figure
        run = next((run for run in self.runs if chart and run.label == chart.run), None)
        if chart is None or run is None:
            return {}
        return {
            title: {row: run.cell(chart.table, row, column) for row in chart.rows}
            for column, title in chart.columns.items()
        }

    @functools.cached_property
    def figure_png(self) -> bytes:
        chart = self.file.figure
        if chart is None or not self.bars:
            return b""
        figure = figures.bar_chart(self.bars, chart.unit, chart.rows, same_scale=False, stacked=True)
        return render_figure(figure, f"{chart.caption} (recorded run {chart.run})", with_pdf=False)["png"]

    @property
    def figure_url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.figure_png).decode()}"


def _nobody_will_see_it() -> bool:
    """`rejudge` wants only verdicts, and is replacing the very files of which the standings are made."""
    return VERDICTS_ONLY_VARIABLE in os.environ
