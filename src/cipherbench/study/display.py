"""Tables and figures as a notebook and the report show them, and as they are saved."""

import html
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display

from cipherbench.results.csv_files import csv_bytes
from cipherbench.results.estimate import Estimate, rounded
from cipherbench.study.verdicts import with_estimates
from cipherbench.whole_files import write_whole

VERDICT_MARKS = {
    "holds": ("✓", "#d5f0e3"),
    "fails": ("✗", "#fbdccb"),
    "inconclusive": ("?", "#faf0c3"),
    "not testable": ("–", "#e6e6e6"),
}
"""A sign as well as a colour, for readers who cannot tell the colours apart."""


@dataclass(frozen=True)
class Anchor:
    """A cell that a link can point to, by its text."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """A frame whose cells may be estimates. Its index is shown if it has a name.

    One that is `folded` shows only its caption until that is clicked.
    """

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False

    def _repr_html_(self) -> str:
        cells = _with_index(self.frame).map(_cell_html).rename(columns=_escaped)
        table = cells.to_html(escape=False, index=False, border=0)
        caption, body = html.escape(self.caption), f'<div style="overflow-x: auto">{table}</div>'
        if self.folded:
            return f"<details><summary><b>{caption}</b></summary>{body}</details>"
        return f"<p><b>{caption}</b></p>{body}" if caption else body

    def __repr__(self) -> str:
        return f"{self.caption}\n{_with_index(self.frame.map(_cell_text)).to_string(index=False)}".strip()

    def flat(self) -> pd.DataFrame:
        """Plain numbers under a single row of headings. An estimate becomes three columns."""
        columns = {}
        for heading, cells in _with_index(self.frame).items():
            name = ": ".join(filter(None, heading)) if isinstance(heading, tuple) else str(heading)
            columns[name] = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
            if any(isinstance(cell, Estimate) for cell in cells):
                columns[f"{name}: ci_low"] = [getattr(cell, "low", None) for cell in cells]
                columns[f"{name}: ci_high"] = [getattr(cell, "high", None) for cell in cells]
        return pd.DataFrame(columns)


class Exhibits:
    """Shows tables and figures, and keeps each in `files` under its path in a folder of results."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def table(self, name: str, frame: pd.DataFrame, caption: str, folded: bool = False) -> None:
        table = Table(frame, caption, folded)
        self.files[f"tables/{name}.csv"] = csv_bytes(table.flat())
        display(table)

    def figure(self, name: str, figure: Any, caption: str, shown: bool = True) -> None:
        figure.suptitle(caption, fontweight="bold", fontsize="medium")
        for extension, content in (show_figure(figure, caption) if shown else _rendered(figure)).items():
            self.files[f"figures/{name}.{extension}"] = content


def show_figure(figure: Any, name: str, folder: Path | None = None) -> dict[str, bytes]:
    """Returns the figure as `png` and `pdf`. With `folder`, both are also kept there under `name`."""
    files = _rendered(figure)
    if folder is not None:
        for extension, content in files.items():
            write_whole(folder / f"{name}.{extension}", content)
    display(Image(files["png"], metadata={"alt": name}))  # The IPython of Colab has no `alt=`.
    return files


def _rendered(figure: Any) -> dict[str, bytes]:
    files = {}
    for extension in ("png", "pdf"):
        figure.savefig(content := io.BytesIO(), format=extension)
        files[extension] = content.getvalue()
        figure.set_layout_engine("none")  # Laying it out is half the work, and once is enough.
    plt.close(figure)
    return files


def verdict_table(verdicts: pd.DataFrame, columns: list[str], caption: str = "") -> Table:
    """The given columns of `verdicts.csv`, with each measured value and its interval in one cell."""
    return Table(with_estimates(verdicts)[columns], caption)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index() if any(frame.index.names) else frame


def _escaped(heading: Any) -> str:
    return html.escape(_cell_text(heading))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return str(cell)
    if pd.isna(cell):
        return ""
    if pd.api.types.is_float(cell):
        return f"{cell:,.6g}"
    return f"{cell:,}" if pd.api.types.is_integer(cell) else str(cell)


def _cell_html(cell: Any) -> str:
    if isinstance(cell, Estimate):
        if cell.missing:
            return f'<span style="opacity: 0.6" title="{html.escape(cell.missing)}">not measured</span>'
        interval = f"{rounded(cell.low)} to {rounded(cell.high)}"
        return f'{rounded(cell.value)}<br><small style="opacity: 0.7; white-space: nowrap">{interval}</small>'
    if isinstance(cell, Anchor):
        return f'<b id="{_escaped(cell)}">{_escaped(cell)}</b>'
    if isinstance(cell, str) and cell in VERDICT_MARKS:
        sign, colour = VERDICT_MARKS[cell]
        style = (
            f"background: {colour}; color: #111; padding: 2px 6px; border-radius: 4px; white-space: nowrap"
        )
        return f'<span style="{style}">{sign} {cell}</span>'
    return _escaped(cell)
