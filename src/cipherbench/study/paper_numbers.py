"""A paper's numbers as people type them into `reported.csv`."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.crypto import catalog
from cipherbench.crypto.cipher import check_operation
from cipherbench.measure import csv_tables
from cipherbench.sizes import KiB, MiB, parse_size
from cipherbench.study.results import Printed, as_printed

COLUMNS = ["algorithm", "metric", "value", "unit"]
_DEFAULTS = {"operation": "encrypt", "size_unit": "B", "platform": ""}
"""What an empty cell means in each of the columns that may be left out."""
_BYTES = {"B": 1 / MiB} | {
    f"{prefix}{binary}B": KiB**power / MiB for power, prefix in enumerate("KMG", 1) for binary in ("", "i")
}
_BYTES["kB"] = _BYTES["KB"]
_BITS = {
    f"{prefix}{rate}": 1000**power / 8 / MiB
    for power, prefix in enumerate("kMG", 1)
    for rate in ("bit/s", "bps")
}
_METRICS: dict[str, tuple[str, dict[str, float]]] = {
    "time": ("time", {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60}),
    "throughput": ("speed", {f"{unit}/s": factor for unit, factor in _BYTES.items()} | _BITS),
    "memory": ("memory", _BYTES),
    "cpu_usage": ("CPU use", {"%": 1}),
}
"""What `Printed` calls each, and the factor from each unit to that of `Results`."""


def read_reported(path: Path) -> pd.DataFrame:
    """As it is, even if it went through a spreadsheet. The index is each row's line."""
    return csv_tables.read_table(
        path, COLUMNS, decimals=["value"], amounts=["size"], optional=["size", *_DEFAULTS]
    )


def read_printed(path: Path) -> Printed:
    """Every row must be a measurement of a cipher."""
    table = read_reported(path).astype(object).fillna("")
    _refuse_unread_column(table, "operation", _check_word_for_operation, path)
    _refuse_unread_column(table, "size_unit", _size_of_unit, path)
    rows, lines, above = [], dict[tuple[Any, ...], int](), dict[str, Any]()
    for line, row in table.to_dict("index").items():
        try:
            rows.append(_understood(row))
            _refuse_merged_cells(row, above)
            above |= {name: row[name] for name in _DEFAULTS if row.get(name)}
            case = tuple(rows[-1][name] for name in ("cipher", "bytes", "operation", "metric", "platform"))
            if lines.setdefault(case, line) != line:
                raise ValueError(f"Line {lines[case]} has the same measurement.")
        except ValueError as error:
            raise ValueError(f"In {path}, line {line}: {error}") from None
    columns = ["cipher", "bytes", "operation", "metric", "platform", "value", "rounding"]
    return Printed(pd.DataFrame(rows, columns=columns))


def _refuse_unread_column(table: pd.DataFrame, name: str, read: Callable[[str], object], path: Path) -> None:
    """Without the column `name`, one of another name that holds its values would be passed over."""

    def fits(cell: object) -> bool:
        try:
            read(str(cell))
        except ValueError:
            return False
        return True

    if name not in table:
        for other in table.columns.difference([*COLUMNS, "size", "source"]):
            cells = [cell for cell in table[other] if cell != ""]
            if cells and all(map(fits, cells)):
                raise ValueError(f"In {path}, the column {other!r} holds {cells[0]}, so name it {name!r}.")


def _check_word_for_operation(word: str) -> None:
    """A paper may print `Decryption` or `DEC`."""
    if not re.fullmatch(r"(en|de)c(rypt(ion)?|ipher)?\.?", word, re.IGNORECASE):
        raise ValueError(f"{word!r} is no operation.")


def _size_of_unit(unit: str) -> int:
    return parse_size(f"1 {unit}")


def _refuse_merged_cells(row: dict[str, Any], above: dict[str, Any]) -> None:
    """A spreadsheet saves merged cells as one value above empty cells, which have a meaning of their own."""
    for name, value in above.items():
        has_own_unit = name == "size_unit" and str(row.get("size", ""))[-1:].isalpha()
        if row[name] == "" and str(value).lower() != _DEFAULTS[name].lower() and not has_own_unit:
            raise ValueError(
                f"Its {name} is empty, below a row that has {value}. If the cells were merged, "
                "unmerge them and fill in each row."
            )


def _understood(row: dict[str, Any]) -> dict[str, Any]:
    metric, unit = str(row["metric"]).lower(), str(row["unit"])
    if metric not in _METRICS:
        raise ValueError(f"Unknown metric {row['metric']!r}. The metrics are {', '.join(_METRICS)}.")
    quantity, factors = _METRICS[metric]
    if unit not in factors:
        raise ValueError(f"{unit!r} is no unit of {metric}. Those are {', '.join(factors)}.")
    if isinstance(value := row["value"], str) or not 0 < value < math.inf:
        raise ValueError(f"value must be a number above 0; got {value!r}.")
    if not (size := f"{row.get('size', '')} {row.get('size_unit', '')}".strip()):
        raise ValueError("It has no size.")
    return {
        "cipher": catalog.join(catalog.parse(str(row["algorithm"]))),
        "bytes": parse_size(size),
        "operation": check_operation(row.get("operation") or "encrypt"),
        "metric": quantity,
        "platform": row.get("platform", ""),
        "value": value * factors[unit],
        "rounding": (as_printed(value).high - value) * factors[unit],
    }
