"""Shows tables and figures in a notebook, and keeps them as files for the folder of results."""

import io
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, display
from matplotlib.transforms import Bbox

from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.study import figures
from cipherbench.study.report.table import Table
from cipherbench.study.report.templating import anchor_of, render_macro
from cipherbench.study.report.votes import THIS_RUN


class Exhibits:
    """The tables and figures of one notebook. Creating it gives the notebook's figures the common style."""

    def __init__(self, run_name: str = THIS_RUN) -> None:
        self._run_name = run_name
        self.files: dict[str, bytes] = {}
        """The content of each file, by its path in the folder of results."""
        figures.use_style()

    def table(self, name: str, frame: pd.DataFrame, caption: str | None, folded: bool = False) -> None:
        """Keep a table as `tables/<name>.csv`, and show it unless its caption is None.

        A table that is shown is also kept as `tables/<name>.tex`.
        """
        file = table_file(name)
        table = Table(frame, caption or "", folded=folded, anchor=anchor_of(file), run_name=self._run_name)
        self.files[file] = csv_bytes(table.flat())
        if caption is not None:
            self.files[f"tables/{name}.tex"] = table.latex().encode()
            display(table)

    def figure(self, name: str, figure: Any, caption: str, shown: bool = True) -> None:
        """Put the caption above a figure, keep it as `figures/<name>.png` and `.pdf`, and show it."""
        rendered = render_figure(figure, caption)
        for extension, content in rendered.items():
            self.files[f"figures/{name}.{extension}"] = content
        if shown:
            display(HTML(render_macro("anchor", anchor_of(f"figures/{name}.png"))))
            show_png(rendered["png"], caption, file=f"figures/{name}.png")


def table_file(name: str) -> str:
    """Return the path of a table in a folder of results."""
    return f"tables/{name}.csv"


def show_figure(figure: Any, name: str, folder: Path | None = None) -> None:
    """Show a figure in a notebook that is not a study. With `folder`, keep it there as PNG and PDF."""
    rendered = render_figure(figure, with_pdf=folder is not None)
    if folder is not None:
        for extension, content in rendered.items():
            write_whole(folder / f"{name}.{extension}", content)
    show_png(rendered["png"], name)


def show_png(png: bytes, description: str, **for_the_report: Any) -> None:
    """Show a picture. Any further arguments are metadata, which the template of a page reads."""
    image = Image(png, metadata={"alt": description})  # The IPython of Colab has no `alt=`.
    display(image, metadata=for_the_report)


def render_figure(figure: Any, caption: str = "", with_pdf: bool = True) -> dict[str, bytes]:
    """Return a figure's files by their extensions, and close it.

    The caption stands above the PNG. The PDF is for a paper, which sets its own caption, and whose publisher
    may refuse Matplotlib's usual Type 3 fonts.
    """
    title = figure.suptitle(caption, fontweight="bold", fontsize="large", wrap=True) if caption else None
    rendered = {"png": _saved(figure, "png")}
    if with_pdf:
        figure.set_layout_engine("none")  # The layout is half of the work, and is needed only once.
        width, height = figure.get_size_inches()
        if title:
            height = title.get_window_extent().y0 / figure.dpi
            title.set_visible(False)
        with plt.rc_context({"pdf.fonttype": 42}):
            rendered["pdf"] = _saved(figure, "pdf", bbox_inches=Bbox.from_bounds(0, 0, width, height))
    plt.close(figure)
    return rendered


def _saved(figure: Any, extension: str, **options: Any) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=extension, **options)
    return content.getvalue()
