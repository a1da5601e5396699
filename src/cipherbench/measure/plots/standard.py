"""The standard figures, each made by one call on a table of samples.

Each function makes a new figure with as many panels as it needs. Given `ax`, it draws everything there. A
cipher that is not safe is drawn hollow, and its label says so.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from cipherbench.measure.mixes import names_a_mix
from cipherbench.measure.plots import bars, captions, layout, lines, styles
from cipherbench.measure.statistics.column_names import SETUP_TIMERS
from cipherbench.measure.statistics.estimate import Estimate, rounded
from cipherbench.measure.statistics.ranking import WHAT_TO_ADD, rank_silently
from cipherbench.measure.statistics.safety import SAFE, safety
from cipherbench.measure.statistics.summary import summarize
from cipherbench.measure.statistics.table_checks import checked, with_a_speed
from cipherbench.measure.statistics.totals import ENTRANT, SETTING
from cipherbench.measure.system.memory import RESOLUTION, UNREADABLE
from cipherbench.sizes import MiB

_SPEED_PANEL_INCHES = 3.4
_SPEED_MARGIN = 1.6
"""The axis of speed reaches this factor beyond the slowest and the fastest point."""
_MOST_IN_LEGEND = 12
_LEAST_ROW_INCHES = 0.14
"""Bars that stand closer than this have overlapping labels."""


def plot_speed(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """Plot speed against size, with a line and 95% intervals for each cipher, back end and thread count.

    Inputs of the same size are pooled, and a mix is marked at its mean size. Each machine, operation, timer
    and workload has a panel, or several if it has many lines. Samples of a single size make no line, so
    `plot_ranking` draws them instead.
    """
    samples = with_a_speed(samples)
    if samples["bytes"].nunique() == 1:
        return plot_ranking(samples, ax=ax)
    summary = summarize(samples.assign(data="")).drop(columns="data").sort_values("bytes", kind="stable")
    series = _speed_series(summary)
    groups = _series_by_panel(series) if ax is None else [series]
    axes = _new_axes(len(groups), _SPEED_PANEL_INCHES) if ax is None else [ax]
    for panel, group in zip(axes, groups, strict=True):
        _draw_speeds(panel, group)
        panel.set_ylim(summary["mib_per_s"].min() / _SPEED_MARGIN, summary["mib_per_s"].max() * _SPEED_MARGIN)
        layout.log_axis(panel.yaxis, "MiB/s, with 95% intervals")
        layout.size_axis(panel, summary["bytes"].tolist())
        _mark_mixes(panel, samples)
    return axes[0].figure


def _mark_mixes(ax: Any, samples: pd.DataFrame) -> None:
    """Name each mix beside a dotted line at its mean size, since no message need have that size."""
    inputs = samples.drop_duplicates(["data", "bytes"])
    mixes = inputs[inputs["data"].map(names_a_mix)]
    for size, names in mixes.groupby("bytes")["data"]:
        ax.axvline(size, color="grey", linestyle=":", linewidth=0.8, zorder=0)
        ax.annotate(
            captions.displayable(" and ".join(names)),
            (size, 0.02),
            xycoords=ax.get_xaxis_transform(),
            rotation=90,
            horizontalalignment="right",
            verticalalignment="bottom",
            color="grey",
            fontsize="small",
        )


def _speed_series(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each line to draw, with `{size: speed}` in `points`. The summary must be sorted by size.

    The rows are sorted by speed at the largest size, so that the legend has the order of the lines' ends.
    """
    speeds = summary["bytes"] / MiB / _estimates(summary, "median_s", "ci_low_s", "ci_high_s")
    rows = []
    for cases in _split(summary, [*SETTING, *ENTRANT]):
        points = dict(zip(cases["bytes"], speeds[cases.index], strict=True))
        rows.append(cases.tail(1).assign(points=[points]))
    return pd.concat(rows).drop(columns="bytes").sort_values("mib_per_s", ascending=False)


def _series_by_panel(series: pd.DataFrame) -> list[pd.DataFrame]:
    """Each setting gets a panel. If one has too many lines, we split by back end, and then by cipher."""
    is_crowded = any(len(group) > styles.MOST_LINES for group in _split(series, SETTING))
    columns = [*SETTING, "backend", "threads"] if is_crowded else SETTING
    return [
        group.loc[list(panel)]
        for group in _split(_encrypt_first(series), columns)
        for panel in styles.split_into_panels(_line_styles(group))
    ]


def _draw_speeds(ax: Any, series: pd.DataFrame) -> None:
    line_styles = list(styles.with_dashes(_line_styles(series)).values())
    for style, points in zip(line_styles, series["points"], strict=True):
        lines.line(ax, list(points), list(points.values()), **style)
    entries = list(zip(captions.labels(series), line_styles, strict=True))
    layout.legend(ax, dict(entries[:_MOST_IN_LEGEND]))
    heading = "Speed against size"
    if len(series) > _MOST_IN_LEGEND:
        heading += f": the {_MOST_IN_LEGEND} fastest of {len(series)} are named"
    layout.style_panel(ax, captions.title(heading, series))


def _line_styles(series: pd.DataFrame) -> dict[Any, styles.Style]:
    """The style of each line, by the index of its row."""
    found = {}
    for index, cipher, backend in series[["cipher", "backend"]].itertuples():
        found[index] = styles.cipher_style(cipher) | {"markersize": 5}
        if safety(cipher, backend) != SAFE:
            found[index]["markerfacecolor"] = "white"
    return found


def plot_ranking(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """Plot the table of `rank` as bars with 95% intervals, in a panel for each ranking."""
    table = rank_silently(samples)
    texts = [
        f"{rounded(speed)}  recommended" if is_recommended else rounded(speed)
        for speed, is_recommended in zip(table["mib_per_s"], table["recommended"], strict=True)
    ]
    table = table.assign(
        value=_estimates(table, "mib_per_s", "ci_low", "ci_high"),
        text=texts,
        ranking=(table["rank"] == 1).cumsum(),  # The rankings follow each other, and each starts at 1.
    )
    unit = "MiB/s, with 95% intervals"
    if not table["recommended"].any():
        unit += f"\nNone of these is recommended. {WHAT_TO_ADD}"
    return _plot_cases(_split(table, ["ranking"]), heading="Speed, fastest first", unit=unit, ax=ax)


def plot_setup(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """Plot the time to make a key ready, under the timers `setup` and `native-setup`."""
    samples = checked(samples)
    samples = samples[samples["timer"].isin(SETUP_TIMERS)]
    if samples.empty:
        raise ValueError("No sample has the set-up cost. Measure with timers=['cipher', 'setup'].")
    # The set-up reads no input, so the samples of all inputs are pooled.
    table = summarize(samples.assign(data="", bytes=0)).sort_values("median_s")
    microseconds = _estimates(table, "median_s", "ci_low_s", "ci_high_s") * 1e6
    table = table.assign(value=microseconds).drop(columns=["data", "bytes"])
    return _plot_cases(
        _split(_encrypt_first(table), ["machine", "operation", "timer"]),
        heading="Set-up cost, cheapest first",
        unit="microseconds for each key, with 95% intervals",
        ax=ax,
    )


def plot_memory(samples: pd.DataFrame, *, ax: Any = None) -> Figure:
    """Plot how far one call raises a fresh process's peak memory, on the largest input that has a reading."""
    readings = _largest_memory_readings(checked(samples))
    cases = readings.groupby([*SETTING, *ENTRANT, "bytes"], sort=False, dropna=False)
    medians = cases[["peak_bytes", "baseline_bytes"]].median() / MiB
    table = medians.rename(columns={"peak_bytes": "growth", "baseline_bytes": "baseline"}).reset_index()
    # We sort by the numbers as they are shown, so that the baseline decides between growths that look equal.
    table = table.sort_values(["growth", "baseline"], key=lambda mib: mib.round(1))

    resolution = RESOLUTION / MiB
    table = table.assign(
        value=[
            Estimate(growth, max(0, growth - resolution), growth + resolution) for growth in table["growth"]
        ],
        text=list(map(_memory_text, table["growth"], table["baseline"])),
    )
    return _plot_cases(
        _split(_encrypt_first(table), SETTING),
        heading="Peak memory, least first",
        unit=f"MiB that one call adds to the process, good to {resolution:g} MiB",
        ax=ax,
        always_linear=True,
    )


def _largest_memory_readings(samples: pd.DataFrame) -> pd.DataFrame:
    """The samples of each entrant's largest input that have a reading. The set-up counts only if alone."""
    if "peak_bytes" not in samples or samples["peak_bytes"].isna().all():
        was_asked_for = "baseline_bytes" in samples and samples["baseline_bytes"].notna().any()
        if was_asked_for:
            raise ValueError(f"No sample has a memory reading, since {UNREADABLE}.")
        raise ValueError("No sample has a memory reading. Measure with memory=True.")
    readings = samples.dropna(subset="peak_bytes").astype({"peak_bytes": float, "baseline_bytes": float})
    is_setup = readings["timer"].isin(SETUP_TIMERS)
    if not is_setup.all():
        readings = readings[~is_setup]
    largest = readings.groupby([*SETTING, *ENTRANT], dropna=False)["bytes"].transform("max")
    return readings[readings["bytes"] == largest]


def _memory_text(growth: float, baseline: float) -> str:
    if pd.isna(baseline):
        return f"{growth:,.1f}"
    return f"{growth:,.1f}, on top of {baseline:,.0f}"


def _plot_cases(
    groups: list[pd.DataFrame], *, heading: str, unit: str, ax: Any, always_linear: bool = False
) -> Figure:
    """Draw a panel of bars for each group of cases, which have the column `value` and may have `text`."""
    if ax is None:
        most_rows = max(len(group) for group in groups)
        axes = _new_axes(len(groups), bars.panel_height(most_rows + 1))  # One more for the title's details.
    else:
        axes = [ax]
        case_count = sum(len(group) for group in groups)
        shown = _cases_that_fit(groups, ax)
        if len(shown) < case_count:
            heading += f": the {len(shown)} of {case_count} that fit"
        groups = [shown]

    for panel, group in zip(axes, groups, strict=True):
        layout.style_panel(panel, captions.title(heading, group))
    bars.draw_panels(axes, [_bars_of(group) for group in groups], unit, always_linear=always_linear)
    return axes[0].figure


def _cases_that_fit(groups: list[pd.DataFrame], ax: Any) -> pd.DataFrame:
    """All groups as one table. The caller's figure cannot grow, so each group may lose its last rows."""
    inches = ax.get_position().height * ax.figure.bbox.height / ax.figure.dpi
    room = int(inches / _LEAST_ROW_INCHES)
    if sum(len(group) for group in groups) <= room:
        return pd.concat(groups)
    rows_each = max(1, room // len(groups))
    return pd.concat([group.head(rows_each) for group in groups])


def _bars_of(cases: pd.DataFrame) -> list[bars.Bar]:
    return [
        bars.Bar(
            label,
            case["value"],
            colour=styles.cipher_style(case["cipher"])["color"],
            text=case.get("text"),
            hollow=safety(case["cipher"], case["backend"]) != SAFE,
        )
        for label, case in zip(captions.labels(cases), cases.to_dict("records"), strict=True)
    ]


def _new_axes(count: int, height: float) -> list[Any]:
    """The panels of a new figure. Each has its own labels, so it needs the width of a whole narrow figure."""
    columns = 1 if count in (1, 3) else 2
    _, axes = layout.panels([""] * count, height, width=layout.NARROW_INCHES * columns, columns=columns)
    return axes


def _encrypt_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `encrypt` before those of `decrypt`, and otherwise in the same order."""
    return table.sort_values("operation", ascending=False, kind="stable")


def _split(table: pd.DataFrame, columns: Sequence[str]) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(list(columns), sort=False, dropna=False)]


def _estimates(table: pd.DataFrame, value: str, low: str, high: str) -> pd.Series:
    """One estimate for each row, from three of the table's columns."""
    triples = table[[value, low, high]].to_numpy().tolist()
    return pd.Series([Estimate(*triple) for triple in triples], table.index)
