"""Writing a table as CSV that is safe to open in a spreadsheet.

A spreadsheet runs a cell as a formula if it starts with `=`, `+`, `-` or `@`, and a table may hold any text,
such as the name of a file. So such text is escaped with an apostrophe: `=1+1` is written as `'=1+1`.
"""

import io
import re
from typing import Any

import pandas as pd

_NEEDS_ESCAPE = re.compile(r"'*[=+\-@\t\r]")
"""Text that already looks escaped is escaped again, so that removing one apostrophe always restores it."""


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The table as CSV in UTF-8, without its index."""
    escaped = table.rename(columns=_escape)
    for position, dtype in enumerate(escaped.dtypes):  # By position, since two columns may have one name.
        if not pd.api.types.is_numeric_dtype(dtype):
            escaped.isetitem(position, escaped.iloc[:, position].map(_escape))
    return escaped.to_csv(index=False, lineterminator="\n").encode()


def from_csv_bytes(content: bytes) -> pd.DataFrame:
    """The inverse of `csv_bytes`. For a file that a person may have edited, use `reader.read_table`."""
    # By default, pandas would also take text such as "NA" or "None" for an empty cell.
    table = pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])
    return table.rename(columns=unescape).map(unescape)


def _escape(cell: Any) -> Any:
    if isinstance(cell, str) and _NEEDS_ESCAPE.match(cell):
        return f"'{cell}"
    return cell


def unescape(cell: Any) -> Any:
    """The cell as it was before `csv_bytes` escaped it."""
    if isinstance(cell, str) and cell.startswith("'") and _NEEDS_ESCAPE.match(cell):
        return cell[1:]
    return cell
