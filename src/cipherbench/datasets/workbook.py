"""Converting a CSV table to an Excel workbook."""

import csv
import datetime
import io
import re
from collections.abc import Iterable

import xlsxwriter

_MOST_ROWS = 1 << 20
"""Excel's limit for one sheet."""
_NUMBER = re.compile(r"-?\d{1,13}(\.\d+)?")
"""Excel keeps only 15 digits of a number, so longer ones, such as credit card numbers, stay text."""
_CREATED = datetime.datetime(2000, 1, 1)
"""A workbook records when it was created. A fixed date keeps its bytes the same."""


def to_workbook(pieces: Iterable[bytes]) -> bytes:
    """The `.xlsx` file of a CSV table that comes in pieces of whole lines.

    The same rows give the same bytes, as long as the version of zlib is the same.
    """
    lines = (line for piece in pieces for line in piece.decode().splitlines())
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True}) as workbook:
        workbook.set_properties({"created": _CREATED, "subject": "Synthetic data"})
        sheet = workbook.add_worksheet()
        for row, cells in enumerate(csv.reader(lines)):
            if row == _MOST_ROWS:
                raise ValueError(f"A sheet holds {_MOST_ROWS:,} rows. Choose a smaller workbook.")
            for column, cell in enumerate(cells):
                if _NUMBER.fullmatch(cell):
                    sheet.write_number(row, column, float(cell))
                else:
                    sheet.write_string(row, column, cell)
    return content.getvalue()
