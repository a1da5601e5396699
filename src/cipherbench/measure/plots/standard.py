"""The standard figures: one call each on a table of samples. What is not safe is hollow, and named so."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cipherbench.measure.memory import RESOLUTION, UNREADABLE
from cipherbench.measure.plots import figures
from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.measure.statistics.ranking import (
    ENTRANT,
    SAFE,
    SETTING,
    WHAT_TO_ADD,
    checked,
    rank_silently,
    safety,
    with_a_speed,
)
from cipherbench.measure.statistics.samples import summarize
from cipherbench.sizes import MiB, format_size

_PANEL_WIDTH, _SPEED_INCHES, _LEAST_ROW_INCHES = 7.5, 3.4, 0.14
_LONGEST_NAME, _MOST_NAMED = 44, 12
_ENCRYPT_FIRST: dict[str, Any] = {"ascending": False, "kind": "stable"}
_DETAILS = ["backend", "threads", "operation", "timer", "data", "bytes", "messages", "machine"]


def plot_speed(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """A line with 95% intervals for each cipher, back end and thread count. Inputs of one size are pooled.

    Each machine, operation and timer has a panel, or several where its lines would crowd one.
    Given `ax`, all go there. Samples of a single size make no line, so they are drawn by `plot_ranking`.
    """
    rows = with_a_speed(samples)
    if rows["bytes"].nunique() == 1:
        return plot_ranking(rows, ax=ax)
    table = summarize(rows.assign(data="")).drop(columns="data").sort_values("bytes", kind="stable")
    speeds = table["bytes"] / MiB / _estimates(table, "median_s", "ci_low_s", "ci_high_s")
    # A row for each line, fastest at its largest size first, so that a legend runs as the lines' ends do.
    lines = pd.concat(
        each.tail(1).assign(points=[dict(zip(each["bytes"], speeds[each.index], strict=True))])
        for each in _split(table, [*SETTING, *ENTRANT])
    )
    lines = lines.drop(columns="bytes").sort_values("mib_per_s", ascending=False)
    parts = [lines] if ax is not None else _uncrowded(lines)
    axes = _axes(len(parts), _SPEED_INCHES, ax)
    for panel, part in zip(axes, parts, strict=True):
        styles = figures.dashed(_looks(part))
        for style, points in zip(styles.values(), part["points"], strict=True):
            figures.line(panel, list(points), list(points.values()), **style)
        figures.legend(panel, dict(zip(_labels(part)[:_MOST_NAMED], styles.values(), strict=False)))
        named = f": the {_MOST_NAMED} fastest of {len(part)} are named" * (len(part) > _MOST_NAMED)
        figures.dress(panel, _title(f"Speed against size{named}", part))
        panel.set_ylim(table["mib_per_s"].min() / 1.6, table["mib_per_s"].max() * 1.6)
        figures.log_axis(panel.yaxis, "MiB/s, with 95% intervals")
        figures.size_axis(panel, table["bytes"].tolist())
    return axes[0].figure


def _uncrowded(lines: pd.DataFrame) -> list[pd.DataFrame]:
    """Too many lines are parted by back end, and only then by cipher."""
    crowded = max(map(len, _split(lines, SETTING))) > figures.MOST_LINES
    lines = lines.sort_values("operation", **_ENCRYPT_FIRST)
    parts = _split(lines, [*SETTING, "backend", "threads"] if crowded else SETTING)
    return [part.loc[list(group)] for part in parts for group in figures.uncrowded(_looks(part))]


def plot_ranking(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """The table of `rank`, with 95% intervals: a panel for each ranking, or all of them on `ax`."""
    table = rank_silently(samples)
    table = table.assign(
        value=_estimates(table, "mib_per_s", "ci_low", "ci_high"),
        text=table["mib_per_s"].map(rounded) + np.where(table["recommended"], "  recommended", ""),
        panel=(table["rank"] == 1).cumsum(),
    )
    note = "" if table["recommended"].any() else f"\nNone of these is recommended. {WHAT_TO_ADD}"
    return _bars(table, ["panel"], "Speed, fastest first", f"MiB/s, with 95% intervals{note}", ax)


def plot_setup(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """The time to make a cipher and run its key schedule, from the samples of the `setup` timer."""
    samples = checked(samples)
    rows = samples[samples["timer"] == "setup"]
    if rows.empty:
        raise ValueError("No sample has the set-up cost. Measure with timers=['cipher', 'setup'].")
    table = summarize(rows.assign(data="", bytes=0)).sort_values("median_s")  # Set-up reads no input.
    value = _estimates(table, "median_s", "ci_low_s", "ci_high_s") * 1e6
    table = table.assign(value=value, text=(1e6 * table["median_s"]).map(rounded))
    table = table.drop(columns=["timer", "data", "bytes"]).sort_values("operation", **_ENCRYPT_FIRST)
    unit = "microseconds for each key, with 95% intervals"
    return _bars(table, ["machine", "operation"], "Set-up cost, cheapest first", unit, ax)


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
    doubt = RESOLUTION / MiB
    value = [Estimate(peak, max(0, peak - doubt), peak + doubt) for peak in table["peak_bytes"]]
    text = [
        f"{growth:,.1f}" + f", on top of {baseline:,.0f}" * pd.notna(baseline)
        for growth, baseline in zip(table["peak_bytes"], table["baseline_bytes"], strict=True)
    ]
    table = table.assign(value=value, text=text).sort_values("operation", **_ENCRYPT_FIRST)
    unit = f"MiB that one call adds to the process, good to {doubt:g} MiB"
    return _bars(table, SETTING, "Peak memory, least first", unit, ax, linear=True)


def _bars(
    table: pd.DataFrame, apart: Sequence[str], heading: str, unit: str, ax: Any, linear: bool = False
) -> Figure:
    """`table` has `value` and `text`, in the order to draw."""
    parts = _split(table, apart)
    if ax is not None:
        # The caller's figure cannot grow, so each part gives up its last rows.
        room = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi / _LEAST_ROW_INCHES
        each = len(table) if len(table) <= room else max(1, int(room) // len(parts))
        parts = [pd.concat([rows.head(each) for rows in parts])]
        if len(parts[0]) < len(table):
            heading += f": the {len(parts[0])} of {len(table)} that fit"
    axes = _axes(len(parts), figures.FRAME_INCHES + figures.ROW_INCHES * (1 + max(map(len, parts))), ax)
    for panel, rows in zip(axes, parts, strict=True):
        figures.dress(panel, _title(heading, rows))
        figures.bars(
            panel,
            _labels(rows),
            list(rows["value"]),
            [figures.look(cipher)["color"] for cipher in rows["cipher"]],
            scale=list(table["value"]),
            texts=list(rows["text"]),
            hollow=[row for row, mark in enumerate(_safety(rows)) if mark != SAFE],
            linear=linear,
        )
        panel.set_xlabel(unit)
    return axes[0].figure


def _axes(count: int, height: float, ax: Any) -> list[Any]:
    """The caller's axes, or those of a new figure."""
    columns = 1 if count in (1, 3) else 2
    return (
        [ax] if ax is not None else figures.panels([""] * count, height, _PANEL_WIDTH * columns, columns)[1]
    )


def _split(table: pd.DataFrame, columns: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(list(columns), sort=False, dropna=False)]


def _estimates(table: pd.DataFrame, *columns: str) -> pd.Series:
    return pd.Series([Estimate(*each) for each in table[list(columns)].to_numpy().tolist()], table.index)


def _safety(rows: pd.DataFrame) -> list[str]:
    return list(map(safety, rows["cipher"], rows["backend"]))


def _looks(rows: pd.DataFrame) -> dict[Any, figures.Style]:
    return {
        row: figures.look(cipher) | {"markersize": 5} | ({} if mark == SAFE else {"markerfacecolor": "white"})
        for (row, cipher), mark in zip(rows["cipher"].items(), _safety(rows), strict=True)
    }


def _labels(rows: pd.DataFrame) -> list[str]:
    """For each row: its cipher, any warning, and the details in which the rows differ."""
    varying = [
        "cipher",
        *(name for name in _DETAILS if name in rows and rows[name].nunique(dropna=False) > 1),
    ]
    return [
        ", ".join(_word(name, row[name]) for name in varying) + f" ({mark})" * (mark != SAFE)
        for row, mark in zip(rows.to_dict("records"), _safety(rows), strict=True)
    ]


def _title(heading: str, rows: pd.DataFrame) -> str:
    """It says what all rows have in common, which their labels leave out."""
    shared = [name for name in _DETAILS if name in rows and rows[name].nunique(dropna=False) == 1]
    values = [(name, rows[name].iloc[0]) for name in shared]
    details = ", ".join(_word(*each) for each in values if each != ("messages", 1))
    return "\n".join([heading, *textwrap.wrap(details, 60, break_on_hyphens=False)])


def _word(column: str, value: Any) -> str:
    if column == "bytes":
        return format_size(value)
    text = "".join(each if each.isprintable() else "?" for each in str(value))
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 :]}"
    if column == "messages":
        return f"{value:,} to a call"
    if column == "threads":
        return f"{text} thread{'' if value == 1 else 's'}"
    return f"{text} timer" if column == "timer" else text
