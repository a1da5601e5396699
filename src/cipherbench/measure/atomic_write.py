"""Replacing a file, or several, whole or not at all."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

STANDARD_INPUT, STANDARD_OUTPUT = Path("/dev/stdin"), Path("/dev/stdout")
_STANDARD = [STANDARD_INPUT, STANDARD_OUTPUT, Path("/dev/stderr")]
DRAFT_SUFFIX = ".tmp"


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
    with _errors_naming(path):
        if is_stream(path):
            with opened(path, "wb") as stream:
                stream.write(content)
        else:
            target = Path(os.path.realpath(path))
            with _draft(target, content) as draft:
                draft.replace(target)


def write_together(files: Mapping[Path, bytes]) -> None:
    """Write all of these files, with the folders that they need, or after an error none.

    Each is on the disk in full before the first takes its place. They do so in their order, so the last one
    shows that all are there, even after a kill.
    """
    with ExitStack() as undoing, ExitStack() as drafts:
        ready = {}
        for path, content in files.items():
            with _errors_naming(path):
                target = Path(os.path.realpath(path))
                for folder in reversed([each for each in target.parents if not each.exists()]):
                    folder.mkdir()
                    undoing.callback(folder.rmdir)
                ready[target] = drafts.enter_context(_draft(target, content))
        for target, draft in ready.items():
            undoing.callback(_put_back, target, target.read_bytes() if target.exists() else None)
            draft.replace(target)
        undoing.pop_all()


def _put_back(path: Path, earlier: bytes | None) -> None:
    if earlier is None:
        path.unlink(missing_ok=True)
    elif path.read_bytes() != earlier:
        write_whole(path, earlier)


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """The system's own error would name the draft, or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def _draft(target: Path, content: bytes) -> Iterator[Path]:
    """A hidden file beside the target, which is deleted afterwards unless it has been renamed."""
    draft = target.with_name(f".{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                _take_permissions(target, draft)  # While it is empty, since the earlier file may be private.
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield draft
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
