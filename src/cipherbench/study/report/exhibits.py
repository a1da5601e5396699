"""Shows tables and figures in a notebook, and keeps them as files for the folder of results."""

import io
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, display

from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study import figures
from cipherbench.study.report.table import Table
from cipherbench.study.report.templating import anchor_of, render_macro


class Exhibits:
    """The tables and figures of one notebook. Creating it gives the notebook's figures the common style."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        """The content of each file, by its path in the folder of results."""
        figures.use_style()

    def table(self, name: str, frame: pd.DataFrame, caption: str | None, folded: bool = False) -> None:
        """Keep a table as `tables/<name>.csv`, and show it unless its caption is None."""
        file = table_file(name)
        table = Table(frame, caption or "", folded=folded, anchor=anchor_of(file))
        self.files[file] = csv_bytes(table.flat())
        if caption is not None:
            display(table)

    def figure(self, name: str, figure: Any, caption: str, shown: bool = True) -> None:
        """Put the caption above a figure, keep it as `figures/<name>.png` and `.pdf`, and show it."""
        figure.suptitle(caption, fontweight="bold", fontsize="large", wrap=True)
        rendered = _render_and_close(figure)
        for extension, content in rendered.items():
            self.files[f"figures/{name}.{extension}"] = content
        if shown:
            display(HTML(render_macro("anchor", anchor_of(f"figures/{name}.png"))))
            _show_png(rendered["png"], caption)


def table_file(name: str) -> str:
    """Return the path of a table in a folder of results."""
    return f"tables/{name}.csv"


def show_figure(figure: Any, name: str, folder: Path | None = None) -> None:
    """Show a figure in a notebook that is not a study. With `folder`, keep it there as PNG and PDF."""
    rendered = _render_and_close(figure)
    if folder is not None:
        for extension, content in rendered.items():
            write_whole(folder / f"{name}.{extension}", content)
    _show_png(rendered["png"], name)


def _show_png(png: bytes, description: str) -> None:
    display(Image(png, metadata={"alt": description}))  # The IPython of Colab has no `alt=`.


def _render_and_close(figure: Any) -> dict[str, bytes]:
    rendered = {}
    for extension in ("png", "pdf"):
        content = io.BytesIO()
        figure.savefig(content, format=extension)
        rendered[extension] = content.getvalue()
        figure.set_layout_engine("none")  # The layout is half of the work, and is needed only once.
    plt.close(figure)
    return rendered
