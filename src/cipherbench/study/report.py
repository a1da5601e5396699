"""The HTML pages. Each is one file that needs no network."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from nbconvert.filters import Highlight2HTML, markdown2html_mistune
from pygments.formatters import HtmlFormatter

from cipherbench.study import storage
from cipherbench.study.display import VERDICT_MARKS, verdict_table
from cipherbench.study.verdicts import AS_PUBLISHED, tally

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cipherbench.study"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {
    "markdown": markdown2html_mistune,
    "highlight": Highlight2HTML(pygments_lexer="python"),
}
_TEMPLATES.globals |= {"marks": VERDICT_MARKS, "code_style": HtmlFormatter().get_style_defs(".highlight")}


def study_page(notebook: Any, folder: Path) -> str:
    """An executed notebook, with its code folded away and its verdicts counted at the top."""
    prose = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    lines = [line for source in prose for line in source.splitlines()]
    return _TEMPLATES.get_template("study.html").render(
        title=lines[0].removeprefix("# "),
        sections=[line.removeprefix("## ") for line in lines if line.startswith("## ")],
        cells=notebook.cells,
        run=_summary(folder),
    )


def index_page(profile_folder: Path) -> str:
    runs = [_summary(path.parent) for path in sorted(profile_folder.glob("[!.]*/report.html"))]
    return _TEMPLATES.get_template("index.html").render(title="cipherbench: the studies", runs=runs)


def _summary(folder: Path) -> dict[str, Any]:
    verdicts = pd.read_csv(folder / "verdicts.csv")
    published = verdicts[verdicts["variant"] == AS_PUBLISHED]
    return {
        "name": folder.name,
        "tally": tally(verdicts),
        "scales": published["scale"].unique().tolist(),
        "machine": next(iter(storage.read_machines(folder).values())),
        "table": verdict_table(published, ["claim", "statement", "verdict", "measured", "expected"]),
    }
