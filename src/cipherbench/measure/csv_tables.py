"""Tables as CSV: written so that a spreadsheet runs none of their text, and read back from one."""

import csv
import functools
import gzip
import io
import math
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from cipherbench.crypto.spellings import one_slip_apart
from cipherbench.measure.atomic_write import opened, write_whole
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.samples import (
    CASE_COLUMNS,
    DISTURBANCE_COLUMNS,
    SAMPLE_COLUMNS,
    with_columns,
)
from cipherbench.sizes import KiB

_SEPARATORS = ",;\t"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""Text that gets an apostrophe before it. Some has one already, so that taking one off is always right."""
_COUNTS = ["threads", "bytes", "messages", "repeat", "loops", "process", "baseline_bytes", "peak_bytes"]
_TIMES = ["seconds", "cpu_seconds", "weight", *DISTURBANCE_COLUMNS]
_NAMES = ["cipher", "backend", "operation", "machine"]
_TEXT = [
    *_NAMES,
    "timer",
    "data",
    "run",
    "experiment",
    "profile",
    "reason",
    "variables",
    "version",
    "checked_by",
]
_OF_A_PAPER = ["source", "algorithm", "platform", "size", "size_unit", "metric", "value", "unit"]
_FLAGS = ["partial", "rekeys"]
_KNOWN = [*_TEXT, *_COUNTS, *_TIMES, *_FLAGS, *_OF_A_PAPER]
_OF_SAMPLES = [*_TEXT, *_COUNTS, *_TIMES, *_FLAGS]
_REQUIRED = [*CASE_COLUMNS, "seconds"]
_ABOVE_ZERO = ("threads", "bytes", "messages", "seconds")
_HEAD = 64 * KiB
_STANDARD_TIMERS = ("cipher", "call", "setup", "kernel", "file")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LEADING_NUMBER = re.compile(r"\s*([+-]?[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][+-]?\d+)?)(.*)", re.DOTALL)  # noqa: RUF001
_EMPTY = ["", "nan", "na", "n/a", "#n/a", "null"]
_TRUE = "true 1 1.0 1,0 wahr vrai verdadero vero verdadeiro waar sant sand tosi prawda pravda igaz истина"
_FALSE = "false 0 0.0 0,0 falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
"""A spreadsheet saves these in its own language."""


def csv_bytes(table: pd.DataFrame) -> bytes:
    inert = table.rename(columns=_inert)
    for position, kind in enumerate(inert.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            inert.isetitem(position, inert.iloc[:, position].map(_inert))
    return inert.to_csv(index=False, lineterminator="\n").encode()


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _as_it_was(value: Any) -> Any:
    return value[1:] if isinstance(value, str) and value.startswith("'") and _FORMULA.match(value) else value


def read_own(content: bytes) -> pd.DataFrame:
    """The table from which `csv_bytes` made this."""
    table = pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])
    return table.rename(columns=_as_it_was).map(_as_it_was)


def write_samples(samples: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """As CSV, compressed if the name ends in `.gz`. An earlier file is replaced whole or not at all."""
    path, content = Path(path).expanduser(), csv_bytes(samples)
    write_whole(path, gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content)


def read_samples(path: str | os.PathLike[str], also: Sequence[str] = ()) -> pd.DataFrame:
    """A table of samples, even if it went through a spreadsheet. `also` names more columns it must have."""
    path = Path(path).expanduser()
    samples = read_table(path, list(dict.fromkeys([*_REQUIRED, *also])), optional=_OF_SAMPLES)
    if samples.empty:
        raise ValueError(f"{path} has a header and no samples.")
    for column in CASE_COLUMNS:
        if (empty := samples[column].isna()).any():
            raise ValueError(f"In {path}, line {empty.idxmax()} has no {column}.")
    for column in _ABOVE_ZERO:
        if (wrong := ~(samples[column] > 0)).any():
            raise ValueError(_not_a_number(path, column, wrong.idxmax(), samples.loc[wrong.idxmax(), column]))
    coarse = samples["seconds"].map(lambda seconds: float(f"{seconds:.1e}") == seconds)
    if (share := coarse.mean()) > 0.1 and len(samples) > 2:
        say(f"In {path}, {share:.0%} of the times have only one or two digits. Did a spreadsheet round them?")
    columns = list(dict.fromkeys([*SAMPLE_COLUMNS, *samples]))
    return samples.reindex(columns=columns).astype({"threads": int, "bytes": int}).reset_index(drop=True)


def read_table(
    path: Path,
    required: Sequence[str],
    decimals: Sequence[str] = _TIMES,
    amounts: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> pd.DataFrame:
    """The rows below the header, indexed by their lines in the file.

    The columns in `decimals` hold numbers that may be fractions. So do those in `amounts`, but there a unit
    may follow the number, or a word stand in its place. Those in `optional` may be absent, but not misspelt.
    """
    try:
        separator, cells = _cells(_content(path).decode("utf-8-sig"), path, required)
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"{path} is not a CSV file in UTF-8 ({error}). Save it as CSV UTF-8.") from None
    _refuse_misspelt_columns(list(cells), optional, path)
    mark = _decimal_mark(cells, separator, path, [*decimals, *amounts])
    for name in set(amounts) & set(cells):
        cells[name] = cells[name].map(functools.partial(_without_thousands, mark=mark))
    columns = {
        name: _column(cells[name], "." if name in amounts else mark, path, name in decimals) for name in cells
    }
    table = pd.DataFrame(columns, index=cells.index)
    return with_columns(table, ()) if "messages" in required else table


def holds_samples(path: Path) -> bool:
    """By its header alone, since the file may be huge."""
    try:
        _header(_content(path, _HEAD).decode("utf-8-sig", "replace").splitlines(), path, _REQUIRED)
    except (ValueError, csv.Error):
        return False
    return True


def _content(path: Path, most: int = -1) -> bytes:
    """Whatever its name, a file is unpacked if it is compressed."""
    with opened(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            if b"\0" in stream.peek(_HEAD):  # Now, since a device may never end.
                raise UnicodeError("it holds NUL bytes")
            return stream.read(most)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{path} is damaged, and cannot be unpacked ({error}).") from None


def _cells(text: str, path: Path, required: Sequence[str]) -> tuple[str, pd.DataFrame]:
    lines = io.StringIO(text, newline="").readlines()
    start, separator, header = _header(lines, path, required)
    reader, rows = csv.reader(lines[start + 1 :], delimiter=separator, strict=True), {}
    for row in reader:
        line = start + 1 + reader.line_num
        if not any(map(str.strip, row)) or list(map(_column_name, row[:2])) == header[:2]:
            continue  # A blank row, or the header of a second table that was pasted below.
        if any(map(str.strip, row[len(header) :])):
            raise ValueError(f"In {path}, line {line} has {len(row)} cells, and the header {len(header)}.")
        if len(row) < len(header) and line == len(lines) and not text.endswith(("\n", "\r")):
            raise ValueError(f"{path} is cut short, in the middle of line {line}.")
        rows[line] = (row + [""] * len(header))[: len(header)]
    cells = pd.DataFrame(list(rows.values()), list(rows), header, dtype=object)
    if twice := [name for name in _KNOWN if header.count(name) > 1]:
        raise ValueError(f"{path} has more than one column named {' and '.join(twice)}.")
    return separator, cells.loc[:, ~cells.columns.duplicated() & (cells.columns != "")]


def _header(lines: list[str], path: Path, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names the columns, and the separator under which it does."""
    required, nearest = [name for name in required if name != "messages"], list[str]()
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            names = list(map(_column_name, next(csv.reader([line], delimiter=separator))))
            if set(required) <= set(names):
                return number, separator, names
            nearest = max(nearest, names, key=lambda each: len(set(each) & set(required)))
    if not nearest:
        raise ValueError(
            f"{path} is not a table of samples: no line names the columns {', '.join(required)}."
        )
    lacking = [name for name in required if name not in nearest]
    raise ValueError(f"{path} lacks the columns {', '.join(lacking)}; it has {', '.join(nearest)}.")


def _column_name(cell: str) -> str:
    plain = re.sub(r"[\s-]+", "_", cell.strip().lower())
    return plain if plain in _KNOWN else cell.strip()


def _refuse_misspelt_columns(names: Sequence[str], optional: Sequence[str], path: Path) -> None:
    """Such a column would be passed over, and its default taken in place of what it says."""
    for name in (each for each in names if each not in _KNOWN):
        letters = re.sub(r"[\W_]", "", name.lower())
        for meant in (each for each in optional if each not in names):
            if one_slip_apart(letters, meant.replace("_", "")):
                raise ValueError(
                    f"{path} has a column {name!r}, and none named {meant!r}. "
                    "Correct its name or, if it holds something else, give it a name less alike."
                )


def _decimal_mark(cells: pd.DataFrame, separator: str, path: Path, columns: Sequence[str]) -> str:
    """Whichever these columns use. Only a value such as 1,024 can be read in two ways."""
    shown_by, doubtful = dict[str, str](), []
    for name in (each for each in columns if each in cells):
        for line, cell in cells[name].drop_duplicates().items():
            number = found[1] if (found := _LEADING_NUMBER.match(cell)) else ""
            if _EITHER_WAY.fullmatch(number):
                # Between commas, 1.024 is how every program writes a fraction.
                if separator != "," or "," in number:
                    doubtful.append((line, name, number))
            elif mark := _mark_shown_by(number):
                shown_by.setdefault(mark, f"line {line} has {cell}")
    if len(shown_by) > 1:
        examples = " and ".join(shown_by.values())
        raise ValueError(f"{path} mixes decimal points and decimal commas: {examples}. Use one throughout.")
    if doubtful and not shown_by:
        line, name, number = doubtful[0]
        raise ValueError(
            f"In {path}, line {line} has {number} {name}, which may have decimals or thousands. "
            f"Write {re.sub('[.,]', '', number)} for thousands, or save the numbers with more decimals."
        )
    return next(iter(shown_by), ".")


def _mark_shown_by(number: str) -> str | None:
    """Its last mark is the decimal one, unless that is repeated, as only the one between thousands is."""
    marks = re.findall("[.,]", number)
    if marks and marks.count(marks[-1]) > 1:
        return "." if marks[-1] == "," else ","
    return marks[-1] if marks else None


def _without_thousands(cell: str, mark: str) -> str:
    """With its number as Python writes it: where the decimal mark is a comma, `1.000,5 KB` is `1000.5 KB`."""
    found = _LEADING_NUMBER.match(cell)
    if not found or math.isnan(number := _number(found[1], mark)):
        return cell
    return f"{number!r}".removesuffix(".0") + found[2]


def _column(cells: pd.Series, mark: str, path: Path, decimal: bool) -> pd.Series:
    name = str(cells.name)
    if name in _TEXT:
        return cells.map({cell: _text(cell, name) for cell in cells.unique()}).infer_objects()
    words = cells.str.strip().str.lower()
    empty = words.isin(_EMPTY)
    if name in _FLAGS:
        truths = words.map(_TRUTHS)
        if (unknown := truths.isna() & ~empty).any():
            line = unknown.idxmax()
            raise ValueError(f"In {path}, {name} must be True or False; line {line} has {cells[line]}.")
        return truths.infer_objects()
    numbers = cells.map({cell: _number(cell, mark) for cell in cells.unique()}).astype(float)
    wrong = numbers.isna() & ~empty
    if name in _COUNTS:
        wrong |= (numbers % 1 != 0) & ~empty
    if not wrong.any():
        whole = not decimal and (numbers % 1 == 0).all()
        return numbers.astype(int) if whole else numbers
    if name in _COUNTS or decimal:
        raise ValueError(_not_a_number(path, name, wrong.idxmax(), cells[wrong.idxmax()]))
    truths = words.map({"true": True, "false": False})
    return (truths if (truths.notna() | empty).all() else cells.map(_text)).infer_objects()


def _text(cell: str, column: str = "") -> Any:
    if column != "data":  # A file's name may start or end with a space.
        cell = cell.strip()
    cell = _as_it_was(cell)
    if column in _NAMES or (column == "timer" and cell.lower() in _STANDARD_TIMERS):
        cell = cell.lower()
    return cell or math.nan


def _number(cell: str, mark: str) -> float:
    between_thousands = rf"[\s'’{',' if mark == '.' else '.'}]"  # noqa: RUF001
    whole = rf"[1-9]\d{{0,2}}(?:{between_thousands}\d{{3}})+|\d*"
    if not re.fullmatch(rf"[+-]?(?=\D?\d)(?:{whole})(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?", cell.strip()):
        return math.nan
    number = float(re.sub(between_thousands, "", cell).replace(mark, "."))
    return number if math.isfinite(number) else math.nan


def _not_a_number(path: Path, column: str, line: int, value: Any) -> str:
    kind = "a whole number" if column in _COUNTS else "a number"
    least = " above 0" * (column in _ABOVE_ZERO)
    return (
        f"In {path}, {column} must be {kind}{least}; line {line} has {'none' if pd.isna(value) else value}."
    )
