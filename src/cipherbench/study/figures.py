"""One style for every figure: a cipher keeps its colour and marker, and intervals are drawn."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from cipherbench.plots.looks import look as look
from cipherbench.plots.panels import NARROW_RANGE, PLAIN_NUMBERS
from cipherbench.results.estimate import Estimate, rounded

_MACHINE_MARKERS = "osD^vPX*p<>h"
_PANELS_IN_A_ROW = 3


def use_style() -> None:
    settings = {"figure.constrained_layout.use": True, "figure.dpi": 110, "text.parse_math": False}
    sns.set_theme(context="paper", style="whitegrid", palette="colorblind", font_scale=1.1, rc=settings)


def machine_look(number: int) -> dict[str, Any]:
    """As `look` for a cipher: the colour and marker of the n-th machine."""
    palette = sns.color_palette("dark")
    return {
        "color": palette[number % len(palette)],
        "marker": _MACHINE_MARKERS[number % len(_MACHINE_MARKERS)],
    }


def panels(titles: Sequence[str], height: float, width: float = 9, **sharing: Any) -> tuple[Any, list[Any]]:
    """A figure with a panel for each title, in rows of that height."""
    columns = 2 if len(titles) == 4 else min(len(titles), _PANELS_IN_A_ROW)
    rows = -(-len(titles) // columns)
    figure, grid = plt.subplots(rows, columns, figsize=(width, rows * height), squeeze=False, **sharing)
    axes = list(grid.flat)
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title)
        ax.tick_params(labelbottom=True)
    for ax in axes[len(titles) :]:
        ax.remove()
    return figure, axes[: len(titles)]


def log_axis(axis: Any, label: str) -> None:
    """Make `ax.xaxis` or `ax.yaxis` logarithmic, with ticks as plain numbers."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}label": label})
    axis.set_major_formatter(PLAIN_NUMBERS)
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_view_interval()
    if 0 < high < NARROW_RANGE * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def line(ax: Any, positions: Sequence[float], estimates: Sequence[Estimate], **style: Any) -> None:
    """A line with its intervals. Nothing is drawn, not even a legend entry, for what was not measured."""
    if not all(estimate.missing for estimate in estimates):
        values, errors = _values_and_errors(estimates)
        ax.errorbar(positions, values, yerr=errors, capsize=2, **style)


def bars(ax: Any, labels: Sequence[str], estimates: Sequence[Estimate], colour: str | list[str]) -> None:
    """Horizontal bars from zero, with intervals and values. A gap says `not offered` or `not measured`."""
    values, errors = _values_and_errors(estimates)
    ax.barh(labels, np.nan_to_num(values), xerr=errors, color=colour, capsize=2, error_kw={"linewidth": 1})
    ends = np.nan_to_num(values + np.nan_to_num(errors[1]))
    for row, (estimate, end) in enumerate(zip(estimates, ends, strict=True)):
        gap = "not offered" if "not offer" in estimate.missing else "not measured"
        text = gap if estimate.missing else rounded(estimate.value)
        ax.annotate(text, (end, row), xytext=(4, 0), textcoords="offset points", va="center")
    ax.set(xlim=(0, 1.35 * ends.max() or 1), ylim=(len(labels) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter(PLAIN_NUMBERS)
    ax.yaxis.grid(False)


def _values_and_errors(estimates: Sequence[Estimate]) -> tuple[Any, Any]:
    values, lows, highs = np.array([(each.value, each.low, each.high) for each in estimates]).T
    errors = np.array([values - lows, highs - values])
    return values, np.where(np.isfinite(errors), errors, np.nan)  # One sample has no interval to draw.
