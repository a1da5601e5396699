"""One style for every figure: a cipher keeps its colour, axes carry units, and intervals are drawn.

A chart takes `{title of a panel: {label: ...}}` and returns the figure. Its `ciphers` gives a label's cipher,
or a style of Matplotlib's, unless the label is a cipher's name. The other functions draw on given axes.
"""

import math
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cipherbench.crypto import catalog
from cipherbench.measure.statistics.estimate import Estimate, Lack, rounded
from cipherbench.sizes import format_size

Value = Estimate | float
"""A plain number, such as a paper's, has no interval."""
Style = dict[str, Any]
Ciphers = Mapping[str, str | Style] | None

AS_TEXT: Style = {"parse_math": False, "usetex": False}
"""For every label that holds a name, so that `$x^2$` is drawn as typed."""
FONT_SIZE, ROW_INCHES, FRAME_INCHES = 9, 0.24, 1.0
MOST_LINES = 6
_LETTER_INCHES, _LETTERS_THAT_FIT = 0.08, 26
_WIDEST_LINEAR_RANGE = 200
"""Beyond this factor the shortest bars would vanish, so the axis is logarithmic and the bars are points."""
_PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10f}".rstrip("0").rstrip("."))
_DASHES = ((), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (9, 2), (3, 1, 1, 1, 1, 1))
# Mostly from Okabe and Ito's palette, which colour-blind readers can tell apart.
_LOOKS = {
    "aes": ("#0072B2", "o"),
    "aes-cbc": ("#56B4E9", "D"),
    "des": ("#D55E00", "s"),
    "triple_des": ("#E69F00", "v"),
    "blowfish": ("#999999", "P"),
    "rc6": ("#8C510A", "X"),
    "rc4": ("#CC79A7", "p"),
    "chacha20": ("#999933", "*"),
    "cascade": ("#009E73", "^"),
}
_OTHER_COLOURS = ("#332288", "#44AA99", "#882255", "#DDCC77", "#222222", "#AA4499", "#117733")
_PART_COLOURS = ("#44AA99", "#AA4499", "#DDCC77", "#88CCEE")
_OTHER_MARKERS = "<>dhH"


def look(cipher: str) -> Style:
    """Matplotlib's `color` and `marker` for a cipher. One without a look of its own gets it from its name."""
    if catalog.is_built_in(cipher):
        specs = catalog.parse(cipher)
        family = "cascade" if len(specs) > 1 else specs[0].algorithm.family
        if fixed := _LOOKS.get(f"{family}-{specs[0].mode.name}", _LOOKS.get(family)):
            return dict(zip(("color", "marker"), fixed, strict=True))
    return nth_look(zlib.crc32(ascii(str(cipher).rsplit("-", 1)[0]).encode()))


def nth_look(number: int) -> Style:
    """For what is no cipher, such as a machine or a runtime."""
    colour, marker = (each[number % len(each)] for each in (_OTHER_COLOURS, _OTHER_MARKERS))
    return {"color": colour, "marker": marker}


def line_chart(
    data: Mapping[str, Mapping[str, Mapping[Any, Value]]],
    y: str,
    ciphers: Ciphers = None,
    x: str | None = None,
    log_y: bool = True,
    same_scale: bool = True,
) -> Figure:
    """`{panel: {label: {x: value}}}`, where x is a size in bytes unless `x` names another quantity.

    Lines that would crowd a panel get several rows of panels, each with its own legend.
    """
    every = [(label, points.values()) for lines in data.values() for label, points in lines.items()]
    measured = [label for label, values in every if not np.isnan(_numbers(list(values))[0]).all()]
    styles = _styles(measured, ciphers)
    positions = sorted({at for lines in data.values() for points in lines.values() for at in points})
    rows, count = uncrowded(styles) or [{}], len(data)
    figure, axes = panels(
        list(data) * len(rows),
        height=3.2 if len(rows) == 1 else 2.4,
        width=7.5 if count == 1 else 9,
        columns=min(count, 3),
        sharey=same_scale,
    )
    for number, row in enumerate(rows):
        own = axes[number * count : (number + 1) * count]
        for ax, lines in zip(own, data.values(), strict=True):
            for label in (each for each in row if each in lines):
                points = dict(sorted(lines[label].items()))
                line(ax, list(points), list(points.values()), **row[label])
            if not ax.has_data():
                ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center")
            size_axis(ax, positions, x)
        legend(own[-1], row)
    for ax in axes:
        label = y if ax.get_subplotspec().is_first_col() else ""
        if log_y and any(each.has_data() for each in (axes if same_scale else [ax])):
            log_axis(ax.yaxis, label)
        else:
            ax.update_datalim([(positions[0], 0)])
            ax.set(ylabel=label)
            ax.yaxis.set_major_formatter(_PLAIN_NUMBERS)
            ax.autoscale(axis="y")
    return figure


def bar_chart(
    data: Mapping[str, Mapping[str, Value]], unit: str, ciphers: Ciphers = None, same_scale: bool = True
) -> Figure:
    """`{panel: {label: value}}`. A bar has its label's colour, or its panel's if `ciphers` names that."""
    labels = list(dict.fromkeys(label for values in data.values() for label in values))
    styles, by_panel = _styles([*labels, *data], ciphers), set(data) <= set(ciphers or ())
    every = [value for values in data.values() for value in values.values()]
    height, width = FRAME_INCHES + ROW_INCHES * len(labels), 7.5 if len(data) == 1 else 9
    if len(data) > 2:  # Long labels would leave three panels no room for their titles.
        width += _LETTER_INCHES * max(0, max(map(len, map(str, labels)), default=0) - _LETTERS_THAT_FIT)
    figure, axes = panels(list(data), height, width, sharey=True)
    for ax, (title, values) in zip(axes, data.items(), strict=True):
        colours = [styles[title if by_panel else label]["color"] for label in labels]
        own = [values.get(label, math.nan) for label in labels]
        bars(ax, labels, own, colours, scale=every if same_scale else own)
        ax.set_xlabel(unit)
    return figure


def parts_chart(data: Mapping[str, Mapping[str, Mapping[str, Value | None]]], unit: str, rest: str) -> Figure:
    """`{panel: {label: {part: value}}}`, stacked. The part `all` is the whole, and has its interval drawn.

    `rest` names what the other parts leave of it. Each panel has its own scale.
    """
    height = FRAME_INCHES + 0.3 + ROW_INCHES * max(map(len, data.values()))
    figure, axes = panels(list(data), height, sharey=True)
    for ax, rows in zip(axes, data.values(), strict=True):
        wholes = [parts["all"] or math.nan for parts in rows.values()]
        bars(ax, list(rows), wholes, "#CCCCCC", linear=True)
        drawn, left = {rest: ax.containers[0]}, np.zeros(len(rows))
        for number, (part, values) in enumerate(pd.DataFrame(rows).T.drop(columns="all").items()):
            widths = np.nan_to_num(_numbers(values)[0])
            drawn[part] = ax.barh(range(len(rows)), widths, 0.7, left, color=_PART_COLOURS[number % 4])
            left = left + widths
        ax.set_xlabel(unit)
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=len(drawn), frameon=False)
    return figure


def _styles(labels: Iterable[str], ciphers: Ciphers) -> dict[str, Style]:
    given = {label: (ciphers or {}).get(label, label) for label in labels}
    return {label: look(each) if isinstance(each, str) else each for label, each in given.items()}


def uncrowded(styles: Mapping[str, Style]) -> list[dict[str, Style]]:
    """Lines in groups that can each share a panel, with dashes to tell those of one colour apart.

    Of too many, each group takes one of each colour, so that different ciphers can still be compared.
    """
    left = Counter(style["color"] for style in styles.values())
    groups: dict[int, list[str]] = {}
    for label, style in styles.items():
        groups.setdefault(left[style["color"]] * (len(styles) > MOST_LINES), []).append(label)
        left[style["color"]] -= 1
    cut = [each[at : at + MOST_LINES] for each in groups.values() for at in range(0, len(each), MOST_LINES)]
    return [dashed({label: styles[label] for label in group}) for group in cut]


def dashed(styles: Mapping[str, Style]) -> dict[str, Style]:
    found, seen = {}, Counter[str]()
    for label, style in styles.items():
        found[label] = {"linestyle": (0, _DASHES[seen[style["color"]] % len(_DASHES)])} | style
        seen[style["color"]] += 1
    return found


def use_style() -> None:
    """For a notebook's own figures. Nothing else here changes a setting of Matplotlib's."""
    plt.rcParams.update({"figure.constrained_layout.use": True, "figure.dpi": 110, "text.parse_math": False})
    plt.rcParams.update({"axes.grid": True, "axes.axisbelow": True, "grid.color": "0.9"})
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": FONT_SIZE})


def panels(
    titles: Sequence[str], height: float, width: float = 9, columns: int | None = None, **sharing: Any
) -> tuple[Figure, list[Any]]:
    """A figure with a panel for each title, in rows of that height."""
    if not titles:
        raise ValueError("A figure needs at least one panel; got none.")
    columns = columns or (2 if len(titles) == 4 else min(len(titles), 3))
    rows = math.ceil(len(titles) / columns)
    size = width, rows * height
    figure, grid = plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained", **sharing)
    for ax, title in zip(grid.flat, titles, strict=False):
        dress(ax, title)
    for spare in grid.flat[len(titles) :]:
        spare.remove()
    return figure, list(grid.flat[: len(titles)])


def dress(ax: Any, title: str) -> None:
    ax.set_title(title, loc="left", fontsize=FONT_SIZE + 1, **AS_TEXT)
    ax.tick_params(labelsize=FONT_SIZE, labelbottom=True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(FONT_SIZE)
    ax.grid(True, color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def legend(ax: Any, styles: Mapping[str, Style]) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "handlelength": 3.5}
    handles = [Line2D([], [], **style) for style in styles.values()]
    drawn = ax.legend(handles, ["-"] * len(styles), fontsize=FONT_SIZE, **place)
    for text, label in zip(drawn.get_texts(), styles, strict=True):
        text.set(text=label, **AS_TEXT)  # Only now, since a legend hides a label that starts with "_".


def log_axis(axis: Any, label: str) -> None:
    """Make `ax.xaxis` or `ax.yaxis` logarithmic, with ticks as plain numbers. Draw on it first."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}label": label})
    axis.set_major_formatter(_PLAIN_NUMBERS)
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_view_interval()
    if high < 100 * low:  # Too few powers of ten to be read by.
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 5 * low else "all"))
    elif axis.axis_name == "x":
        # Four labels of six digits or more would run into each other in a narrow panel.
        axis.set_major_locator(LogLocator(numticks=3 if high > 1e6 else 4))


def size_axis(ax: Any, sizes: Sequence[float], label: str | None = None) -> None:
    """A logarithmic x axis that spans these sizes in bytes, or with `label` values of that quantity."""
    margin = max(1.1, (sizes[-1] / sizes[0]) ** 0.05)
    ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    log_axis(ax.xaxis, label or "Size of the message")
    if label is None:
        # Ticks at powers of two, unless the sizes are too close together to span any.
        first, last = math.ceil(math.log2(sizes[0])), math.floor(math.log2(sizes[-1]))
        step = next(step for step in (1, 2, 3, 4, 5, 10, 20) if (last - first) // step < 4)
        ticks = [2**power for power in range(first, last + 1, step)] if last > first else sizes[:1]
        ax.set_xticks(ticks, [format_size(round(each)) for each in ticks])


def line(ax: Any, positions: Sequence[Any], values: Sequence[Value], **style: Any) -> None:
    """A line with its intervals. Nothing is drawn, not even a legend entry, for what was not measured."""
    numbers, errors = _numbers(values)
    if not np.isnan(numbers).all():
        ax.errorbar(positions, numbers, yerr=errors, **{"capsize": 2, "elinewidth": 0.8} | style)


def bars(
    ax: Any,
    labels: Sequence[str],
    values: Sequence[Value],
    colour: str | Sequence[str],
    scale: Sequence[Value] = (),
    texts: Sequence[str] = (),
    hollow: Collection[int] = (),
    linear: bool = False,
) -> None:
    """Horizontal bars, with intervals and values. `scale` has all that the axis must hold, if more."""
    (numbers, errors), rows = _numbers(values), range(len(labels))
    spanned, (below, above) = _numbers(scale or values)
    least = np.nanmin(np.fmax(spanned - np.nan_to_num(below), spanned / 2), initial=math.inf)
    most = np.nanmax(spanned + np.nan_to_num(above), initial=0)
    colours = [colour] * len(labels) if isinstance(colour, str) else colour
    fills = ["white" if row in hollow else colours[row] for row in rows]
    if linear or not 0 < _WIDEST_LINEAR_RANGE * least < most:
        hatches = ["////" * (row in hollow) for row in rows]
        ax.barh(rows, np.nan_to_num(numbers), 0.7, color=fills, edgecolor=colours, hatch=hatches)
        ax.set_xlim(0, 1.4 * most or 1)
        ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=_PLAIN_NUMBERS)
        ax.yaxis.grid(False)
    else:
        ax.scatter(numbers, rows, 40, fills, edgecolors=colours, zorder=3)
        ax.set_xlim(least / 2, most * (most / least) ** 0.4)
        log_axis(ax.xaxis, ax.get_xlabel())
        # The room on the right is for the values, and its long numbers would run into each other.
        last = min(10 * most, ax.get_xlim()[1])
        ax.set_xticks([tick for tick in ax.get_xticks() if least / 2 <= tick <= last])
    ax.errorbar(numbers, rows, xerr=errors, fmt="none", ecolor="0.1", linewidth=1, capsize=2)
    ends = np.nan_to_num(numbers + np.nan_to_num(errors[1]), nan=ax.get_xlim()[0])
    for row, text in enumerate(texts or map(_bar_text, values)):
        offset = {"xytext": (6, 0), "textcoords": "offset points", "annotation_clip": False}
        ax.annotate(text, (ends[row], row), va="center", fontsize=FONT_SIZE, **offset)
    ax.set_yticks(rows, labels, **AS_TEXT)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _bar_text(value: Value) -> str:
    if not isinstance(value, Estimate):
        return "" if pd.isna(value) else rounded(value)
    if value.missing:
        return "not offered" if value.lack is Lack.NOT_OFFERED else "not measured"
    return rounded(value.value)


def _numbers(values: Iterable[Value | None]) -> tuple[Any, Any]:
    """The values, and their errors as `errorbar` takes them. One sample has no interval to draw."""
    triples = [(v.value, v.low, v.high) if isinstance(v, Estimate) else (v, None, None) for v in values]
    value, low, high = np.array(triples, float).reshape(-1, 3).T
    return value, np.where(np.isfinite(high), np.maximum([value - low, high - value], 0), np.nan)
