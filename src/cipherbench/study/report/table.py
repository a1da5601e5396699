"""`Table`: a DataFrame whose cells may be estimates, as HTML, text, LaTeX or plain columns for a file."""

import html
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cipherbench.measure.markup import Latex
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.study.report.templating import VERDICT_MARKS, render_macro, with_variants_spelt_out
from cipherbench.study.report.votes import THIS_RUN
from cipherbench.study.wording import capitalized


@dataclass(frozen=True)
class Table:
    """A notebook shows it under its caption, with each estimate's interval. A named index is shown too."""

    frame: pd.DataFrame
    caption: str = ""
    folded: bool = False
    """Whether only the caption is shown until it is clicked."""
    anchor: str = ""
    run_name: str = THIS_RUN
    """What is shown for a heading or a cell that says "this run". A file keeps those words, for programs."""

    @property
    def _shown(self) -> pd.DataFrame:
        names = {THIS_RUN: self.run_name, capitalized(THIS_RUN): capitalized(self.run_name)}

        def named(cell: Any) -> Any:
            return names.get(cell, cell) if isinstance(cell, str) else cell

        frame = _with_named_index(self.frame)
        if self.run_name == THIS_RUN:
            return frame
        return frame.astype(object).map(named).rename(columns=named)

    def _repr_html_(self) -> str:
        cells = self._shown.map(_cell_html).rename(columns=_escaped_text)
        table = cells.to_html(escape=False, index=False, border=0)
        return render_macro("table", table, self.caption, self.folded, self.anchor)

    def __repr__(self) -> str:
        text = self._shown.map(_cell_text).to_string(index=False)
        return f"{self.caption}\n{text}".strip()

    def latex(self) -> str:
        """Return a `tabular` for `\\input`, which needs no package. Intervals stand in brackets."""
        frame = self._shown
        headings = [with_variants_spelt_out(_heading(each)) for each in frame]
        numeric = [
            heading
            for heading, (_, cells) in zip(headings, frame.items(), strict=True)
            if _has_numbers(cells)
        ]
        cells = frame.map(lambda cell: "" if getattr(cell, "missing", None) else _cell_text(cell))
        return f"{Latex().table(cells.set_axis(headings, axis='columns'), right_aligned=numeric)}\n"

    def flat(self) -> pd.DataFrame:
        """Return plain numbers under a single row of headings. A column of estimates becomes three."""
        columns = {}
        for heading, cells in _with_named_index(self.frame).items():
            name = _heading(heading)
            columns[name] = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
            if any(isinstance(cell, Estimate) for cell in cells):
                columns[f"{name}: ci_low"] = [getattr(cell, "low", None) for cell in cells]
                columns[f"{name}: ci_high"] = [getattr(cell, "high", None) for cell in cells]
        return pd.DataFrame(columns)


def with_estimates_restored(flat: pd.DataFrame) -> pd.DataFrame:
    """Undo `Table.flat`: put each estimate's three columns into one again."""
    table = flat.copy()
    for name in [name for name in flat if f"{name}: ci_low" in flat]:
        lows, highs = table.pop(f"{name}: ci_low"), table.pop(f"{name}: ci_high")
        table[name] = list(map(_restored_cell, table[name], lows, highs))
    return table


def _restored_cell(value: Any, low: float, high: float) -> Any:
    if pd.isna(value):
        return Estimate.unavailable("not measured")
    return value if pd.isna(low) else Estimate(float(value), low, high)


def _heading(heading: Any) -> str:
    """A heading of two rows, as one text."""
    return ": ".join(filter(None, heading)) if isinstance(heading, tuple) else str(heading)


def _has_numbers(cells: pd.Series) -> bool:
    return not any(isinstance(cell, str) for cell in cells)


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.reset_index() if any(frame.index.names) else frame


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return str(cell)
    if pd.isna(cell):
        return ""
    if pd.api.types.is_float(cell):
        return f"{cell:,.6g}"
    if pd.api.types.is_integer(cell):
        return f"{cell:,}"
    return with_variants_spelt_out(str(cell))


def _escaped_text(cell: Any) -> str:
    return html.escape(_cell_text(cell))


def _cell_html(cell: Any) -> str:
    if isinstance(cell, Estimate):
        return render_macro("estimate", cell)
    if isinstance(cell, str) and cell in VERDICT_MARKS:
        return render_macro("mark", cell)
    return _escaped_text(cell)
