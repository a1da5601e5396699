"""Finding a reader's files, choosing those to time, and accounting for all the others."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cipherbench.measure.progress import printable
from cipherbench.sizes import MiB, format_size

if TYPE_CHECKING:
    import pandas as pd

MOST_TIMED = 16
"""Files of one folder. These ciphers take the same time on any bytes, so more would only repeat sizes."""
LONGEST_TIMED = 64 * MiB
"""Of a file that was found in a folder. Speed has levelled off by then, and one video could take days."""
TIMED, NOT_SAMPLED = "timed", "not in the sample"
_MOST_NAMED = 10


class Found(NamedTuple):
    path: str
    size: int
    status: str
    """`TIMED`, `NOT_SAMPLED`, or why it cannot be timed."""
    folder: str | None
    """The one that was given, unless the file itself was."""


def list_files(data: Any) -> "pd.DataFrame":
    """A row for each file that `benchmark(data=data)` meets: its `path`, `bytes` and `status`.

    The status is `timed`, `not in the sample`, or why the file cannot be timed.
    """
    rows = [(printable(each.path), each.size, each.status) for each in find(filter(is_path, items_of(data)))]
    import pandas as pd  # Not at import, which every measuring process would pay for.

    return pd.DataFrame(rows, columns=["path", "bytes", "status"])


def items_of(data: Any) -> list[Any]:
    """One path or buffer, or several: a list, say, or what `Path.glob` yields."""
    if isinstance(data, set | frozenset):
        data = sorted(data, key=str)
    items = list(data) if isinstance(data, list | tuple | Iterator) else [data]
    if not items or any(isinstance(item, str) and not item for item in items):
        raise ValueError(f"data must hold at least one path or buffer, and no empty path; got {data!r}.")
    return items


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def find(paths: Iterable[Any]) -> list[Found]:
    """Each file once. A path that does not exist is taken for a slip of the hand, and raises an error."""
    found: dict[str, Found] = {}
    for path in dict.fromkeys(str(Path(each).expanduser()) for each in paths):
        os.lstat(path)
        files = _sampled(sorted(_walk(path))) if Path(path).is_dir() else [_examine(path, None)]
        for each in files or [Found(path, 0, "folder without files", path)]:
            place = os.path.abspath(each.path)  # noqa: PTH100 (pathlib would triple the time for a large folder)
            if place not in found or each.folder is None or found[place].status == NOT_SAMPLED:
                found[place] = each
    return list(found.values())


def weights(files: Sequence[Found], timed_sizes: Sequence[int]) -> list[float]:
    """How many times each timed input counts in the time of all usable files. Empty if each counts once.

    A file is shared between the two inputs whose sizes lie around its own, as if time ran straight between
    them. That is exact for a cost of so much a call and so much a byte. A longer one counts by its bytes.
    """
    sizes = np.array([each.size for each in files if each.status in (TIMED, NOT_SAMPLED)])
    if sizes.tolist() == list(timed_sizes):
        return []
    steps, step_of, sharing = np.unique(timed_sizes, return_inverse=True, return_counts=True)
    beyond = np.maximum(sizes / steps[-1], 1)
    shares = [(np.interp(sizes, steps, steps == step) * beyond).sum() for step in steps]
    return (shares / sharing)[step_of].tolist()


def labels(files: Sequence[Found]) -> list[str]:
    """A file's name, or its path from the folder that was given. Its whole path, if that is not enough."""
    short = [
        Path(Path(each.folder).resolve().name, Path(each.path).relative_to(each.folder)).as_posix()
        if each.folder
        else Path(each.path).name
        for each in files
    ]
    uses = Counter(short)
    return [
        printable(name if uses[name] == 1 else each.path) for name, each in zip(short, files, strict=True)
    ]


def account(files: Sequence[Found]) -> list[str]:
    """Sentences for whatever is not timed."""
    left_out, usable = defaultdict[str, list[str]](list), defaultdict[str, list[Found]](list)
    for each in files:
        if each.status not in (TIMED, NOT_SAMPLED):
            left_out[each.status].append(each.path)
        elif each.folder:
            usable[each.folder].append(each)
    sentences = [f"Left out, {reason}: {_some(paths)}." for reason, paths in left_out.items()]
    for folder, its in usable.items():
        if (timed := sum(each.status == TIMED for each in its)) < len(its):
            sentences.append(
                f"Timing {timed} of the {len(its):,} files in {printable(folder)} "
                f"({format_size(sum(each.size for each in its))} in all), evenly spaced from the smallest to "
                "the largest, and weighted in a ranking. cipherbench.list_files(data) names them all. "
                "Give a file by name to time it."
            )
    return sentences


def _some(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_NAMED
    rest = f" and {more:,} more, which cipherbench.list_files(data) names" if more > 0 else ""
    return ", ".join(map(printable, paths[:_MOST_NAMED])) + rest


def _walk(top: str) -> Iterator[Found]:
    waiting = [top]
    while waiting:
        try:
            with os.scandir(folder := waiting.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                    else:
                        yield _examine(entry.path, top)
        except OSError as error:
            yield Found(folder, 0, f"unreadable folder ({error.strerror})", top)


def _examine(path: str, folder: str | None) -> Found:
    size = 0
    try:
        status = os.stat(path)  # noqa: PTH116
        if stat.S_ISDIR(status.st_mode):  # Following it could lead in a circle, or all over the disk.
            return Found(path, 0, "link to a folder", folder)
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
            return Found(path, 0, "not a regular file", folder)
        size = status.st_size
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        broken = os.path.lexists(path) and not size and not isinstance(error, PermissionError)
        return Found(path, size, "broken link" if broken else f"unreadable ({error.strerror})", folder)
    return Found(path, size, TIMED if size else "empty", folder)


def _sampled(files: list[Found]) -> list[Found]:
    by_size = sorted((each for each in files if each.status == TIMED), key=lambda each: each.size)
    if len(by_size) <= MOST_TIMED:
        return files
    chosen = {by_size[step * (len(by_size) - 1) // (MOST_TIMED - 1)] for step in range(MOST_TIMED)}
    return [
        each if each.status != TIMED or each in chosen else each._replace(status=NOT_SAMPLED)
        for each in files
    ]
