"""Reading and writing sizes such as "16 KiB". KB, MB and GB are powers of 1,024, like KiB, MiB and GiB."""

import math
import operator
import re
import unicodedata
from typing import Any

KiB = 1 << 10
MiB = 1 << 20
GiB = 1 << 30

_PREFIXES = "KMGT"
_SHOWN_IN_BYTES_BELOW = 100_000
# A single comma is refused, since "1,500" is one and a half in much of the world. But no byte has a half.
_WITH_COMMAS = r"\d{1,3}(?:,\d{3}){2,}|[1-9]\d{0,2},\d{3}(?=\s*B)"
_NUMBER = _WITH_COMMAS + r"|(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:e\+?\d{1,2})?"
_UNIT = r"([KMGT])(?:i?(?:B|bytes?)?)|(kilo|kibi|mega|mebi|giga|gibi|tera|tebi)bytes?|B|bytes?"
_SIZE = re.compile(rf"\s*({_NUMBER})\s*(?:{_UNIT})?\s*", re.IGNORECASE)


def parse_size(size: Any, least: int = 1) -> int:
    """The number of bytes that a number or a string stands for. It must be `least` or more."""
    count = None
    if isinstance(size, str):
        count = _bytes_in(size)
    elif isinstance(size, float) and size.is_integer():
        count = int(size)
    elif hasattr(size, "__index__") and not isinstance(size, bool):
        count = operator.index(size)
    if count is None or count < least:
        raise ValueError(
            f"A size is a whole number of bytes, {least} or more, or a string such as '4096', '16 KiB' or "
            f"'1.5 GB'; got {size!r}."
        )
    return count


def _bytes_in(text: str) -> int | None:
    """The number of bytes that the text stands for, or None if it is not a size."""
    match = _SIZE.fullmatch(unicodedata.normalize("NFKC", text))
    if not match:
        return None
    number = float(match[1].replace(",", ""))
    prefix = match[2] or match[3]
    if prefix and math.isfinite(number):
        power = _PREFIXES.index(prefix[0].upper()) + 1
        return round(number * (1 << 10 * power))
    return int(number) if number.is_integer() else None


def format_size(count: float) -> str:
    """A number of bytes in the largest unit that fits, to four significant digits.

    The size of a packet is written as people know it: `1,500 B`, and not `1.465 KiB`.
    """
    if 1000 <= count < _SHOWN_IN_BYTES_BELOW and count % KiB:
        return f"{count:,.0f} B"
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:,.4g} TiB"
