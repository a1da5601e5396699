"""The same AES job from one file to another, in each runtime and on Python's back ends."""

import functools
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cipherbench.measure import files
from cipherbench.measure.file_checks import checksum, chunks_of, independent_ciphertext, require_content
from cipherbench.measure.files import CHUNK, FilePair, Split, Streamer, scratch_files
from cipherbench.measure.inputs import random_part
from cipherbench.measure.job import Row
from cipherbench.measure.journal import Journal
from cipherbench.measure.verification import referees, require_checksum
from cipherbench.progress import progress_bar, work
from cipherbench.runtimes.contest import (
    CIPHER,
    Entry,
    Readings,
    admit,
    python_case,
    qualify_backend,
    reported_seconds,
    take_turns,
)
from cipherbench.runtimes.program import OPENSSL_CLI, RUNTIMES, Program, ready
from cipherbench.sizes import MiB, format_size

COPY = "copy"
"""In the place of a back end: Python's loop with no cipher in it."""
NO_CIPHER = "none"
WHOLE_PROCESS = ", whole process"
_SLOWEST_BYTES_PER_SECOND, _SLOWEST_CHUNKS_PER_SECOND = 2 * MiB, 5000
"""A program that is slower than this is taken to hang."""
Checksums = dict[tuple["FileEntrant", int], int]
"""Of the outputs that have been compared byte by byte, for each entrant and size."""


@dataclass(frozen=True)
class FileEntrant:
    backend: str
    """A runtime, one of Python's back ends, or `COPY`."""
    timer: str = "file"
    chunk: int = CHUNK
    """For a runtime: the bytes that it reads at a time."""
    write_behind: bool = True
    """For Python. Without it, the loop is the plain one that the runtimes have."""
    only_at: tuple[int, ...] | None = None
    """The sizes at which it takes part, if not all."""

    @property
    def timers(self) -> tuple[str, ...]:
        """A program has a clock of its own, and one runs around its process. `openssl` has only that one."""
        whole = (self.timer + WHOLE_PROCESS,) if self.backend in RUNTIMES else ()
        return whole if self.backend == OPENSSL_CLI else (self.timer, *whole)


@dataclass(frozen=True)
class FileJob:
    """A `Job`: every entrant on a file of each size, in `folder` or else the user's cache folder."""

    entrants: Sequence[FileEntrant]
    sizes: Sequence[int]
    repeats: int
    folder: Path | None = None

    def check_resources(self) -> None:
        folder = self._folder()
        if not folder.is_dir():
            raise FileNotFoundError(f"The storage folder {folder} does not exist.")
        files.require_room(max(self.sizes), folder)
        with scratch_files(folder):  # A folder that cannot be written to is named now.
            pass

    def run(self, journal: Journal, progress: bool) -> None:
        folder, programs = self._folder(), dict[FileEntrant, Program]()
        checksums = Checksums()
        storage = {"file_system": files.file_system(folder), "cache": files.cache_state(folder)}

        def qualified(entrant: FileEntrant) -> str:
            if entrant.backend in RUNTIMES:
                programs[entrant] = ready(entrant.backend)
                version = programs[entrant].version
            else:
                version = "" if entrant.backend == COPY else qualify_backend(entrant.backend)
            pair.fill(chunks_of(random_part, 2 * entrant.chunk + 21))
            turn(entrant)
            return version

        def turn(entrant: FileEntrant) -> Readings:
            readings = verified_turn(entrant, programs.get(entrant), pair, checksums)
            return {timer: reading | storage for timer, reading in readings.items()}

        total = sum(work(entry.size) * self.repeats for entry in self._entries(self.sizes))
        with scratch_files(folder) as pair, progress_bar(total, progress) as bar:
            admit(self._entries(self.sizes), journal, qualified)
            for size in self.sizes:
                bar.set_description_str(f"Files of {format_size(size)}", refresh=False)
                turns = {entry: functools.partial(turn, entry.entrant) for entry in self._entries([size])}
                if not all(entry.failure(journal) or entry.is_finished(journal) for entry in turns):
                    pair.fill(chunks_of(random_part, size))
                take_turns(turns, journal, functools.partial(bar.update, work(size)))

    def samples(self, journal: Journal) -> list[Row]:
        return [row for entry in self._entries(self.sizes) for row in entry.samples(journal)]

    def unfinished(self, journal: Journal) -> list[Row]:
        return [row for entry in self._entries(self.sizes) for row in entry.unfinished(journal)]

    def _entries(self, sizes: Sequence[int]) -> list[Entry[FileEntrant]]:
        return [
            Entry(each, size, self.repeats, NO_CIPHER if each.backend == COPY else CIPHER, str(self.folder))
            for size in sizes
            for each in self.entrants
            if each.only_at is None or size in each.only_at
        ]

    def _folder(self) -> Path:
        # Not the temporary folder, which on many systems is a RAM disk.
        return self.folder or platformdirs.user_cache_path("cipherbench", ensure_exists=True)


def verified_turn(
    entrant: FileEntrant, program: Program | None, pair: FilePair, checksums: Checksums
) -> Readings:
    """Time one pass over seeded random bytes. The first output is compared in full, later ones by CRC."""
    case = python_case(entrant.backend)
    pair.evict_input()
    if program:
        readings = _run_program(entrant, program, case.keys[0], pair)
    else:
        reading = Streamer(None if entrant.backend == COPY else case, entrant.write_behind).time(pair)
        times = {"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds}
        readings = {entrant.timer: times | reading.returned._asdict()}

    size, written = pair.sizes
    if (entrant, size) in checksums:
        crc = checksum(pair.read_output, written)
        require_checksum(crc, checksums[entrant, size], entrant.backend, f"on a file of {size:,} bytes")
        return readings
    if entrant.backend == COPY:
        expected, problem = chunks_of(random_part, size), "The copy is wrong"
    else:
        expected = independent_ciphertext(case, random_part, size)
        problem = f"{entrant.backend} disagrees with {referees(case)[0]} on a file of {size:,} bytes"
    checksums[entrant, size] = require_content(pair.read_output, written, expected, problem)
    return readings


def _run_program(entrant: FileEntrant, program: Program, key: bytes, pair: FilePair) -> Readings:
    """The files are its standard input and output. `openssl` cannot flush, so that is done here for all."""
    size, chunk = pair.sizes[0], str(entrant.chunk)
    arguments = ["file", key.hex(), chunk]
    if program.name == OPENSSL_CLI:
        arguments = ["enc", f"-{CIPHER}", "-K", key.hex(), "-bufsize", chunk]
    allowance = size / _SLOWEST_BYTES_PER_SECOND + size / entrant.chunk / _SLOWEST_CHUNKS_PER_SECOND
    pair.rewind()
    ran = program.run(arguments, pair.source, pair.target, allowance)
    began = time.perf_counter()
    os.fsync(pair.target.fileno())
    flush = time.perf_counter() - began

    readings: Readings = {
        entrant.timer + WHOLE_PROCESS: {"seconds": ran.seconds + flush, "cpu_seconds": ran.cpu_seconds}
    }
    if program.name != OPENSSL_CLI:
        seconds, reading, ciphering, writing = reported_seconds(program.name, ran.returned, 4)
        split = Split(reading, ciphering, writing + flush)
        readings[entrant.timer] = {"seconds": seconds + flush} | split._asdict()
    return readings
