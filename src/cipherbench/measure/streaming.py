"""Streaming one file into another: read, encrypt, write and flush, in chunks."""

import io
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import psutil

from cipherbench.crypto.backends.protocol import Step
from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.crypto.messages.chunked import Chunked, open_stream
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.case import CHUNK, Case
from cipherbench.measure.memory import require_disk, require_memory
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.sizes import KiB, MiB, format_size

_MOST_CHUNKS = 32
"""Each thread gets a chunk at a time, up to this many, which bounds the memory."""
_IN_FLIGHT = 16 * MiB
"""How far back each piece of advice reaches, so that it also frees pages that have since reached the disk."""
_RAM_DISKS = ("tmpfs", "ramfs")
_CAN_ADVISE = hasattr(os, "posix_fadvise")


class Split(NamedTuple):
    """Where the time went. Writing includes the flush."""

    read_seconds: float
    cipher_seconds: float
    write_seconds: float


@dataclass
class FilePair:
    """One input and one output."""

    source: io.FileIO
    target: io.FileIO
    holds: object = None
    """A note of what the input is, for those who share the files."""

    def fill(self, chunks: Iterable[Buffer]) -> None:
        """Replace the input. It is flushed now, so that no sample pays for writing it."""
        self.holds = None
        _empty(self.target)
        _empty(self.source)
        for chunk in chunks:
            write(self.source, byte_view(chunk, "data"))
        os.fsync(self.source.fileno())

    def rewind(self) -> None:
        """Before each sample: an empty output, and the input at its start."""
        _empty(self.target)
        self.source.seek(0)

    def evict_input(self) -> None:
        """Have the next sample read from the disk, where the system takes such advice."""
        _release(self.source, 0, 0)

    def read_output(self, start: int, count: int) -> bytes:
        self.target.seek(start)
        return self.target.read(count)

    @property
    def sizes(self) -> tuple[int, int]:
        return os.fstat(self.source.fileno()).st_size, os.fstat(self.target.fileno()).st_size


def temporary_folder() -> Path:
    """The folder that `TMPDIR` names, or else the system's, whether or not it can be used.

    `tempfile` passes over a folder that is missing or full, and another disk would then be timed.
    """
    named = next(filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))), None)
    return Path(named or ("/tmp" if os.name == "posix" else tempfile.gettempdir()))


@contextmanager
def scratch_files(folder: Path | None = None) -> Iterator[FilePair]:
    """In `folder`, or else the temporary folder. They have no names, so they end when the process does."""
    # Unbuffered, so that another program that is handed a file starts where this one left it.
    options: dict[str, Any] = {"buffering": 0, "prefix": "cipherbench-", "dir": folder or temporary_folder()}
    with tempfile.TemporaryFile(**options) as source, tempfile.TemporaryFile(**options) as target:
        yield FilePair(cast(io.FileIO, source), cast(io.FileIO, target))


class Streamer:
    """The loop that is timed, for a case or, without one, for a plain copy.

    With `write_behind`, each chunk starts for the disk as soon as it is written. The disk then works while
    the next is encrypted, little is left to flush, and the output does not fill the system's cache.
    """

    def __init__(self, case: Case | None, write_behind: bool = True) -> None:
        self._case, self._write_behind = case, write_behind
        self._chunk_size = CHUNK * min(case.threads if case else 1, _MOST_CHUNKS)

    def time(self, files: FilePair, loops: int = 1) -> Reading:
        """The mean of so many passes, each into an empty output. It `returned` the last one's `Split`."""
        size = min(self._chunk_size, files.sizes[0])
        buffers = memoryview(bytearray(size)), memoryview(bytearray(size))
        passes = []
        for _ in range(loops):
            files.rewind()
            passes.append(wall_clock(lambda: self._stream(files, *buffers), 1))
        seconds, cpu_seconds, splits = zip(*passes, strict=True)
        return Reading(sum(seconds) / loops, sum(cpu_seconds) / loops, splits[-1])

    def _stream(self, files: FilePair, chunk: memoryview, result: memoryview) -> Split:
        clock, size = time.perf_counter, files.sizes[0]
        message = start_message(self._case, size, self._case.operation) if self._case else None
        body = message.body if message else size
        reading = ciphering = writing = 0.0
        for start in range(0, body, self._chunk_size):
            count = min(self._chunk_size, body - start)
            began = clock()
            _read_into(files.source, chunk[:count])
            read = clock()
            if message:
                message.update(chunk[:count], result[:count])
            ciphered = clock()
            write(files.target, (result if message else chunk)[:count])
            if self._write_behind:
                _release(files.target, max(0, start - _IN_FLIGHT), start + count)
            reading += read - began
            ciphering += ciphered - read
            writing += clock() - ciphered
        tail = message.finish(bytearray(files.source.read())) if message else b""
        began = clock()
        write(files.target, memoryview(tail))
        os.fsync(files.target.fileno())
        return Split(reading, ciphering, writing + clock() - began)


def start_message(case: Case, size: int, operation: str) -> Chunked:
    decrypt, ivs = operation == "decrypt", [iv or b"" for iv in case.ivs]
    streams = [
        open_stream(Step.of(spec, key, decrypt), iv, case.backend, case.threads)
        for spec, key, iv in zip(case.specs, case.keys, ivs, strict=True)
    ]
    return Chunked(layout_of(case.cipher, case.padding is not None), streams, ivs, size, decrypt)


def require_room(size: int, folder: Path | None = None) -> None:
    """For an input of this size and its output, in `folder` or else the temporary folder."""
    cure = "" if folder else " Set TMPDIR to a folder on the disk that is to be timed."
    folder = folder or temporary_folder()
    needed, purpose = 2 * size + MiB, f"Encrypting a file of {format_size(size)}"
    try:  # Only a write shows a read-only disk, or a quota that is used up.
        with scratch_files(folder) as pair:
            pair.fill([bytes(4 * KiB)])
    except OSError as error:
        raise OSError(f"{purpose} needs to write in {folder}: {error.strerror}.{cure}") from error
    require_disk(needed, folder, purpose)
    if file_system(folder) in _RAM_DISKS:
        require_memory(needed, f"{purpose} on the RAM disk {folder}")


def file_system(folder: Path) -> str:
    """Its kind, such as ext4 or NTFS."""
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(m.mountpoint)]
    # Of two mounts at one place, the later hides the earlier.
    return max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype if mounts else "unknown"


def cache_state(folder: Path) -> str:
    """Where an input in this folder is after `evict_input`."""
    if file_system(folder) in _RAM_DISKS:
        return "in memory"
    return "evicted" if _CAN_ADVISE else "as the system left it"


def write(file: io.FileIO, data: memoryview) -> None:
    while data:
        data = data[file.write(data) :]


def _read_into(file: io.FileIO, buffer: memoryview) -> None:
    while buffer:
        if not (count := file.readinto(buffer)):
            raise OSError("The input file ended early.")
        buffer = buffer[count:]


def _empty(file: io.FileIO) -> None:
    file.seek(0)
    file.truncate()
    os.fsync(file.fileno())


def _release(file: io.FileIO, start: int, stop: int) -> None:
    """Start writing these pages if they are dirty, and drop those that are not. 0 to 0 is the whole file."""
    if _CAN_ADVISE:
        os.posix_fadvise(file.fileno(), start, stop - start, os.POSIX_FADV_DONTNEED)
