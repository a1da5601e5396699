"""An executed notebook as a page of HTML: one file that needs no network, with its code folded away."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nbconvert.filters import Highlight2HTML, markdown2html_mistune
from nbformat import from_dict
from pygments.formatters import HtmlFormatter

from cipherbench.study.report.finished import Run
from cipherbench.study.report.run_page import address, files_in
from cipherbench.study.report.story import Story
from cipherbench.study.report.templating import TEMPLATES


def study_page(notebook: Any, run: Run, overview: Path | None = None) -> str:
    """A study's report: its story, the claims of the run, and then the executed notebook.

    `overview` is the page to which the report links back, if there is one.
    """
    outputs = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))
    anchors = {each for data in outputs for each in re.findall(r'id="([^"]+)"', data.get("text/html", ""))}
    return notebook_page(
        notebook,
        run=run,
        story=Story(run.study, run.project),
        claims=replace(run.findings, anchors=anchors),
        files=files_in(run.folder, run.folder),
        overview=address(overview, run.folder) if overview else "",
    )


def _with_its_pictures(cell: Any) -> Any:
    """A copy of a cell in which each pasted picture is part of the Markdown, and no longer an attachment."""
    source = cell.source
    for name, forms in cell.get("attachments", {}).items():
        kind, content = next(iter(forms.items()))
        for link in (name, quote(name)):
            source = source.replace(f"attachment:{link}", f"data:{kind};base64,{''.join(content.split())}")
    return from_dict({**cell, "source": source})


def notebook_page(notebook: Any, **values: Any) -> str:
    """Render a notebook. Its opening heading becomes the page's title, followed by the rest of that cell."""
    cells = [_with_its_pictures(cell) for cell in notebook.cells]
    title = introduction = ""
    if cells and cells[0].cell_type == "markdown" and cells[0].source.startswith("#"):
        title, _, introduction = cells.pop(0).source.partition("\n")
    # The anchors are read from the HTML, since nbconvert has its own rules for making them.
    prose = "".join(markdown2html_mistune(cell.source) for cell in cells if cell.cell_type == "markdown")
    return TEMPLATES.get_template("page.html").render(
        title=title.lstrip("# "),
        introduction=introduction,
        sections=re.findall(r'<h2 id="([^"]+)">(.+?)<a class="anchor-link"', prose),
        cells=cells,
        markdown=markdown2html_mistune,
        highlight=Highlight2HTML(pygments_lexer="python"),
        code_style=HtmlFormatter().get_style_defs(".highlight"),
        **values,
    )
