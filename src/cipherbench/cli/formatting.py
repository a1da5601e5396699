"""Turning results into the cells of a table for people, and into JSON for programs."""

import json
import math
from typing import Any

import pandas as pd

from cipherbench.measure.progress import printable
from cipherbench.measure.statistics.column_names import CASE_COLUMNS, USUAL_VALUES
from cipherbench.measure.statistics.estimate import rounded
from cipherbench.sizes import format_size

CASE_NUMBERS = ["size", "threads", "messages", "aad", "keys"]
"""Those of the `case_cells` that are numbers."""
_ALWAYS_A_COLUMN = ("cipher", "backend")


def json_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table's rows as dictionaries. JSON has no NaN or infinity, so those become None."""
    finite = table.replace([math.inf, -math.inf], math.nan)
    return finite.astype(object).where(finite.notna(), None).to_dict("records")


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def duration(seconds: float) -> str:
    """Return a time in the unit that suits it, such as `1.68 us`."""
    if math.isnan(seconds):
        return ""
    if seconds < 0:
        return f"-{duration(-seconds)}"
    for unit, scale in {"s": 1.0, "ms": 1e-3, "us": 1e-6}.items():
        if seconds >= scale:
            return f"{rounded(seconds / scale)} {unit}"
    return f"{rounded(seconds / 1e-9)} ns"


def case_cells(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the columns in which the cases differ, and a line of text with the values that they share."""
    cases = table[[name for name in [*CASE_COLUMNS, "experiment", "machine"] if name in table]]
    cases = cases.drop(columns=[name for name, usual in USUAL_VALUES.items() if (cases[name] == usual).all()])
    for column, title in {"bytes": "size", "aad_bytes": "aad"}.items():
        if column in cases:
            cases = cases.assign(**{column: cases[column].map(format_size)}).rename(columns={column: title})
    shared = [
        name for name in cases if name not in _ALWAYS_A_COLUMN and cases[name].nunique(dropna=False) == 1
    ]
    values = [f"{name}: {printable(cases[name].iloc[0])}" for name in shared if cases[name].notna().all()]
    return cases.drop(columns=shared), ", ".join(values)
