"""Numbers as spreadsheets write them in different countries: `1,234.5`, `1.234,5` or `1 234,5`.

A file does not say whether its decimal mark is the point or the comma, so we infer that from its numbers.
Where they allow both readings we refuse the file, since a wrong guess is an error of a factor of 1,000.
"""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

_OTHER_MARK = {".": ",", ",": "."}
_DIGIT_GROUPERS = r"\s'’"  # noqa: RUF001
"""Spaces and apostrophes separate thousands whatever the decimal mark is."""
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_NUMBER_THEN_TEXT = re.compile(
    rf"\s*(?P<number>[+-]?[.,]?\d(?:[\d.,{_DIGIT_GROUPERS}]*\d)?{_EXPONENT})(?P<text>.*)", re.DOTALL
)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,024, which is either a little over one or a little over a thousand."""
_PLAIN = {mark: re.compile(rf"[0-9]+(?:[{mark}][0-9]+)?(?:e[+-][0-9]{{2}})?") for mark in _OTHER_MARK}
"""A number as a program writes it, under each mark. Nearly every cell of a long table is one."""


def infer_mark(columns: Iterable[pd.Series], separator: str, path: Path) -> str:
    """The decimal mark, `.` or `,`, of the numbers in these columns, whose index is their line in `path`."""
    examples: dict[str, str] = {}
    ambiguous = []
    known = None
    for cells in columns:
        for line, cell in zip(cells.index.tolist(), cells.tolist(), strict=True):
            if known and _OTHER_MARK[known] not in cell and cell.count(known) < 2:
                continue  # It cannot show the other mark.
            match = _NUMBER_THEN_TEXT.match(cell)
            if not match:
                continue
            number = match["number"]
            if not _AMBIGUOUS.fullmatch(number):
                if mark := _mark_of(number):
                    examples.setdefault(mark, f"line {line} has {cell}")
                    known = mark
            elif separator != "," or "," in number:
                # Between commas, 1.024 is not ambiguous: that is how every program writes a fraction.
                ambiguous.append((line, cells.name, number))

    if len(examples) > 1:
        both = " and ".join(examples.values())
        raise ValueError(f"{path} mixes decimal points and decimal commas: {both}. Use one throughout.")
    if examples:
        [mark] = examples
        return mark
    if ambiguous:
        line, column, number = ambiguous[0]
        raise ValueError(
            f"In {path}, line {line} has {number} {column}, which may have decimals or thousands. "
            f"Write {re.sub('[.,]', '', number)} for thousands, or save the numbers with more decimals."
        )
    return "."


def _mark_of(number: str) -> str | None:
    """The decimal mark that this number shows, if any: `,` for both `1.234,5` and `1.234.567`."""
    marks = re.findall("[.,]", number)
    if not marks:
        return None
    last = marks[-1]
    # The last mark is the decimal one, unless it is repeated, as only the mark between thousands can be.
    return _OTHER_MARK[last] if marks.count(last) > 1 else last


def parse_number(cell: str, mark: str) -> float:
    """The cell's value under this decimal mark. It is NaN unless the cell is exactly one finite number."""
    if _PLAIN[mark].fullmatch(cell) and math.isfinite(number := float(cell.replace(mark, "."))):
        return number
    thousands_mark = f"[{_DIGIT_GROUPERS}{_OTHER_MARK[mark]}]"
    grouped_digits = rf"[1-9]\d{{0,2}}(?:{thousands_mark}\d{{3}})+"
    has_a_digit = r"(?=\D?\d)"
    fraction = rf"(?:[{mark}]\d*)?"
    if not re.fullmatch(rf"[+-]?{has_a_digit}(?:{grouped_digits}|\d*){fraction}{_EXPONENT}", cell.strip()):
        return math.nan
    number = float(re.sub(thousands_mark, "", cell).replace(mark, "."))
    return number if math.isfinite(number) else math.nan


def with_plain_number(cell: str, mark: str) -> str:
    """The cell with its leading number as Python writes it: under `,`, `1.000,5 KB` becomes `1000.5 KB`."""
    match = _NUMBER_THEN_TEXT.match(cell)
    if not match:
        return cell
    number = parse_number(match["number"], mark)
    if math.isnan(number):
        return cell
    return repr(number).removesuffix(".0") + match["text"]
