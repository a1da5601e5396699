"""A small experiment for a notebook's reader: the same benchmark before and after one change."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cipherbench.measure.benchmark import benchmark
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.statistics.case_times import median_time
from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.measure.system import machine
from cipherbench.sizes import MiB
from cipherbench.study import figures
from cipherbench.study.report.exhibits import render_figure, show_png

_DEFAULTS: dict[str, Any] = {"operations": "encrypt", "repeats": 8, "progress": False, "fresh": True}
_LABEL_COLUMNS = ["cipher", "backend", "operation", "timer", "threads", "bytes"]


def try_change(before: Mapping[str, Any], **change: Any) -> None:
    """Run `benchmark(**before)`, and again with the arguments in `change`. Chart both, and save nothing."""
    if not change:
        raise ValueError("try_change needs an argument of benchmark to change, such as backends='openssl'.")
    was = {name: before[name] for name in change if name in before}
    settings = {f"Before{_in_words(was)}": dict(before), f"After{_in_words(change)}": {**before, **change}}
    samples = {title: benchmark(**_DEFAULTS | each) for title, each in settings.items()}

    # A bar is named by its cipher, and by whatever else differs within a panel.
    differs = [name for name in _LABEL_COLUMNS if any(each[name].nunique() > 1 for each in samples.values())]
    speeds = {}
    ciphers: dict[str, str] = {}
    for title, rows in samples.items():
        by_label = dict(iter(rows.groupby(_labels(rows, differs or ["cipher"]), sort=False)))
        speeds[title] = {label: _speed(case) for label, case in by_label.items()}
        ciphers |= {label: case["cipher"].iloc[0] for label, case in by_label.items()}

    caption = f"Before and after, on {machine.record()['processor']}\n(each panel has its own scale)"
    figure = figures.bar_chart(speeds, "MiB/s", ciphers, same_scale=False, stacked=True)
    show_png(render_figure(figure, caption, with_pdf=False)["png"], caption)


def _in_words(arguments: Mapping[str, Any]) -> str:
    return "".join(f", {name} = {', '.join(listed(value, name, str))}" for name, value in arguments.items())


def _labels(samples: pd.DataFrame, columns: list[str]) -> pd.Series:
    return samples[columns].astype(str).agg(", ".join, axis="columns")


def _speed(case: pd.DataFrame) -> Estimate:
    return int(case["bytes"].iloc[0]) / MiB / median_time(case)
