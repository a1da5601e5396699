"""Paths that are not ordinary files: pipes, devices, and names of open files such as `/dev/stdout`."""

import os
import re
from pathlib import Path
from typing import Any

STANDARD_INPUT = Path("/dev/stdin")
STANDARD_OUTPUT = Path("/dev/stdout")
_DESCRIPTORS = {STANDARD_INPUT: 0, STANDARD_OUTPUT: 1, Path("/dev/stderr"): 2}


def descriptor(path: Path) -> int | None:
    """Return the file descriptor that a name such as `/dev/stdout` or `/dev/fd/3` stands for, if any."""
    if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path.as_posix()):
        return int(match[1])
    return _DESCRIPTORS.get(path)


def open_path(path: Path, mode: str) -> Any:
    """Open a path. A file that is already open is used as it is, since reopening would lose its position."""
    number = descriptor(path)
    return path.open(mode) if number is None else os.fdopen(number, mode, closefd=False)


def is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, a device or an open file, which must never be replaced."""
    if descriptor(path) is not None:
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def is_standard_output(path: Path) -> bool:
    """Return whether the path is standard output, or the file to which the shell has redirected that."""
    if path == STANDARD_OUTPUT:
        return True
    try:
        return path != Path(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False
