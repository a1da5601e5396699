"""Tables for a terminal, and for programs."""

import json
import math
from collections.abc import Collection
from typing import Any

import pandas as pd

from cipherbench.measure.progress import printable
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.measure.statistics.samples import CASE_COLUMNS
from cipherbench.sizes import format_size


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON has no word for a missing or endless number, so both are null."""
    finite = table.replace([math.inf, -math.inf], math.nan)
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    unit, scale = next(
        (each for each in [("s", 1.0), ("ms", 1e-3), ("us", 1e-6)] if seconds >= each[1]), ("ns", 1e-9)
    )
    return f"{rounded(seconds / scale)} {unit}"


def case_cells(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The columns that tell the cases apart, and in words what all have in common."""
    cases = table[[name for name in [*CASE_COLUMNS, "experiment", "machine"] if name in table]]
    cases = cases.assign(bytes=cases["bytes"].map(format_size)).rename(columns={"bytes": "size"})
    if (cases["messages"] == 1).all():
        cases = cases.drop(columns="messages")
    common = [name for name in cases.columns[2:] if cases[name].nunique(dropna=False) == 1]
    words = ", ".join(
        f"{name}: {printable(cases[name].iloc[0])}" for name in common if cases[name].notna().all()
    )
    return cases.drop(columns=common), words


def print_table(table: pd.DataFrame, to_the_right: Collection[str] = ()) -> None:
    columns = []
    for name in table:
        cells = [str(name), *map(printable, table[name])]
        align = str.rjust if name in to_the_right else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
