"""Writing files atomically: after an error or a kill, a file has either its old content or its new content.

The content first goes into a draft, a hidden file in the same folder, which is then renamed over the target.
"""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cipherbench.measure.files.special_files import is_stream, open_path

DRAFT_SUFFIX = ".tmp"


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file's content atomically. Its permissions stay, and so does a link that leads to it."""
    with _errors_naming(path):
        if is_stream(path):
            with open_path(path, "wb") as stream:
                stream.write(content)
        else:
            target = Path(os.path.realpath(path))
            with _draft(target, content) as draft:
                draft.replace(target)


def write_together(files: Mapping[Path, bytes]) -> None:
    """Write all of these files and the folders that they need or, after an error, none of them.

    Every draft is complete before the first is renamed, and they are renamed in the given order. So even
    after a kill, the last file exists only if all the others do.
    """
    with ExitStack() as undo, ExitStack() as open_drafts:
        drafts = {}
        for path, content in files.items():
            with _errors_naming(path):
                target = Path(os.path.realpath(path))
                missing_folders = [folder for folder in target.parents if not folder.exists()]
                for folder in reversed(missing_folders):
                    folder.mkdir()
                    undo.callback(folder.rmdir)
                drafts[target] = open_drafts.enter_context(_draft(target, content))
        for target, draft in drafts.items():
            old_content = target.read_bytes() if target.exists() else None
            undo.callback(_restore, target, old_content)
            draft.replace(target)
        undo.pop_all()


def _restore(path: Path, old_content: bytes | None) -> None:
    if old_content is None:
        path.unlink(missing_ok=True)
    elif path.read_bytes() != old_content:
        write_whole(path, old_content)


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Make an `OSError` name the user's path. It would otherwise name the draft, or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def _draft(target: Path, content: bytes) -> Iterator[Path]:
    """Write a draft beside the target, and delete it afterwards unless it has been renamed."""
    draft = target.with_name(f".{uuid.uuid4().hex}{DRAFT_SUFFIX}")
    try:
        with draft.open("xb") as file:
            # The permissions come before the content, because the target may be private.
            with suppress(FileNotFoundError):
                _copy_permissions(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(target: Path, draft: Path) -> None:
    status = target.stat()
    if not os.access(target, os.W_OK):  # A rename would replace even a read-only file.
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    with suppress(PermissionError):  # Some file systems have no modes, and only root can change an owner.
        shutil.copymode(target, draft)
        if hasattr(os, "chown"):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
