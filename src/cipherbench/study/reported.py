"""A paper's numbers as people type them into `reported.csv`."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench import catalog
from cipherbench.cipher import check_operation
from cipherbench.results import csv_files
from cipherbench.sizes import KiB, MiB, parse_size
from cipherbench.study.results import Printed, as_printed

COLUMNS = ["algorithm", "metric", "value", "unit"]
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
    return csv_files.read_table(path, COLUMNS, decimals=["value"])


def read_printed(path: Path) -> Printed:
    """Every row must be a measurement of a cipher."""
    rows, lines = [], dict[tuple[Any, ...], int]()
    for line, row in read_reported(path).astype(object).fillna("").to_dict("index").items():
        try:
            rows.append(_understood(row))
            case = tuple(rows[-1][name] for name in ("cipher", "bytes", "operation", "metric", "platform"))
            if lines.setdefault(case, line) != line:
                raise ValueError(f"Line {lines[case]} has the same measurement.")
        except ValueError as error:
            raise ValueError(f"In {path}, line {line}: {error}") from None
    columns = ["cipher", "bytes", "operation", "metric", "platform", "value", "rounding"]
    return Printed(pd.DataFrame(rows, columns=columns))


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
