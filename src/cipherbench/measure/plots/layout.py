"""Everything in a figure except the data: its panels, axes, titles and legends."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from cipherbench.measure.plots.styles import Style
from cipherbench.sizes import format_size

FONT_SIZE = 9
NARROW_INCHES = 7.5
"""The width of a figure that has one panel."""
WIDE_INCHES = 9
"""The width of a figure that has panels side by side."""
AS_TEXT: Style = {"parse_math": False, "usetex": False}
"""Every label that holds a name needs these options, so that `$x^2$` is drawn as typed."""
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip("."))
"""Writes ticks as `0.001` and `10,000`, and never as powers of ten."""

_MOST_SIZE_TICKS = 4


def use_style() -> None:
    """Make figures that are drawn with plain Matplotlib match ours.

    This is the only function of the package that changes Matplotlib's global settings.
    """
    plt.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.grid": True,
            "axes.spines.right": False,
            "axes.spines.top": False,
            "figure.constrained_layout.use": True,
            "figure.dpi": 110,
            "font.size": FONT_SIZE,
            "grid.color": "0.9",
            "text.parse_math": False,
        }
    )


def panels(
    titles: Sequence[str],
    height: float,
    width: float = WIDE_INCHES,
    columns: int | None = None,
    **sharing: Any,
) -> tuple[Figure, list[Any]]:
    """A new figure with a panel for each title, and the axes of those panels.

    `height` is that of one row of panels, and `width` that of the figure, in inches. A row has up to three
    panels unless `columns` is given. `sharing` may hold Matplotlib's `sharex` and `sharey`.
    """
    if not titles:
        raise ValueError("A figure needs at least one panel; got none.")
    if not columns:
        columns = 2 if len(titles) == 4 else min(len(titles), 3)
    rows = math.ceil(len(titles) / columns)
    figure, grid = plt.subplots(
        rows, columns, figsize=(width, rows * height), squeeze=False, layout="constrained", **sharing
    )
    axes = list(grid.flat[: len(titles)])
    for ax, title in zip(axes, titles, strict=True):
        style_panel(ax, title)
    for unused in grid.flat[len(titles) :]:
        unused.remove()
    return figure, axes


def style_panel(ax: Any, title: str) -> None:
    """Give a panel its title, and our fonts, grid and frame."""
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 1, **AS_TEXT)
    ax.tick_params(labelsize=FONT_SIZE, labelbottom=True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(FONT_SIZE)
    ax.grid(True, color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def legend(ax: Any, styles: Mapping[str, Style]) -> None:
    """Draw a legend of `{label: style}` to the right of the panel."""
    # Matplotlib hides a label that starts with "_". So we pass placeholders, and set the labels afterwards.
    drawn = ax.legend(
        [Line2D([], [], **style) for style in styles.values()],
        ["-"] * len(styles),
        fontsize=FONT_SIZE,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        handlelength=3.5,
    )
    for text, label in zip(drawn.get_texts(), styles, strict=True):
        text.set(text=label, **AS_TEXT)


def log_axis(axis: Any, label: str) -> None:
    """Make `ax.xaxis` or `ax.yaxis` logarithmic. Draw the data first, as the ticks depend on its range."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}label": label})
    axis.set_major_formatter(PLAIN_NUMBERS)
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_view_interval()
    if high < 100 * low:
        # The range holds too few powers of ten, so it needs ticks between them.
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
    elif axis.axis_name == "x":
        # Four labels of six digits or more would run into each other in a narrow panel.
        axis.set_major_locator(LogLocator(numticks=3 if high > 1e6 else 4))


def log_x_axis(ax: Any, positions: Sequence[float], label: str) -> None:
    """Give the panel a logarithmic x axis that spans these ascending positions, with a margin."""
    margin = max(1.1, (positions[-1] / positions[0]) ** 0.05)
    ax.set_xlim(positions[0] / margin, positions[-1] * margin)
    log_axis(ax.xaxis, label)


def size_axis(ax: Any, sizes: Sequence[float]) -> None:
    """Give the panel an x axis for these ascending sizes in bytes, with ticks such as `4 KiB`."""
    log_x_axis(ax, sizes, "Size of the message")
    ticks = _size_ticks(sizes[0], sizes[-1])
    ax.set_xticks(ticks, [format_size(round(tick)) for tick in ticks])


def _size_ticks(smallest: float, largest: float) -> list[float]:
    """A few evenly spaced powers of two, or just the smallest size if the range holds fewer than two."""
    first_power = math.ceil(math.log2(smallest))
    last_power = math.floor(math.log2(largest))
    if last_power <= first_power:
        return [smallest]
    span = last_power - first_power
    step = next(step for step in (1, 2, 3, 4, 5, 10, 20) if span // step < _MOST_SIZE_TICKS)
    return [2**power for power in range(first_power, last_power + 1, step)]
