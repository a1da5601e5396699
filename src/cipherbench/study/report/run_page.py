"""Makes a page of HTML from a run's stored files alone, for a run whose executed notebook is not at hand."""

import base64
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from cipherbench.study.report.finished import Run
from cipherbench.study.report.story import Story
from cipherbench.study.report.table import Table
from cipherbench.study.report.templating import TEMPLATES, anchor_of

_FILE_PATTERNS = {
    "Data": ["*.csv", "*.csv.gz", "*.json"],
    "Tables": ["tables/*.csv"],
    "Tables for LaTeX": ["tables/*.tex"],
    "Figures": ["figures/*.pdf"],
    "References": ["*.bib"],
}
_MOST_ROWS = 100
"""A longer table holds raw readings, which nobody would read on a page. It is only offered as a file."""
_TABLES_SHOWN_WITH_THE_CLAIMS = ("reasons", "caveats")
"""Only older runs have a table of caveats. They are now worked out from the samples."""


def page_of(run: Run, seen_from: Path, overview: str = "", story: Story | None = None) -> str:
    """Return a page with a run's claims, figures and tables. Its links start in the folder `seen_from`.

    `overview` is the URL to which it links back. The pages of one study can share its `story`.
    """
    figures = {
        anchor_of(path.as_posix()): base64.b64encode(path.read_bytes()).decode()
        for path in sorted(run.folder.glob("figures/*.png"))
    }
    tables = [table for table in _tables_of(run) if len(table.frame) <= _MOST_ROWS]
    anchors = {*figures, *(table.anchor for table in tables)}
    return TEMPLATES.get_template("page.html").render(
        run=run,
        story=story or Story(run.study, run.project),
        claims=replace(run.findings, anchors=anchors),
        figures=figures,
        tables=tables,
        files=files_in(run.folder, seen_from),
        overview=overview,
    )


def _tables_of(run: Run) -> list[Table]:
    """The table that says what ran comes first."""
    tables = []
    for path in sorted(run.folder.glob("tables/*.csv"), key=lambda path: (path.stem != "run", path)):
        if path.stem not in _TABLES_SHOWN_WITH_THE_CLAIMS:
            caption = path.stem.replace("_", " ").capitalize()
            tables.append(
                Table(run.table(path.stem), caption, anchor=anchor_of(path.as_posix()), run_name=run.name)
            )
    return tables


def address(path: Path, seen_from: Path) -> str:
    """Return the URL of a file, for a link in a page that lies in the folder `seen_from`."""
    if path.absolute().drive != seen_from.absolute().drive:  # Windows has no relative path between drives.
        return path.absolute().as_uri()
    return quote(Path(os.path.relpath(path, seen_from)).as_posix())


def files_in(folder: Path, seen_from: Path) -> dict[str, dict[str, str]]:
    """Return the URL of each file in a folder of results, by its kind and its name."""
    files = {}
    for kind, patterns in _FILE_PATTERNS.items():
        paths = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
        files[kind] = {path.name: address(path, seen_from) for path in paths}
    return files
