"""Charts of any estimates or plain numbers.

Each chart takes its data as `{title of a panel: {label: ...}}`, and returns the figure:

    bar_chart({"Encrypting": {"aes-128-ctr": 950.0, "des-ctr": 70.0}}, unit="MiB/s")

A label that is a cipher's name gets that cipher's colour. For any other label, the argument `ciphers` can
give a cipher, as in `{"AES": "aes-128-ctr"}`, or a style of Matplotlib's.

For a figure that none of the charts can make, this module also offers the pieces that they are made of.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cipherbench.measure.plots import bars, layout
from cipherbench.measure.plots.bars import Bar
from cipherbench.measure.plots.layout import log_axis, panels, use_style
from cipherbench.measure.plots.lines import Value, any_measured, line, numbers_and_errors
from cipherbench.measure.plots.styles import Style, cipher_style, numbered_style, split_into_panels

__all__ = [
    "Ciphers",
    "bar_chart",
    "cipher_style",
    "draw_bars",
    "line",
    "line_chart",
    "log_axis",
    "numbered_style",
    "panels",
    "parts_chart",
    "use_style",
]


Ciphers = Mapping[str, str | Style] | None
"""For each label, the cipher whose style it takes, or a style of its own."""
Lines = Mapping[str, Mapping[Any, Value]]
"""The lines of one panel, as `{label: {x: value}}`."""

_LETTERS_THAT_FIT = 26
_LETTER_INCHES = 0.08
_STACKED_INCHES = 6
_LEGEND_INCHES = 0.3
_WHOLE = "all"
_REST_COLOUR = "#CCCCCC"
_PART_COLOURS = ("#44AA99", "#AA4499", "#DDCC77", "#88CCEE")


def line_chart(
    data: Mapping[str, Lines],
    y: str,
    ciphers: Ciphers = None,
    x: str | None = None,
    log_y: bool = True,
    same_scale: bool = True,
) -> Figure:
    """A chart of `{panel: {label: {x: value}}}`, with `y` and `x` as the labels of its axes.

    Without `x`, the positions are sizes in bytes. If there are too many lines for a panel, they are spread
    over several rows of panels, and each row has its own legend.
    """
    every_line = [(label, points) for lines in data.values() for label, points in lines.items()]
    measured = [label for label, points in every_line if any_measured(points.values())]
    positions = sorted({position for _, points in every_line for position in points})
    styles_by_row = split_into_panels(_styles(measured, ciphers)) or [{}]

    figure, axes = panels(
        list(data) * len(styles_by_row),
        height=3.2 if len(styles_by_row) == 1 else 2.4,
        width=_width(len(data)),
        columns=min(len(data), 3),
        sharey=same_scale,
    )
    for row, styles in enumerate(styles_by_row):
        row_axes = axes[row * len(data) : (row + 1) * len(data)]
        for ax, lines in zip(row_axes, data.values(), strict=True):
            _draw_lines(ax, lines, styles)
            if x is None:
                layout.size_axis(ax, positions)
            else:
                layout.log_x_axis(ax, positions, x)
        layout.legend(row_axes[-1], styles)

    for ax in axes:
        label = y if ax.get_subplotspec().is_first_col() else ""
        scale_has_data = any(other.has_data() for other in axes) if same_scale else ax.has_data()
        if log_y and scale_has_data:
            log_axis(ax.yaxis, label)
        else:
            _linear_y_axis(ax, label, positions)
    return figure


def _draw_lines(ax: Any, lines: Lines, styles: Mapping[str, Style]) -> None:
    """Draw those of the lines that have a style."""
    for label, style in styles.items():
        if label in lines:
            positions = sorted(lines[label])
            line(ax, positions, [lines[label][position] for position in positions], **style)
    if not ax.has_data():
        ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center")


def _linear_y_axis(ax: Any, label: str, positions: Sequence[float]) -> None:
    ax.update_datalim([(positions[0], 0)])  # This makes the axis include 0.
    ax.set(ylabel=label)
    ax.yaxis.set_major_formatter(layout.PLAIN_NUMBERS)
    ax.autoscale(axis="y")


def bar_chart(
    data: Mapping[str, Mapping[str, Value]],
    unit: str,
    ciphers: Ciphers = None,
    same_scale: bool = True,
    stacked: bool = False,
) -> Figure:
    """A chart of `{panel: {label: value}}`, in which all panels have the same rows.

    A bar has the colour of its label. But if `ciphers` names every panel, it has the colour of its panel.
    `stacked` puts the panels below each other, in a narrow figure that can be read on a phone.
    """
    labels = list(dict.fromkeys(label for values in data.values() for label in values))
    styles = _styles([*labels, *data], ciphers)
    colour_by_panel = set(data) <= set(ciphers or ())

    def bar(title: str, label: str) -> Bar:
        style = styles[title if colour_by_panel else label]
        return Bar(label, data[title].get(label, math.nan), style["color"])

    width = _width(len(data))
    if len(data) > 2:  # Long labels would leave three panels no room for their titles.
        longest = max((len(str(label)) for label in labels), default=0)
        width += _LETTER_INCHES * max(0, longest - _LETTERS_THAT_FIT)
    if stacked:
        width = _STACKED_INCHES
    columns = 1 if stacked else None
    figure, axes = panels(list(data), bars.panel_height(len(labels)), width, columns, sharey=True)
    bars_by_panel = [[bar(title, label) for label in labels] for title in data]
    bars.draw_panels(axes, bars_by_panel, unit, same_scale=same_scale)
    return figure


def draw_bars(ax: Any, values: Mapping[str, Value], unit: str, colour: str) -> None:
    """Draw `{label: value}` as bars on one panel, on a linear axis, for a figure that adds more to them."""
    rows = [Bar(label, value, colour) for label, value in values.items()]
    bars.draw_panels([ax], [rows], unit, always_linear=True)


def parts_chart(data: Mapping[str, Mapping[str, Mapping[str, Value | None]]], unit: str, rest: str) -> Figure:
    """A chart of `{panel: {label: {part: value}}}`, as stacked bars. Each panel has its own scale.

    The part named `all` is the whole bar, and its interval is drawn. What the other parts leave of it is
    grey, and the legend calls it `rest`.
    """
    most_rows = max(len(rows) for rows in data.values())
    figure, axes = panels(list(data), bars.panel_height(most_rows) + _LEGEND_INCHES, sharey=True)
    wholes = [
        [Bar(label, parts[_WHOLE] or math.nan, _REST_COLOUR) for label, parts in rows.items()]
        for rows in data.values()
    ]
    bars.draw_panels(axes, wholes, unit, same_scale=False, always_linear=True)
    for ax, rows in zip(axes, data.values(), strict=True):
        handles = {rest: ax.containers[0]} | _draw_parts(ax, list(rows.values()))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_parts(ax: Any, rows: Sequence[Mapping[str, Value | None]]) -> dict[str, Any]:
    """Draw the parts of each row end to end, over its whole bar. Return each part's handle for a legend."""
    names = dict.fromkeys(name for parts in rows for name in parts if name != _WHOLE)
    handles = {}
    starts = np.zeros(len(rows))
    for number, name in enumerate(names):
        values, _ = numbers_and_errors(parts.get(name) for parts in rows)
        widths = np.nan_to_num(values)
        colour = _PART_COLOURS[number % len(_PART_COLOURS)]
        handles[name] = ax.barh(range(len(rows)), widths, height=bars.THICKNESS, left=starts, color=colour)
        starts = starts + widths
    return handles


def _width(panel_count: int) -> float:
    return layout.NARROW_INCHES if panel_count == 1 else layout.WIDE_INCHES


def _styles(labels: Iterable[str], ciphers: Ciphers) -> dict[str, Style]:
    styles = {}
    for label in labels:
        given = (ciphers or {}).get(label, label)
        styles[label] = cipher_style(given) if isinstance(given, str) else given
    return styles
