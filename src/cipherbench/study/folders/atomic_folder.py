"""Replacing a folder of results whole or not at all, while the files that the user added to it stay.

The new folder is built beside the old one, is given the user's files, and then takes its place. Until that
last step the old folder is only read, so a full disk, Ctrl-C or a kill costs nothing.
"""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from cipherbench.measure.files.atomic_write import write_whole

WRITTEN = ".written"
"""This file lists the files in its folder that cipherbench wrote. Any other file there is the user's."""
_WORK_PREFIX = ".replacing-"
# These two are from Linux's headers.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


@contextmanager
def replacing(folder: Path, always_ours: Collection[str] = ()) -> Iterator[Path]:
    """Give an empty folder of the same name to fill, which takes the place of `folder` if all goes well.

    `always_ours` names the files that count as cipherbench's even in a folder that has no list of them.
    """
    name = folder.name
    folder = Path(os.path.realpath(folder))  # A link to the folder stays a link.
    with _locked(folder.parent):
        work = Path(tempfile.mkdtemp(prefix=_WORK_PREFIX, dir=folder.parent))
        try:
            draft = work / "new" / name
            draft.mkdir(parents=True)
            yield draft
            names = [path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()]
            write_whole(draft / WRITTEN, list_of(names))
            if not folder.exists():
                draft.rename(folder)
                return
            ours = {*always_ours, *written_in(folder)}
            _copy_the_users_files(folder, draft, ours)
            if written_in(folder):
                _rename_clashing_files(folder, draft, set(names) - ours)
            if not _exchange(draft, folder):
                (work / "old").mkdir()
                folder.rename(work / "old" / folder.name)
                draft.rename(folder)
        finally:
            _remove_work_folder(work)


def make_ready(folder: Path) -> None:
    """Restore the folder if a writer was killed, and raise now if it could not be replaced later."""
    folder = Path(os.path.realpath(folder))
    with _locked(folder.parent):
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"The results belong in the folder {folder}, but that is a file.")
        for each in (folder.parent, folder):
            if each.exists() and not os.access(each, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(each))


def list_of(names: Collection[str]) -> bytes:
    """The content of `.written`, for a folder in which cipherbench wrote these files."""
    return "".join(f"{name}\n" for name in sorted(names)).encode()


def written_in(folder: Path) -> list[str]:
    """The files that cipherbench wrote in a folder. An earlier release kept no list, so it gives none."""
    path = folder / WRITTEN
    return path.read_text("utf-8").splitlines() if path.exists() else []


@contextmanager
def _locked(parent: Path) -> Iterator[None]:
    """Keep other writers out of a folder, and clean up after those that were killed."""
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / ".lock"):
        for work in list(parent.glob(f"{_WORK_PREFIX}*")):  # We hold the lock, so their writers are dead.
            _remove_work_folder(work)
        yield


def _remove_work_folder(work: Path) -> None:
    """Delete a writer's work folder. If it was cut off between its two renames, first undo the first."""
    if any(work.glob("new/*")):
        for earlier in work.glob("old/*"):
            earlier.rename(work.parent / earlier.name)
    shutil.rmtree(work, ignore_errors=True)


def _copy_the_users_files(earlier: Path, draft: Path, ours: Collection[str]) -> None:
    """Give the draft every file of the earlier folder that is not one of `ours`."""

    def left_behind(directory: str, names: list[str]) -> list[str]:
        return [name for name in names if not is_kept(Path(directory, name))]

    def is_kept(path: Path) -> bool:
        name = path.relative_to(earlier).as_posix()
        if path.is_dir() and not path.is_symlink():
            return True
        return name not in ours and not (draft / name).exists()

    shutil.copytree(
        earlier, draft, symlinks=True, ignore=left_behind, copy_function=_link_or_copy, dirs_exist_ok=True
    )
    for directory in {(draft / name).parent for name in ours} - {draft}:
        with suppress(OSError):  # This removes only a folder that is now empty.
            directory.rmdir()


def _rename_clashing_files(earlier: Path, draft: Path, new_names: Collection[str]) -> None:
    """Keep the user's `tables/speed.csv` as `speed (yours).csv` when the study first writes its own."""
    for name in (each for each in new_names if (earlier / each).is_file()):
        kept = draft / name
        while kept.exists():
            kept = kept.with_stem(f"{kept.stem} (yours)")
        shutil.copy2(earlier / name, kept)


def _link_or_copy(source: str, target: str) -> None:
    """A hard link takes no room, and an editor that has the file open goes on writing to it."""
    try:
        os.link(source, target)
    except OSError:  # FAT and some network drives have no hard links.
        shutil.copy2(source, target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, and say whether that worked. Only Linux's local disks can do it."""
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "renameat2"):
        return False
    return libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0
