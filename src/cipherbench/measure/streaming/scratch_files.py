"""The pair of temporary files between which a file is encrypted, and the disk that they are on."""

import io
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import psutil

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.measure.system.capacity import require_disk, require_memory
from cipherbench.sizes import KiB, MiB, format_size

_RAM_DISKS = ("tmpfs", "ramfs")
_CAN_ADVISE = hasattr(os, "posix_fadvise")


class FilePair:
    """An open input file, `source`, and an open output file, `target`."""

    def __init__(self, source: io.FileIO, target: io.FileIO) -> None:
        self.source = source
        self.target = target
        self.holds: object = None
        """Contestants that share the files note here what the input is."""
        self._reading = threading.Lock()

    def fill(self, chunks: Iterable[Buffer]) -> None:
        """Replace the input. It is flushed now, so that no sample pays for writing it."""
        self.holds = None
        _empty(self.target)
        _empty(self.source)
        for chunk in chunks:
            write_all(self.source, byte_view(chunk, "data"))
        os.fsync(self.source.fileno())

    def rewind(self) -> None:
        """Empty the output, and go back to the start of the input."""
        _empty(self.target)
        self.source.seek(0)

    def evict_input(self) -> None:
        """Drop the input from the system's cache, where that is possible, so that it is read from disk."""
        release_from_cache(self.source)

    def read_output(self, start: int, count: int) -> bytes:
        """Read a part of the output. Several threads may do so at once."""
        with self._reading:
            self.target.seek(start)
            return self.target.read(count)

    @property
    def input_size(self) -> int:
        return os.fstat(self.source.fileno()).st_size

    @property
    def output_size(self) -> int:
        return os.fstat(self.target.fileno()).st_size


@contextmanager
def scratch_files(folder: Path | None = None) -> Iterator[FilePair]:
    """Open two files in `folder`, or else in the temporary folder.

    They have no names, so even a process that is killed leaves nothing behind.
    """
    # They are unbuffered, so that another program that is handed a file starts where this one left it.
    options: dict[str, Any] = {"buffering": 0, "prefix": "cipherbench-", "dir": folder or temporary_folder()}
    with tempfile.TemporaryFile(**options) as source, tempfile.TemporaryFile(**options) as target:
        yield FilePair(cast(io.FileIO, source), cast(io.FileIO, target))


def temporary_folder() -> Path:
    """Return the folder that `TMPDIR` names, or else the system's, whether or not it can be used.

    `tempfile` would pass over a folder that is missing or full, and another disk would then be timed.
    """
    for variable in ("TMPDIR", "TEMP", "TMP"):
        if os.environ.get(variable):
            return Path(os.environ[variable])
    return Path("/tmp" if os.name == "posix" else tempfile.gettempdir())


def require_room_for_files(size: int, folder: Path | None = None) -> None:
    """Check that an input of this size and its output fit in `folder`, or else in the temporary folder."""
    cure = "" if folder else " Set TMPDIR to a folder on the disk that is to be timed."
    folder = folder or temporary_folder()
    purpose = f"Encrypting a file of {format_size(size)}"
    try:  # Only a write shows that a disk is read-only, or that a quota is used up.
        with scratch_files(folder) as pair:
            pair.fill([bytes(4 * KiB)])
    except OSError as error:
        raise OSError(f"{purpose} needs to write in {folder}: {error.strerror}.{cure}") from error
    needed = 2 * size + MiB
    require_disk(needed, folder, purpose)
    if file_system(folder) in _RAM_DISKS:
        require_memory(needed, f"{purpose} on the RAM disk {folder}")


def file_system(folder: Path) -> str:
    """Return the kind of file system that a folder is on, such as ext4 or NTFS."""
    folder = folder.resolve()
    mounts = [each for each in psutil.disk_partitions(all=True) if folder.is_relative_to(each.mountpoint)]
    if not mounts:
        return "unknown"
    # The deepest mount counts. Of two at the same place, the later one hides the earlier.
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype


def cache_state(folder: Path) -> str:
    """Say where an input in this folder is after `FilePair.evict_input`."""
    if file_system(folder) in _RAM_DISKS:
        return "in memory"
    return "evicted" if _CAN_ADVISE else "as the system left it"


def write_all(file: io.FileIO, data: memoryview) -> None:
    while data:
        written = file.write(data)
        data = data[written:]


def read_exactly(file: io.FileIO, buffer: memoryview) -> None:
    while buffer:
        count = file.readinto(buffer)
        if not count:
            raise OSError("The input file ended early.")
        buffer = buffer[count:]


def release_from_cache(file: io.FileIO, start: int = 0, stop: int = 0) -> None:
    """Start writing these pages if they are dirty, and drop those that are not. The default is all pages."""
    if _CAN_ADVISE:
        os.posix_fadvise(file.fileno(), start, stop - start, os.POSIX_FADV_DONTNEED)


def _empty(file: io.FileIO) -> None:
    file.seek(0)
    file.truncate()
    os.fsync(file.fileno())
