"""Finding the files that a `data` argument names, and choosing which of them to time."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cipherbench.measure.progress import printable

if TYPE_CHECKING:
    import pandas as pd

MOST_TIMED = 16
"""How many files of one folder are timed. Speed depends on size and not on content, so a few will do."""
TIMED = "timed"
NOT_SAMPLED = "not in the sample"
LEFT_BY_A_TOOL = "left by a tool"
_NAMES_THAT_TOOLS_LEAVE = frozenset(
    {
        *(".ipynb_checkpoints", ".virtual_documents"),
        *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
        *(".git", ".hg", ".svn", ".dvc", ".idea", ".vscode"),
        *(".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"),
    }
)
"""Files and folders that are not the user's data. Any other hidden file may be, so it is timed."""


class FoundFile(NamedTuple):
    path: str
    size: int
    status: str
    """`TIMED`, `NOT_SAMPLED`, or the reason why the file cannot be timed."""
    folder: str | None
    """The folder that the user named, or None if the user named this file itself."""

    @property
    def is_usable(self) -> bool:
        return self.status in (TIMED, NOT_SAMPLED)


def list_files(data: Any) -> "pd.DataFrame":
    """Return a row for each file that `benchmark(data=data)` finds, with its `path`, `bytes` and `status`.

    The status is `timed`, `not in the sample`, or the reason why the file cannot be timed.
    """
    import pandas as pd  # Imported late, so that worker processes do not load it.

    files = find(item for item in items_of(data) if is_path(item))
    rows = [(printable(file.path), file.size, file.status) for file in files]
    return pd.DataFrame(rows, columns=["path", "bytes", "status"])


def items_of(data: Any) -> list[Any]:
    """Return the paths and buffers in `data`, which is one of them, or a list, tuple, set or iterator."""
    if isinstance(data, set | frozenset):
        data = sorted(data, key=str)
    items = list(data) if isinstance(data, list | tuple | Iterator) else [data]
    if not items or any(isinstance(item, str) and not item for item in items):
        raise ValueError(f"data must hold at least one path or buffer, and no empty path; got {data!r}.")
    return items


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def is_left_by_a_tool(name: str) -> bool:
    """Whether a folder's entry of this name is skipped. One that the user names is timed all the same."""
    return name in _NAMES_THAT_TOOLS_LEAVE


def find(paths: Iterable[Any]) -> list[FoundFile]:
    """Return each file at or below these paths, once. A path that does not exist raises an error."""
    found: dict[str, FoundFile] = {}
    for path in dict.fromkeys(str(Path(each).expanduser()) for each in paths):
        for file in _files_at(path):
            key = os.path.abspath(file.path)  # noqa: PTH100 (pathlib would triple the time for a large folder)
            # If a file is found twice, being named beats being in a folder, and being timed beats not.
            if key not in found or file.folder is None or found[key].status == NOT_SAMPLED:
                found[key] = file
    return list(found.values())


def _files_at(path: str) -> list[FoundFile]:
    os.lstat(path)  # A missing path is probably a typing error, so it raises and is not just left out.
    if not Path(path).is_dir():
        return [_examine(path, folder=None)]
    return _choose_sample(sorted(_walk(path))) or [FoundFile(path, 0, "folder without files", path)]


def _walk(top: str) -> Iterator[FoundFile]:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if is_left_by_a_tool(entry.name):
                        yield FoundFile(entry.path, 0, LEFT_BY_A_TOOL, top)
                    elif entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    else:
                        yield _examine(entry.path, folder=top)
        except OSError as error:
            yield FoundFile(folder, 0, f"unreadable folder ({error.strerror})", top)


def _examine(path: str, folder: str | None) -> FoundFile:
    """Find out whether a file can be timed, without reading it."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        is_broken_link = os.path.lexists(path) and not isinstance(error, PermissionError)
        return FoundFile(path, 0, "broken link" if is_broken_link else _unreadable(error), folder)
    if stat.S_ISDIR(status.st_mode):  # Following it could lead in a circle, or all over the disk.
        return FoundFile(path, 0, "link to a folder", folder)
    if not stat.S_ISREG(status.st_mode):  # Opening a pipe could wait for ever.
        return FoundFile(path, 0, "not a regular file", folder)
    try:
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        return FoundFile(path, status.st_size, _unreadable(error), folder)
    return FoundFile(path, status.st_size, TIMED if status.st_size else "empty", folder)


def _unreadable(error: OSError) -> str:
    return f"unreadable ({error.strerror})"


def _choose_sample(files: list[FoundFile]) -> list[FoundFile]:
    """Keep `MOST_TIMED` files, evenly spaced in order of size, and mark the others as not sampled."""
    by_size = sorted((file for file in files if file.is_usable), key=lambda file: file.size)
    if len(by_size) <= MOST_TIMED:
        return files
    chosen = {by_size[step * (len(by_size) - 1) // (MOST_TIMED - 1)] for step in range(MOST_TIMED)}
    return [
        file._replace(status=NOT_SAMPLED) if file.is_usable and file not in chosen else file for file in files
    ]
