"""An executed notebook as a page of HTML: one file that needs no network, with its code folded away."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nbconvert.filters import Highlight2HTML, markdown2html_mistune
from nbformat import from_dict
from pygments.formatters import HtmlFormatter

from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study.pipeline.notebook_execution import execute
from cipherbench.study.project import Project
from cipherbench.study.report.exhibits import table_file
from cipherbench.study.report.finished import OVERVIEW, Run
from cipherbench.study.report.paper_results import (
    advice_on_outdated_runs,
    agreement_of,
    find_papers,
    standings_table,
)
from cipherbench.study.report.run_page import address, files_in, report_of
from cipherbench.study.report.templating import TEMPLATES


def study_page(notebook: Any, folder: Path) -> str:
    """A study's report: the findings and claims of the results in `folder`, then the executed notebook."""
    run = Run(Project.find(), folder)
    outputs = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))
    anchors = {each for data in outputs for each in re.findall(r'id="([^"]+)"', data.get("text/html", ""))}
    return _page(
        notebook, run=run, claims=replace(run.findings, anchors=anchors), files=files_in(folder, folder)
    )


def index_page(profile_folder: Path) -> str:
    """The overview of the studies in a folder. A project without an overview notebook gets a plain one."""
    project = Project.find()
    folder = profile_folder.absolute()
    if project.overview.exists():
        notebook = execute(project, project.overview, {"results": str(folder), "links_from": str(folder)})
        return _page(notebook, files=files_in(folder / OVERVIEW, folder))
    papers = find_papers(project, folder)
    standings = folder / OVERVIEW / table_file("standings")
    standings.parent.mkdir(parents=True, exist_ok=True)
    write_whole(standings, csv_bytes(standings_table(papers)))
    runs = [run for paper in papers for run in paper.runs]
    pages = {run: address(report_of(run, folder / OVERVIEW), folder) for run in runs}
    return TEMPLATES.get_template("page.html").render(
        title="What survived",
        papers=papers,
        agreement=agreement_of(papers),
        advice=advice_on_outdated_runs(papers),
        pages=pages,
        files={},
    )


def _with_its_pictures(cell: Any) -> Any:
    """A copy of a cell in which each pasted picture is part of the Markdown, and no longer an attachment."""
    source = cell.source
    for name, forms in cell.get("attachments", {}).items():
        kind, content = next(iter(forms.items()))
        for link in (name, quote(name)):
            source = source.replace(f"attachment:{link}", f"data:{kind};base64,{''.join(content.split())}")
    return from_dict({**cell, "source": source})


def _page(notebook: Any, **values: Any) -> str:
    """Render a notebook. Its opening heading becomes the page's title."""
    cells = [_with_its_pictures(cell) for cell in notebook.cells]
    title = ""
    if cells and cells[0].cell_type == "markdown" and cells[0].source.startswith("#"):
        title, _, introduction = cells[0].source.partition("\n")
        cells[0] = from_dict({**cells[0], "source": introduction})
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return TEMPLATES.get_template("page.html").render(
        title=title.lstrip("# "),
        sections=re.findall(r"(?m)^## (.+)", prose),
        cells=cells,
        markdown=markdown2html_mistune,
        highlight=Highlight2HTML(pygments_lexer="python"),
        code_style=HtmlFormatter().get_style_defs(".highlight"),
        **values,
    )
