"""`bench --mix`: a file with the length of a message on each line, as a packet capture's export has it."""

from pathlib import Path

from cipherbench.measure.mixes import Mix, mix


def read(path: Path) -> Mix:
    """Read the lengths. A first line without a digit is taken as the column's name."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not text in UTF-8. Save it again as that.") from None
    lengths = []
    for number, line in enumerate(lines, start=1):
        cell = line.strip().strip('"')
        is_header = number == 1 and not any(map(str.isdigit, cell))
        if cell.isdecimal():
            lengths.append(int(cell))
        elif cell and not is_header:
            raise ValueError(
                f"In {path}, line {number} must be one length in bytes, such as 1500; got {cell[:40]!r}."
            )
    if not lengths:
        raise ValueError(f"{path} holds no length.")
    return mix(lengths, name=path.name)
