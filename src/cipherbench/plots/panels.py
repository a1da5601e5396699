"""What the standard figures share: panels, labels and axes. No setting of Matplotlib's is changed."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cipherbench.results.ranking import SAFE, safety
from cipherbench.sizes import format_size

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For every label that holds a name, so that `$x^2$` is drawn as typed."""
FONT_SIZE = 8
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip("."))
_PANEL_WIDTH = 7.5
_LONGEST_NAME = 44
NARROW_RANGE = 100
"""An axis that spans less than this factor has too few powers of ten to be read by."""


def split(table: pd.DataFrame, columns: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(list(columns), sort=False, dropna=False)]


def axes_for(heights: Sequence[float], ax: Any) -> list[Any]:
    """The caller's axes, or those of a new figure with a panel of each height in inches."""
    if ax is not None:
        return [ax]
    columns = 1 if len(heights) in (1, 3) else 2
    rows = [max(heights[start : start + columns]) for start in range(0, len(heights), columns)]
    size = (_PANEL_WIDTH * columns, sum(rows))
    _, grid = plt.subplots(
        len(rows), columns, figsize=size, height_ratios=rows, squeeze=False, layout="constrained"
    )
    for spare in grid.flat[len(heights) :]:
        spare.remove()
    return list(grid.flat[: len(heights)])


def labels(rows: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    """For each row: its cipher, any warning, and those of the columns in which the rows differ."""
    varying = [column for column in columns if rows[column].nunique(dropna=False) > 1]
    found = []
    for row in rows.to_dict("records"):
        mark = safety(row["cipher"], row["backend"])
        words = [_word(column, row[column]) for column in ("cipher", *varying)]
        found.append(", ".join(words) + f" ({mark})" * (mark != SAFE))
    return found


def finish(ax: Any, heading: str, rows: pd.DataFrame, columns: Sequence[str], grid: str) -> None:
    """The title says what all rows have in common, which their labels leave out."""
    shared = [column for column in columns if rows[column].nunique(dropna=False) == 1]
    details = ", ".join(_word(column, rows[column].iloc[0]) for column in shared)
    title = "\n".join([heading, *textwrap.wrap(details, 64, break_on_hyphens=False)])
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 1, **AS_TEXT)
    ax.tick_params(labelsize=FONT_SIZE)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(FONT_SIZE + 1)
    ax.grid(False)
    ax.grid(True, axis=grid, color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def plain_log_ticks(axis: Any) -> None:
    """For a logarithmic axis whose limits are set."""
    low, high = axis.get_view_interval()
    if high < NARROW_RANGE * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
    axis.set_major_formatter(PLAIN_NUMBERS)
    axis.set_minor_formatter(NullFormatter())


def errors(rows: pd.DataFrame) -> Any:
    """From `value`, `low` and `high`, as `errorbar` takes them. One sample has no interval to draw."""
    value, low, high = rows[["value", "low", "high"]].to_numpy(float).T
    return np.where(np.isfinite(high), np.maximum([value - low, high - value], 0), np.nan)


def _word(column: str, value: Any) -> str:
    if column == "bytes":
        return format_size(value)
    text = "".join(each if each.isprintable() else "?" for each in str(value))
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 :]}"
    if column == "threads":
        return f"{text} thread{'' if value == 1 else 's'}"
    return f"{text} timer" if column == "timer" else text
