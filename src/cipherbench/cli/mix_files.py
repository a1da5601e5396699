"""`bench --mix`: a file with the length of a message on each line, as a packet capture's export has it."""

import itertools
import re
from pathlib import Path

from cipherbench.measure.mixes import Mix, mix

_AROUND_A_CELL = " \t\xa0\"',;"
"""A spreadsheet may add quotes, and separators for its empty columns."""
_LENGTH = re.compile(r"([0-9]{1,14})(?:\.0)?")
"""pandas writes `1500.0` for a column with gaps. But `1.000` could be a thousand, so it is refused."""


def read(path: Path) -> Mix:
    """Read the lengths. Comments may come first, and then the column's name, which starts with a letter."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not text in UTF-8. Save it again as that.") from None
    cells = [(number, line.strip().strip(_AROUND_A_CELL)) for number, line in enumerate(lines, start=1)]
    cells = [(number, cell) for number, cell in cells if cell]
    # Further down, a line that starts with # is a spreadsheet's error, such as #N/A.
    cells = list(itertools.dropwhile(lambda numbered: numbered[1].startswith("# "), cells))
    if cells and cells[0][1][0].isalpha():
        del cells[0]

    lengths = []
    for number, cell in cells:
        match = _LENGTH.fullmatch(cell)
        if not match:
            raise ValueError(
                f"In {path}, line {number} must be one length in bytes, such as 1500; got {cell[:40]!r}."
            )
        lengths.append(int(match[1]))
    if not any(lengths):
        raise ValueError(f"{path} holds no length of 1 byte or more.")
    return mix(lengths, name=path.name)
