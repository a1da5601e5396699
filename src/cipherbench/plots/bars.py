"""The figures with a row for each case: the ranking, set-up cost and memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cipherbench.measure.memory import RESOLUTION, UNREADABLE
from cipherbench.plots import panels
from cipherbench.plots.looks import look
from cipherbench.results.estimate import rounded
from cipherbench.results.ranking import ENTRANT, SAFE, SETTING, WHAT_TO_ADD, checked, rank_silently, safety
from cipherbench.results.samples import summarize
from cipherbench.sizes import MiB

_ROW_INCHES, _LEAST_ROW_INCHES, _FRAME_INCHES = 0.22, 0.12, 1.1
_WIDEST_LINEAR_RANGE = 200
"""Beyond this factor the shortest bars would vanish, so the axis is logarithmic and the bars are points."""
_ENCRYPT_FIRST: dict[str, Any] = {"ascending": False, "kind": "stable"}
_DETAILS = ["backend", "threads", "operation", "timer", "data", "bytes", "machine"]


def plot_ranking(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """The table of `rank`, with 95% intervals: a panel for each ranking, or all of them on `ax`."""
    table = rank_silently(samples)
    table = table.assign(
        value=table["mib_per_s"],
        low=table["ci_low"],
        high=table["ci_high"],
        text=table["mib_per_s"].map(rounded) + np.where(table["recommended"], "  recommended", ""),
        panel=(table["rank"] == 1).cumsum(),
    )
    note = "" if table["recommended"].any() else f"\nNone of these is recommended. {WHAT_TO_ADD}"
    return _figure(table, ["panel"], "Speed, fastest first", f"MiB/s, with 95% intervals{note}", ax)


def plot_setup(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """The time to make a cipher and run its key schedule, from the samples of the `setup` timer."""
    samples = checked(samples)
    rows = samples[samples["timer"] == "setup"]
    if rows.empty:
        raise ValueError("No sample has the set-up cost. Measure with timers=['cipher', 'setup'].")
    table = summarize(rows.assign(data="", bytes=0)).sort_values("median_s")  # Set-up reads no input.
    value, low, high = (1e6 * table[column] for column in ("median_s", "ci_low_s", "ci_high_s"))
    table = table.assign(value=value, low=low, high=high, text=value.map(rounded))
    table = table.drop(columns=["timer", "data", "bytes"]).sort_values("operation", **_ENCRYPT_FIRST)
    unit = "microseconds for each key, with 95% intervals"
    return _figure(table, ["machine", "operation"], "Set-up cost, cheapest first", unit, ax)


def plot_memory(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """How far one call raises a fresh process's peak memory, on the largest input that has a reading."""
    rows = checked(samples)
    tried = "baseline_bytes" in rows and rows["baseline_bytes"].notna().any()
    rows = rows[rows["peak_bytes"].notna()] if "peak_bytes" in rows else rows[:0]
    if rows.empty:
        why = f", since {UNREADABLE}" if tried else ". Measure with memory=True"
        raise ValueError(f"No sample has a memory reading{why}.")
    if (rows["timer"] != "setup").any():
        rows = rows[rows["timer"] != "setup"]
    rows = rows[rows["bytes"] == rows.groupby([*SETTING, *ENTRANT], dropna=False)["bytes"].transform("max")]
    readings = rows.astype({"peak_bytes": float, "baseline_bytes": float})
    by_case = readings.groupby([*SETTING, *ENTRANT, "bytes"], sort=False, dropna=False)
    table = (by_case[["peak_bytes", "baseline_bytes"]].median() / MiB).reset_index()
    table = table.sort_values(["peak_bytes", "baseline_bytes"], key=lambda mib: mib.round(1))
    peak, doubt = table["peak_bytes"], RESOLUTION / MiB
    text = [
        f"{growth:,.1f}" + f", on top of {baseline:,.0f}" * pd.notna(baseline)
        for growth, baseline in zip(peak, table["baseline_bytes"], strict=True)
    ]
    table = table.assign(value=peak, low=(peak - doubt).clip(lower=0), high=peak + doubt, text=text)
    unit = f"MiB that one call adds to the process, good to {doubt:g} MiB"
    table = table.sort_values("operation", **_ENCRYPT_FIRST)
    return _figure(table, SETTING, "Peak memory, least first", unit, ax, linear=True)


def _figure(
    table: pd.DataFrame, apart: Sequence[str], heading: str, unit: str, ax: Any, linear: bool = False
) -> Figure:
    """`table` has `value`, `low`, `high` and `text`, in the order to draw."""
    details = [column for column in _DETAILS if column in table]
    linear = linear or table["value"].max() <= _WIDEST_LINEAR_RANGE * table["value"].min()
    parts = panels.split(table, apart)
    if ax is not None:
        # The caller's figure cannot grow, so each part gives up its last rows.
        room = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi / _LEAST_ROW_INCHES
        each = len(table) if len(table) <= room else max(1, int(room) // len(parts))
        parts = [pd.concat([rows.head(each) for rows in parts])]
        if len(parts[0]) < len(table):
            heading += f": the {len(parts[0])} of {len(table)} that fit"
    axes = panels.axes_for([_FRAME_INCHES + _ROW_INCHES * len(rows) for rows in parts], ax)
    for panel, rows in zip(axes, parts, strict=True):
        _draw(panel, rows, linear)
        _scale(panel, table, linear)
        names = panels.labels(rows, details)
        panel.set_yticks(range(len(rows)), names, **panels.AS_TEXT)
        panel.set(xlabel=unit, ylim=(len(rows) - 0.4, -0.6))
        panels.finish(panel, heading, rows, details, grid="x")
    return axes[0].figure


def _draw(ax: Any, rows: pd.DataFrame, linear: bool) -> None:
    """What is not safe is hollow, as well as named so."""
    errors = panels.errors(rows)
    for place, row in enumerate(rows.to_dict("records")):
        style, safe = look(row["cipher"]), safety(row["cipher"], row["backend"]) == SAFE
        colour = style["color"]
        fill = colour if safe else "white"
        if linear:
            ax.barh(place, row["value"], 0.7, color=fill, edgecolor=colour, hatch=None if safe else "////")
        else:
            ax.plot(row["value"], place, markerfacecolor=fill, markersize=7, **style)
        end = (row["value"] + np.nan_to_num(errors[1, place]), place)
        offset = {"xytext": (7, 0), "textcoords": "offset points", "annotation_clip": False}
        ax.annotate(row["text"], end, va="center", fontsize=panels.FONT_SIZE, **offset)
    ax.errorbar(
        rows["value"], range(len(rows)), xerr=errors, fmt="none", ecolor="0.1", linewidth=1, capsize=2
    )


def _scale(ax: Any, table: pd.DataFrame, linear: bool) -> None:
    """The same in every panel, with room for the text."""
    below, above = np.nan_to_num(panels.errors(table))
    least, most = (table["value"] - below).min(), (table["value"] + above).max()
    if linear:
        ax.set_xlim(0, 1.4 * most)
        ax.xaxis.set_major_locator(MaxNLocator(5))
        ax.xaxis.set_major_formatter(panels.PLAIN_NUMBERS)
    else:
        least = least if least > 0 else table["value"].min()
        ax.set(xscale="log", xlim=(least / 1.5, most * (most / least) ** 0.4))
        panels.plain_log_ticks(ax.xaxis)
