"""Reads and checks `reported.csv`, into which a person has typed a paper's numbers."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.crypto import cipher_names
from cipherbench.crypto.cipher import check_operation
from cipherbench.measure.csv_tables.reader import Kind, Layout, read_table
from cipherbench.sizes import GiB, KiB, MiB, parse_size
from cipherbench.study import quantities
from cipherbench.study.printed import Printed, as_printed

Row = dict[str, Any]

COLUMNS = ["algorithm", "metric", "value", "unit"]
_DEFAULTS = {"operation": "encrypt", "size_unit": "B", "platform": ""}
"""The columns that may be left out, and what an empty cell means in each."""
_IDENTITY = ("cipher", "bytes", "operation", "metric", "platform")
"""Two rows that agree in these are the same measurement."""

_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60}
_BYTES = {"B": 1, "KB": KiB, "KiB": KiB, "MB": MiB, "MiB": MiB, "GB": GiB, "GiB": GiB, "kB": KiB}
_BITS_A_SECOND = {"kbit/s": 1e3, "kbps": 1e3, "Mbit/s": 1e6, "Mbps": 1e6, "Gbit/s": 1e9, "Gbps": 1e9}
_MIB = {unit: count / MiB for unit, count in _BYTES.items()}
_MIB_A_SECOND = {f"{unit}/s": mib for unit, mib in _MIB.items()}
_MIB_A_SECOND |= {unit: bits / 8 / MiB for unit, bits in _BITS_A_SECOND.items()}
_METRICS: dict[str, tuple[quantities.Quantity, dict[str, float]]] = {
    "time": (quantities.TIME, _SECONDS),
    "throughput": (quantities.SPEED, _MIB_A_SECOND),
    "memory": (quantities.CALL_MEMORY, _MIB),
    "cpu_usage": (quantities.CPU_PERCENT, {"%": 1}),
}
"""For each metric of the file: its quantity, and the factor from each of its units to the quantity's unit."""


def read_reported(path: Path) -> pd.DataFrame:
    """Read the file as a table, even if a spreadsheet saved it. The index is each row's line number."""
    kinds = {"value": Kind.DECIMAL, "size": Kind.AMOUNT, "operation": Kind.NAME, "source": Kind.INFERRED}
    return read_table(path, Layout(COLUMNS, optional=["size", *_DEFAULTS], kinds=kinds))


def read_printed(path: Path) -> Printed:
    """Read the file as results. For that, every row must be a measurement of a cipher."""
    table = read_reported(path)
    table = table.astype(object).where(table.notna(), "")
    _refuse_misnamed_column(table, "operation", _looks_like_an_operation, path)
    _refuse_misnamed_column(table, "size_unit", _looks_like_a_size_unit, path)

    measurements = []
    line_of: dict[tuple[Any, ...], int] = {}
    last_filled_cells: Row = {}
    for line, row in table.to_dict("index").items():
        try:
            measurement = _as_measurement(row)
            _refuse_merged_cells(row, last_filled_cells)
            identity = tuple(measurement[name] for name in _IDENTITY)
            if identity in line_of:
                raise ValueError(f"Line {line_of[identity]} has the same measurement.")
        except ValueError as error:
            raise ValueError(f"In {path}, line {line}: {error}") from None
        measurements.append(measurement)
        line_of[identity] = line
        last_filled_cells |= {name: row[name] for name in _DEFAULTS if row.get(name)}
    return Printed(pd.DataFrame(measurements, columns=[*_IDENTITY, "value", "rounding"]))


def _refuse_misnamed_column(table: pd.DataFrame, name: str, fits: Callable[[str], bool], path: Path) -> None:
    """If an optional column has another name, it would be ignored and its default would silently apply."""
    if name in table:
        return
    for other in table.columns.difference([*COLUMNS, "size", "source"]):
        cells = [str(cell) for cell in table[other] if cell != ""]
        if cells and all(map(fits, cells)):
            raise ValueError(f"In {path}, the column {other!r} holds {cells[0]}, so name it {name!r}.")


def _looks_like_an_operation(word: str) -> bool:
    """A paper may print `Decryption` or `DEC`."""
    return bool(re.fullmatch(r"(en|de)c(rypt(ion)?|ipher)?\.?", word, re.IGNORECASE))


def _looks_like_a_size_unit(word: str) -> bool:
    try:
        parse_size(f"1 {word}")
    except ValueError:
        return False
    return True


def _refuse_merged_cells(row: Row, last_filled_cells: Row) -> None:
    """A spreadsheet saves merged cells as one value above empty cells, which would be read as the default."""
    size_has_its_own_unit = str(row.get("size", ""))[-1:].isalpha()
    for name, value in last_filled_cells.items():
        is_the_default = str(value).lower() == _DEFAULTS[name].lower()
        if row[name] != "" or is_the_default or (name == "size_unit" and size_has_its_own_unit):
            continue
        raise ValueError(
            f"Its {name} is empty, below a row that has {value}. If the cells were merged, "
            "unmerge them and fill in each row."
        )


def _as_measurement(row: Row) -> Row:
    """Check a row of the file, and convert it to a row of `Printed`."""
    metric = str(row["metric"]).lower()
    if metric not in _METRICS:
        raise ValueError(f"Unknown metric {row['metric']!r}. The metrics are {', '.join(_METRICS)}.")
    quantity, factors = _METRICS[metric]
    unit = str(row["unit"])
    if unit not in factors:
        raise ValueError(f"{unit!r} is no unit of {metric}. Its units are {', '.join(factors)}.")
    value = row["value"]
    if isinstance(value, str) or not 0 < value < math.inf:
        raise ValueError(f"value must be a number above 0; got {value!r}.")
    size = f"{row.get('size', '')} {row.get('size_unit', '')}".strip()
    if not size:
        raise ValueError("It has no size.")
    return {
        "cipher": cipher_names.join(cipher_names.parse(str(row["algorithm"]))),
        "bytes": parse_size(size),
        "operation": check_operation(row.get("operation") or _DEFAULTS["operation"]),
        "metric": quantity.name,
        "platform": row.get("platform", ""),
        "value": value * factors[unit],
        "rounding": (as_printed(value).high - value) * factors[unit],
    }
