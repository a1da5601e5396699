"""Drawing horizontal bars with their error bars and values. Every bar chart of the package is drawn here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from cipherbench.measure.plots import layout
from cipherbench.measure.plots.lines import Value, errors_within_reach, numbers_and_errors
from cipherbench.measure.statistics.estimate import Estimate, Lack, rounded

THICKNESS = 0.7
"""The thickness of a bar, as a fraction of its row."""
_ROW_INCHES = 0.24
_TITLE_AND_AXIS_INCHES = 1.0
_WIDEST_LINEAR_RANGE = 200
"""If the values differ by more than this factor, the shortest bars would vanish.

The axis is then logarithmic. It has no zero for a bar to start from, so the values are drawn as points.
"""


@dataclass(frozen=True)
class Bar:
    """One row of a bar chart."""

    label: str
    value: Value
    colour: str
    text: str | None = None
    """What is written beside the bar. By default that is its value, or why it has none."""
    hollow: bool = False

    @property
    def fill(self) -> str:
        return "white" if self.hollow else self.colour


def panel_height(rows: int) -> float:
    """The height, in inches, of a panel with so many bars."""
    return _TITLE_AND_AXIS_INCHES + _ROW_INCHES * rows


def draw_panels(
    axes: Sequence[Any],
    panels: Sequence[Sequence[Bar]],
    unit: str,
    *,
    same_scale: bool = True,
    always_linear: bool = False,
) -> None:
    """Draw each list of bars on its axes, from the top down. `unit` labels the x axis."""
    ranges = [_range_of(bars) for bars in panels]
    if same_scale:
        ranges = [(min(low for low, _ in ranges), max(high for _, high in ranges)) for _ in panels]
    for ax, bars, (smallest, largest) in zip(axes, panels, ranges, strict=True):
        if not always_linear and 0 < _WIDEST_LINEAR_RANGE * smallest < largest:
            _draw_as_points(ax, bars, smallest, largest)
        else:
            _draw_as_bars(ax, bars, largest)
        _draw_errors_and_labels(ax, bars)
        ax.set_xlabel(unit)


def _range_of(bars: Sequence[Bar]) -> tuple[float, float]:
    """The smallest and the largest number that the axis must show, including the error bars."""
    numbers, errors = numbers_and_errors(bar.value for bar in bars)
    below, above = errors_within_reach(numbers, errors)
    # An interval may reach down to 0, which no logarithmic axis can show. So we stop at half the value.
    low_ends = np.fmax(numbers - np.nan_to_num(below), numbers / 2)
    high_ends = numbers + np.nan_to_num(above)
    return np.nanmin(low_ends, initial=math.inf), np.nanmax(high_ends, initial=0)


def _draw_as_bars(ax: Any, bars: Sequence[Bar], largest: float) -> None:
    numbers, _ = numbers_and_errors(bar.value for bar in bars)
    ax.barh(
        range(len(bars)),
        np.nan_to_num(numbers),
        height=THICKNESS,
        color=[bar.fill for bar in bars],
        edgecolor=[bar.colour for bar in bars],
        hatch=["////" if bar.hollow else "" for bar in bars],
    )
    ax.set_xlim(0, 1.4 * largest or 1)  # The room on the right is for the text.
    ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=layout.PLAIN_NUMBERS)
    ax.yaxis.grid(False)


def _draw_as_points(ax: Any, bars: Sequence[Bar], smallest: float, largest: float) -> None:
    numbers, _ = numbers_and_errors(bar.value for bar in bars)
    fills = [bar.fill for bar in bars]
    ax.scatter(numbers, range(len(bars)), s=40, c=fills, edgecolors=[bar.colour for bar in bars], zorder=3)
    left = smallest / 2
    right = largest * (largest / smallest) ** 0.4
    ax.set_xlim(left, right)
    layout.log_axis(ax.xaxis, "")
    # The room on the right is for the text. Ticks there would be long numbers that run into each other.
    last_tick = min(10 * largest, right)
    ax.set_xticks([tick for tick in ax.get_xticks() if left <= tick <= last_tick])


def _draw_errors_and_labels(ax: Any, bars: Sequence[Bar]) -> None:
    rows = range(len(bars))
    numbers, errors = numbers_and_errors(bar.value for bar in bars)
    shown = errors_within_reach(numbers, errors)
    below, above = shown
    ax.errorbar(numbers, rows, xerr=shown, fmt="none", ecolor="0.1", linewidth=1, capsize=2)
    for end, is_cut, arrowhead in zip((numbers - below, numbers + above), shown < errors, "<>", strict=True):
        if is_cut.any():
            ax.scatter(end[is_cut], np.flatnonzero(is_cut), s=25, marker=arrowhead, color="0.1", zorder=3)

    # The text follows the error bar. In a row without a value, it starts at the left edge.
    left_edge, _ = ax.get_xlim()
    ends = np.nan_to_num(numbers + np.nan_to_num(above), nan=left_edge)
    for row, bar in enumerate(bars):
        ax.annotate(
            _value_text(bar.value) if bar.text is None else bar.text,
            (ends[row], row),
            xytext=(6, 0),
            textcoords="offset points",
            annotation_clip=False,
            va="center",
            fontsize=layout.FONT_SIZE,
        )
    ax.set_yticks(rows, [bar.label for bar in bars], **layout.AS_TEXT)
    ax.set_ylim(len(bars) - 0.4, -0.6)  # The limits are reversed, so that the first bar is at the top.


def _value_text(value: Value) -> str:
    if not isinstance(value, Estimate):
        return "" if pd.isna(value) else rounded(value)
    if value.missing:
        return "not offered" if value.lack is Lack.NOT_OFFERED else "not measured"
    return rounded(value.value)
