"""Replacing a folder of results whole or not at all, while the files that a person added to it stay.

The new folder is built beside the old one, is given that person's files, and then takes its place. Until that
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

from cipherbench.measure.atomic_write import write_whole

WRITTEN = ".written"
"""Lists the files of a folder that cipherbench wrote. Any other file there is a person's own."""
_WORK_PREFIX = ".replacing-"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextmanager
def replacing(folder: Path, always_ours: Collection[str] = ()) -> Iterator[Path]:
    """Gives an empty folder of the same name to fill, which takes the place of `folder` if all goes well.

    `always_ours` names the files that count as written by us even in a folder that has no list of them.
    """
    name, folder = folder.name, Path(os.path.realpath(folder))
    with _alone_in(folder.parent):
        work = Path(tempfile.mkdtemp(prefix=_WORK_PREFIX, dir=folder.parent))
        try:
            draft = work / "new" / name
            draft.mkdir(parents=True)
            yield draft
            names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
            write_whole(draft / WRITTEN, "".join(f"{each}\n" for each in names).encode())
            if not folder.exists():
                draft.rename(folder)
                return
            ours = {*always_ours, *written_in(folder)}
            _carry_over(folder, draft, ours)
            if written_in(folder):
                _keep_namesakes(folder, draft, set(names) - ours)
            if not _exchange(draft, folder):
                (work / "old").mkdir()
                folder.rename(work / "old" / folder.name)
                draft.rename(folder)
        finally:
            _clear_away(work)


def make_ready(folder: Path) -> None:
    """Put back what a killed writer left aside, and fail now if the folder could not be replaced later."""
    folder = Path(os.path.realpath(folder))
    with _alone_in(folder.parent):
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"The results belong in the folder {folder}, but that is a file.")
        for each in (folder.parent, folder):
            if each.exists() and not os.access(each, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(each))


def written_in(folder: Path) -> list[str]:
    """Empty for a folder of an earlier release, whose tables and figures cannot be told from a person's."""
    path = folder / WRITTEN
    return path.read_text("utf-8").splitlines() if path.exists() else []


@contextmanager
def _alone_in(parent: Path) -> Iterator[None]:
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(parent / ".lock"):
        for work in list(parent.glob(f"{_WORK_PREFIX}*")):  # We hold the lock, so their writers are dead.
            _clear_away(work)
        yield


def _clear_away(work: Path) -> None:
    """Delete a writer's work folder. If it was cut off between its two renames, first undo the first."""
    if any(work.glob("new/*")):
        for earlier in work.glob("old/*"):
            earlier.rename(work.parent / earlier.name)
    shutil.rmtree(work, ignore_errors=True)


def _carry_over(earlier: Path, draft: Path, ours: Collection[str]) -> None:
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
        with suppress(OSError):  # It goes only if it held nothing but files of ours.
            directory.rmdir()


def _keep_namesakes(earlier: Path, draft: Path, new_names: Collection[str]) -> None:
    """A person's `tables/speed.csv` becomes `speed (yours).csv` when the study first writes its own."""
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
    """Swap two folders in one step. Python has no call for that, and only Linux's local disks can do it."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "renameat2"):
        return False
    return libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0
