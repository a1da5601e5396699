"""Speed against the size of the message."""

import math
from collections import Counter
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from cipherbench.plots import panels
from cipherbench.plots.bars import plot_ranking
from cipherbench.plots.looks import look
from cipherbench.results.ranking import ENTRANT, SAFE, SETTING, safety, with_a_speed
from cipherbench.results.samples import summarize
from cipherbench.sizes import MiB, format_size

MOST_NAMED = 12
"""Lines in one panel. Any more are drawn faintly, and counted in the legend."""
_PANEL_INCHES = 3.8
_MOST_TICKS, _MOST_MARKERS = 6, 12
_DASHES = ((), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (9, 2), (3, 1, 1, 1, 1, 1))
_DETAILS = ["backend", "threads", "operation", "timer", "machine"]


def plot_speed(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """A line with 95% intervals for each cipher, back end and thread count. Inputs of one size are pooled.

    Each machine, operation and timer has a panel, and so has each back end where that would be crowded.
    Given `ax`, all go there. Samples of a single size make no line, so they are drawn by `plot_ranking`.
    """
    rows = with_a_speed(samples)
    if rows["bytes"].nunique() == 1:
        return plot_ranking(rows, ax=ax)
    table = summarize(rows.assign(data=""))
    mib = table["bytes"] / MiB
    table = table.assign(value=table["mib_per_s"], low=mib / table["ci_high_s"], high=mib / table["ci_low_s"])

    parts = [table] if ax is not None else panels.split(table, SETTING)
    if ax is None and any(len(panels.split(part, ENTRANT)) > MOST_NAMED for part in parts):
        parts = [
            each
            for part in panels.split(table, ["backend", "threads"])
            for each in panels.split(part, SETTING)
        ]
    axes = panels.axes_for([_PANEL_INCHES] * len(parts), ax)
    for panel, part in zip(axes, parts, strict=True):
        _draw(panel, part)
        panel.set(
            xscale="log", yscale="log", xlabel="size of the message", ylabel="MiB/s, with 95% intervals"
        )
        panel.set_ylim(table["value"].min() / 1.6, table["value"].max() * 1.6)
        panels.plain_log_ticks(panel.yaxis)
        _size_axis(panel, sorted(table["bytes"].unique()))
        panels.finish(panel, "Speed against size", part, _DETAILS, grid="both")
    return axes[0].figure


def _draw(ax: Any, table: pd.DataFrame) -> None:
    """The legend runs from the fastest at the largest size to the slowest, as the lines' ends do."""
    lines = [rows.sort_values("bytes") for rows in panels.split(table, [*SETTING, *ENTRANT])]
    ends = pd.concat([rows.tail(1) for rows in lines], ignore_index=True)
    ends = ends.assign(
        label=panels.labels(ends, _DETAILS), colour=[look(each)["color"] for each in ends["cipher"]]
    )
    by_speed = ends.sort_values("value", ascending=False)
    # The fastest of each colour come first, so that a dozen kinds of AES cannot crowd out all else.
    named = by_speed.groupby("colour").cumcount().sort_values(kind="stable").index[:MOST_NAMED]

    handles, seen = {}, Counter[str]()
    for number, rows in enumerate(lines):
        end = ends.loc[number]
        if number not in named:
            ax.plot(
                rows["bytes"], rows["value"], ".-", color=end["colour"], alpha=0.2, lw=0.6, ms=2, zorder=1
            )
            continue
        style: dict[str, Any] = {
            **look(end["cipher"]),
            "linestyle": (0, _DASHES[seen[end["colour"]] % len(_DASHES)]),
            "linewidth": 1.3 if seen[end["colour"]] < len(_DASHES) else 2.4,
            "markersize": 5 if len(rows) <= _MOST_MARKERS else 2.5,
            "markerfacecolor": end["colour"] if safety(end["cipher"], end["backend"]) == SAFE else "white",
        }
        seen[end["colour"]] += 1
        ax.errorbar(rows["bytes"], rows["value"], panels.errors(rows), elinewidth=0.8, capsize=2, **style)
        handles[number] = Line2D([], [], **style)

    entries = [(handles[number], label) for number, label in by_speed["label"].items() if number in handles]
    if rest := len(lines) - len(entries):
        entries.append((Line2D([], [], color="0.75", linewidth=0.6), f"{rest} more, drawn faintly"))
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "handlelength": 3.5}
    legend = ax.legend(
        [handle for handle, _ in entries], ["-"] * len(entries), fontsize=panels.FONT_SIZE, **place
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **panels.AS_TEXT)  # Only now, since a legend hides a label that starts with "_".


def _size_axis(ax: Any, sizes: list[int]) -> None:
    """Ticks at powers of two, unless the sizes are too close together to span any."""
    first, last = math.ceil(math.log2(sizes[0])), math.floor(math.log2(sizes[-1]))
    step = next(step for step in (1, 2, 4, 5, 10) if (last - first) // step < _MOST_TICKS)
    ticks = [2**power for power in range(last, first - 1, -step)] if last > first else [sizes[0], sizes[-1]]
    margin = (sizes[-1] / sizes[0]) ** 0.05
    ax.set_xlim(sizes[0] / margin, sizes[-1] * margin)
    ax.xaxis.set_major_locator(FixedLocator(sorted(ticks)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda size, _: format_size(size)))
