"""The words on a figure of cases. The title says what all cases have in common, and a label says the rest.

If every case ran on `openssl` but with different thread counts, the title names the back end, and each label
reads like `rc4, 2 threads (unsafe)`.
"""

import re
import textwrap
from typing import Any

import pandas as pd
from matplotlib import font_manager, rcParams

from cipherbench.measure.statistics.column_names import USUAL_VALUES
from cipherbench.measure.statistics.safety import with_warning
from cipherbench.sizes import format_size

_DETAILS = ["backend", "threads", "operation", "timer", "data", "bytes", *USUAL_VALUES, "machine"]
_LONGEST_NAME = 44
_TITLE_LETTERS = 60


def labels(cases: pd.DataFrame) -> list[str]:
    """For each row: its cipher, the details in which the rows differ, and a warning unless it is safe."""
    columns = ["cipher", *(name for name in _DETAILS if name in cases and _varies(cases[name]))]
    found = []
    for case in cases.to_dict("records"):
        # A label cannot wrap as a title does, so a list of inputs is cut like one long name.
        text = ", ".join(displayable(_phrase(column, case[column])) for column in columns)
        found.append(with_warning(text, case["cipher"], case["backend"]))
    return found


def title(heading: str, cases: pd.DataFrame) -> str:
    """The heading, and below it the details that all rows have in common."""
    common = {name: cases[name].iloc[0] for name in _DETAILS if name in cases and not _varies(cases[name])}
    for name, usual in USUAL_VALUES.items():  # One message under one key goes without saying.
        if common.get(name) == usual:
            del common[name]
    details = ", ".join(_phrase(column, value) for column, value in common.items())
    return "\n".join([heading, *textwrap.wrap(details, _TITLE_LETTERS, break_on_hyphens=False)])


def _varies(column: pd.Series) -> bool:
    return column.nunique(dropna=False) > 1


def _phrase(column: str, value: Any) -> str:
    match column:
        case "bytes":
            return format_size(value)
        case "messages":
            return f"{value:,} to a call"
        case "aad_bytes":
            return f"{format_size(value)} of associated data"
        case "keys":
            return "1 key" if value == 1 else f"{value:,} keys"
        case "threads":
            return f"{value} thread" if value == 1 else f"{value} threads"
        case "data":  # A ranking lists its inputs, and only a name that is long by itself is cut.
            return "".join(map(displayable, re.split("(, | and )", str(value))))
        case "timer":
            return f"{displayable(value)} timer"
    return displayable(value)


def displayable(value: Any) -> str:
    """A name may be that of any file. We replace what cannot be drawn, and cut the middle from a long one."""
    text = "".join(character if _can_be_drawn(character) else "?" for character in str(value))
    if len(text) <= _LONGEST_NAME:
        return text
    half = _LONGEST_NAME // 2
    return f"{text[:half]}…{text[-half:]}"


def _can_be_drawn(character: str) -> bool:
    """For a character that its fonts lack, Matplotlib would draw a box and give a warning."""
    if character.isascii() or not character.isprintable():
        return character.isprintable()
    families = (font_manager.FontProperties(family=[family]) for family in rcParams["font.family"])
    fonts = (font_manager.get_font(font_manager.findfont(family)) for family in families)
    return any(font.get_char_index(ord(character)) for font in fonts)
