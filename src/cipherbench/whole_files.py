"""Replacing a file whole or not at all."""

import errno
import os
import re
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

STANDARD_INPUT, STANDARD_OUTPUT = Path("/dev/stdin"), Path("/dev/stdout")
_STANDARD = [STANDARD_INPUT, STANDARD_OUTPUT, Path("/dev/stderr")]


def descriptor(path: Path) -> int | None:
    """The open file that a name such as `/dev/stdout` stands for. Opening it anew would lose its position."""
    if found := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path.as_posix()):
        return int(found[1])
    return _STANDARD.index(path) if path in _STANDARD else None


def opened(path: Path, mode: str) -> Any:
    number = descriptor(path)
    return path.open(mode) if number is None else os.fdopen(number, mode, closefd=False)


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open file, which a rename would do away with."""
    return descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


def write_whole(path: Path, content: bytes) -> None:
    """A full disk or a second writer leaves the earlier file, or one of the new ones, and never a mixture."""
    try:
        if is_stream(path):
            with opened(path, "wb") as stream:
                stream.write(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                _take_permissions(target, draft)  # While it is empty, since the earlier file may be private.
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _take_permissions(earlier: Path, draft: Path) -> None:
    status = earlier.stat()
    if not os.access(earlier, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    with suppress(PermissionError):  # Some file systems have no modes, and only root can give a file away.
        shutil.copymode(earlier, draft)
        if hasattr(os, "chown"):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
