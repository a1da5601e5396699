"""Reading a CSV file that a person or a spreadsheet may have saved.

A spreadsheet changes a file in many ways: the separator, the decimal mark, the words for true and false. A
person adds a title above the header, blank rows and capitals. All of that is accepted. Whatever could be read
in two ways is refused, with the number of its line.

`read_table` finds the header, splits the rows into cells of text, and converts each column by its `Kind`.
"""

import csv
import functools
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cipherbench.crypto.spellings import one_slip_apart
from cipherbench.measure.csv_tables import columns, decimal_marks
from cipherbench.measure.csv_tables.writer import unescape
from cipherbench.measure.files.special_files import open_path
from cipherbench.sizes import KiB

_SEPARATORS = ",;\t"
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 64 * KiB
"""So much of a file is enough to tell what kind of file it is."""
_WORDS_FOR_EMPTY = ["", "nan", "na", "n/a", "#n/a", "null"]
# A spreadsheet saves true and false in its own language.
_TRUE = "true 1 1.0 1,0 wahr vrai verdadero vero verdadeiro waar sant sand tosi prawda pravda igaz истина"
_FALSE = "false 0 0.0 0,0 falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь"
_FLAG_VALUES = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


class Kind(Enum):
    """What a column holds. In every kind, an empty cell becomes NaN."""

    TEXT = auto()
    """Text, even if it looks like a number. Spaces around it are removed."""
    NAME = auto()
    """The same, in lower case."""
    EXACT_TEXT = auto()
    """Text that keeps the spaces around it, such as the name of a file."""
    COUNT = auto()
    """Whole numbers."""
    DECIMAL = auto()
    """Numbers that may have a fraction."""
    AMOUNT = auto()
    """Numbers that may have a fraction and a unit, as in `1.5 KB`. A word may stand in place of one."""
    FLAG = auto()
    """True or false."""
    INFERRED = auto()
    """Numbers if all cells are numbers, true or false if all are that, and otherwise text."""


@dataclass(frozen=True)
class Layout:
    """The columns that a file is expected to have. It may have others too."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    """These may be absent. But a misspelling of one is refused, or its default would be used unnoticed."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """A column that is not listed here is `Kind.INFERRED`."""
    positive: Sequence[str] = ()
    """The columns of `Kind.COUNT` or `Kind.DECIMAL` whose numbers must be above 0."""
    description: str = "the expected table"
    """What an error message calls such a file."""

    @property
    def names(self) -> list[str]:
        """Every column that the layout mentions."""
        return list(dict.fromkeys([*self.required, *self.optional, *self.kinds]))

    def column_name(self, heading: str) -> str:
        """The name of the column under this heading. `CPU seconds` is `cpu_seconds`, if we expect that."""
        plain = re.sub(r"[\s-]+", "_", heading.strip().lower())
        is_expected = plain in self.kinds or plain in self.required or plain in self.optional
        return plain if is_expected else heading.strip()


class _Header(NamedTuple):
    line: int
    """The number of its line in the file, counted from 1."""
    separator: str
    names: list[str]


def read_table(path: Path, layout: Layout) -> pd.DataFrame:
    """The rows below the header. The index is each row's line in the file, for use in error messages."""
    try:
        header, lines, texts = _split_into_columns(_read_bytes(path), layout, path)
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"{path} is not a CSV file in UTF-8 ({error}). Save it as CSV UTF-8.") from None
    _refuse_misspelt_columns(list(texts), layout, path)

    with_fractions = [
        text.cells for name, text in texts.items() if layout.kinds.get(name) in (Kind.DECIMAL, Kind.AMOUNT)
    ]
    mark = decimal_marks.infer_mark(with_fractions, header.separator, path)
    values = {}
    for name in list(texts):
        cells, choices = texts.pop(name)  # The text of a column is let go as soon as it is converted.
        values[name] = _convert(cells, layout, mark, path).take(choices).set_axis(lines)
    return pd.DataFrame(values, index=lines, copy=False)


def has_header(path: Path, layout: Layout) -> bool:
    """Whether the file names the required columns. Only its start is read, since it may be huge."""
    try:
        start = _read_bytes(path, _HEAD_BYTES).decode("utf-8-sig", "replace")
        _find_header(start.splitlines(), layout, path)
    except (ValueError, csv.Error):
        return False
    return True


def _read_bytes(path: Path, limit: int = -1) -> bytes:
    """The file's content, up to `limit` bytes. A gzip file is unpacked, whatever its name."""
    with open_path(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        try:
            # We check before reading it all, since a device such as /dev/zero never ends.
            if b"\0" in stream.peek(_HEAD_BYTES):
                raise UnicodeError("it holds NUL bytes")
            return stream.read(limit)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{path} is damaged, and cannot be unpacked ({error}).") from None


def _find_header(lines: Iterable[str], layout: Layout, path: Path) -> _Header:
    """The first line that names all the required columns, under any of the separators."""
    required = set(layout.required)
    closest: list[str] = []
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator))
            names = [layout.column_name(heading) for heading in headings]
            if required <= set(names):
                return _Header(number, separator, names)
            if len(required & set(names)) > len(required & set(closest)):
                closest = names

    if not closest:
        columns = ", ".join(layout.required)
        raise ValueError(f"{path} is not {layout.description}: no line names the columns {columns}.")
    lacking = [name for name in layout.required if name not in closest]
    raise ValueError(f"{path} lacks the columns {', '.join(lacking)}; it has {', '.join(closest)}.")


def _split_into_columns(
    content: bytes, layout: Layout, path: Path
) -> tuple[_Header, pd.Index, dict[str, columns.Column]]:
    """The header, the line of each row below it, and the text of each column that has a name."""
    content.decode()  # An error from here has its position in the file, and not in a part of it.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    header = _find_header(text, layout, path)
    repeated = [name for name in layout.names if header.names.count(name) > 1]
    if repeated:
        raise ValueError(f"{path} has more than one column named {' and '.join(repeated)}.")

    rows = _rows(text, header, layout, path, ends_with_a_line=content.endswith((b"\n", b"\r")))
    lines, in_order = columns.from_rows(rows, header.names)
    return header, lines, {name: in_order[header.names.index(name)] for name in header.names if name}


def _rows(
    text: Iterable[str], header: _Header, layout: Layout, path: Path, *, ends_with_a_line: bool
) -> Iterator[tuple[int, list[str]]]:
    """The line of each row that holds something, and a cell for each column of the header."""
    width, column_name = len(header.names), functools.lru_cache(layout.column_name)
    parser = csv.reader(text, delimiter=header.separator, strict=True)
    last_short_line = None
    for row in parser:
        line = header.line + parser.line_num
        if not (row and row[0].strip()) and _is_blank(row):
            continue
        # The header comes again where a second table was pasted below the first.
        if column_name(row[0]) == header.names[0] and list(map(column_name, row[:2])) == header.names[:2]:
            continue
        if len(row) < width:
            last_short_line = line
        elif len(row) > width and not _is_blank(row[width:]):
            raise ValueError(f"In {path}, line {line} has {len(row)} cells, and the header {width}.")
        yield line, row if len(row) == width else (row + [""] * width)[:width]

    if last_short_line == header.line + parser.line_num and not ends_with_a_line:
        raise ValueError(f"{path} is cut short, in the middle of line {last_short_line}.")


def _is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def _refuse_misspelt_columns(names: list[str], layout: Layout, path: Path) -> None:
    unexpected = [name for name in names if name not in layout.names]
    absent = [name for name in layout.optional if name not in names]
    for name in unexpected:
        letters = re.sub(r"[\W_]", "", name.lower())
        for meant in absent:
            if one_slip_apart(letters, meant.replace("_", "")):
                raise ValueError(
                    f"{path} has a column {name!r}, and none named {meant!r}. "
                    "Correct its name or, if it holds something else, give it a name less alike."
                )


def _convert(cells: pd.Series, layout: Layout, mark: str, path: Path) -> pd.Series:
    """The values of one column's cells, from their text."""
    kind = layout.kinds.get(str(cells.name), Kind.INFERRED)
    match kind:
        case Kind.TEXT | Kind.NAME | Kind.EXACT_TEXT:
            return _texts(cells, kind)
        case Kind.FLAG:
            flags = _words(cells).map(_FLAG_VALUES)
            _refuse_any(flags.isna(), cells, "True or False", path)
            return flags.infer_objects()
        case Kind.COUNT | Kind.DECIMAL:
            positive = cells.name in layout.positive
            return _checked_numbers(cells, mark, path, whole=kind is Kind.COUNT, positive=positive)
        case Kind.AMOUNT:
            return _inferred(cells.map(lambda cell: decimal_marks.with_plain_number(cell, mark)), mark=".")
        case Kind.INFERRED:
            return _inferred(cells, mark)


def _checked_numbers(cells: pd.Series, mark: str, path: Path, *, whole: bool, positive: bool) -> pd.Series:
    numbers = _numbers(cells, mark)
    valid = numbers.notna()
    expected = "a number"
    if whole:
        valid &= numbers % 1 == 0
        expected = "a whole number"
    if positive:
        valid &= numbers > 0
        expected += " above 0"
    _refuse_any(~valid, cells, expected, path)
    return _as_integers_if_whole(numbers) if whole else numbers


def _inferred(cells: pd.Series, mark: str) -> pd.Series:
    empty = _is_empty(cells)
    numbers = _numbers(cells, mark)
    if (numbers.notna() | empty).all():
        return _as_integers_if_whole(numbers)
    flags = _words(cells).map({"true": True, "false": False})
    if (flags.notna() | empty).all():
        return flags.infer_objects()
    return _texts(cells, Kind.TEXT)


def _texts(cells: pd.Series, kind: Kind) -> pd.Series:
    def value(cell: str) -> str | float:
        text = unescape(cell if kind is Kind.EXACT_TEXT else cell.strip())
        if kind is Kind.NAME:
            text = text.lower()
        return text or math.nan

    return cells.map(value).infer_objects()


def _numbers(cells: pd.Series, mark: str) -> pd.Series:
    """The number in each cell, or NaN."""
    numbers = [decimal_marks.parse_number(cell, mark) for cell in cells.tolist()]
    return pd.Series(numbers, cells.index, float)


def _as_integers_if_whole(numbers: pd.Series) -> pd.Series:
    return numbers.astype(int) if (numbers % 1 == 0).all() else numbers


def _words(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.lower()


def _is_empty(cells: pd.Series) -> pd.Series:
    return _words(cells).isin(_WORDS_FOR_EMPTY)


def _refuse_any(unreadable: pd.Series, cells: pd.Series, expected: str, path: Path) -> None:
    """Raise an error for the first cell that is unreadable and not merely empty."""
    wrong = ~_is_empty(cells[unreadable])
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(f"In {path}, {cells.name} must be {expected}; line {line} has {cells[line]}.")
