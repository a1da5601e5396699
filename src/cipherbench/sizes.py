"""Byte counts as people type and read them. As in the papers, KB, MB and GB are powers of 1,024."""

import operator
import re
from typing import Any

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30
_PREFIXES = "KMGT"
_SIZE = re.compile(r"\s*(\d+(?:_\d+)*(?:\.\d+)?)\s*(?:([KMGT])(?:i?B)?|B|bytes?)?\s*", re.IGNORECASE)


def parse_size(size: Any) -> int:
    count = 0
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix = float(match[1]), match[2]
        if prefix:
            count = round(number * 1024 ** (_PREFIXES.index(prefix.upper()) + 1))
        elif number.is_integer():
            count = int(number)
    elif hasattr(size, "__index__") and not isinstance(size, bool):
        count = operator.index(size)
    if count < 1:
        raise ValueError(
            "A size is a whole number of bytes, 1 or more, or a string such as '4096', '16 KiB' or '1.5 GB'; "
            f"got {size!r}."
        )
    return count


def format_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:,.4g} TiB"
