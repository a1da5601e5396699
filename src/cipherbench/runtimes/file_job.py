"""The same AES job from one file to another, in each runtime and on Python's back ends."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cipherbench.measure import streaming
from cipherbench.measure.case import CHUNK
from cipherbench.measure.contestant import Bench, Contestant, Proof, Ready, Row
from cipherbench.measure.file_case import chunks_of
from cipherbench.measure.inputs import Input, random_bytes, random_part
from cipherbench.measure.streaming import FilePair, Split, Streamer, scratch_files
from cipherbench.measure.timing import Reading
from cipherbench.runtimes.entering import (
    CIPHER,
    blaming,
    labels,
    python_case,
    qualify_backend,
    reported_seconds,
)
from cipherbench.runtimes.file_checks import check_output
from cipherbench.runtimes.program import OPENSSL_CLI, RUNTIMES, Program, ready
from cipherbench.sizes import GiB, MiB

COPY = "copy"
"""In the place of a back end: Python's loop with no cipher in it."""
NO_CIPHER = "none"
WHOLE_PROCESS = ", whole process"
_SLOWEST_BYTES_PER_SECOND, _SLOWEST_CHUNKS_PER_SECOND = 2 * MiB, 5000
"""A program that is slower than this is taken to hang."""


@dataclass(frozen=True)
class FileRun(Contestant):
    """One pass over a file of seeded random bytes, which is first evicted from the system's cache."""

    backend: str
    """A runtime, one of Python's back ends, or `COPY`."""
    size: int
    folder: Path | None = None
    """Without one, the user's cache folder. The temporary folder is a RAM disk on many systems."""
    timer: str = "file"
    chunk: int = CHUNK
    """For a runtime: the bytes that it reads at a time."""
    write_behind: bool = True
    """For Python. Without it, the loop is the plain one that the runtimes have."""

    looped = False

    @property
    def source(self) -> Input:  # type: ignore[override]
        return random_bytes(self.size)

    @property
    def first_call_counts(self) -> bool:  # type: ignore[override]
        return self.size >= GiB

    def labels(self) -> list[Row]:
        """A program has a clock of its own, and one runs around its process. `openssl` has only that one."""
        whole = (self.timer + WHOLE_PROCESS,) if self.backend in RUNTIMES else ()
        timers = whole if self.backend == OPENSSL_CLI else (self.timer, *whole)
        return labels(NO_CIPHER if self.backend == COPY else CIPHER, self.backend, timers, self.size)

    def look(self, size: int) -> None:
        if not (folder := self._folder()).is_dir():
            raise FileNotFoundError(f"The storage folder {folder} does not exist.")
        streaming.require_room(size, folder)
        with scratch_files(folder):  # A folder that cannot be written to is named now.
            pass

    def prepare(self, bench: Bench, proof: Proof) -> Ready:
        folder = self._folder()
        program, version = bench.once(_qualified, self.backend, folder)
        pair = bench.shared(_filled_files, self.size, folder)
        storage = {"file_system": streaming.file_system(folder), "cache": streaming.cache_state(folder)}

        def time(loops: int) -> Reading:
            rows = self._run(program, pair)
            return Reading(rows[-1]["seconds"], rows[-1]["cpu_seconds"], rows)

        return Ready(time, lambda reading: self._check(pair, proof), {"version": version} | storage)

    def columns(self, reading: Reading) -> list[Row]:
        return reading.returned

    def _folder(self) -> Path:
        return self.folder or platformdirs.user_cache_path("cipherbench", ensure_exists=True)

    def _run(self, program: Program | None, pair: FilePair) -> list[Row]:
        pair.evict_input()
        if program:
            return self._run_program(program, pair)
        case = None if self.backend == COPY else python_case(self.backend)
        reading = Streamer(case, self.write_behind).time(pair)
        return [{"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds} | reading.returned._asdict()]

    def _run_program(self, program: Program, pair: FilePair) -> list[Row]:
        """The files are its standard input and output. `openssl` cannot flush, so that is done here."""
        key, chunk = python_case(self.backend).keys[0].hex(), str(self.chunk)
        arguments = ["file", key, chunk]
        if program.name == OPENSSL_CLI:
            arguments = ["enc", f"-{CIPHER}", "-K", key, "-bufsize", chunk]
        allowance = (
            self.size / _SLOWEST_BYTES_PER_SECOND + self.size / self.chunk / _SLOWEST_CHUNKS_PER_SECOND
        )
        pair.rewind()
        ran = program.run(arguments, pair.source, pair.target, allowance)
        began = time.perf_counter()
        os.fsync(pair.target.fileno())
        flush = time.perf_counter() - began

        whole = {"seconds": ran.seconds + flush, "cpu_seconds": ran.cpu_seconds}
        if program.name == OPENSSL_CLI:
            return [whole]
        seconds, reading, ciphering, writing = reported_seconds(program.name, ran.returned, 4)
        return [{"seconds": seconds + flush} | Split(reading, ciphering, writing + flush)._asdict(), whole]

    def _check(self, pair: FilePair, proof: Proof) -> None:
        with blaming(self.backend):
            check_output(
                pair, self.backend, None if self.backend == COPY else python_case(self.backend), proof
            )


def _filled_files(bench: Bench, size: int, folder: Path) -> FilePair:
    pair = bench.enter_context(scratch_files(folder))
    pair.fill(chunks_of(random_part, size))
    return pair


def _qualified(backend: str, folder: Path) -> tuple[Program | None, str]:
    """Its program and version, after a small file: a fault shows at once, and all code is loaded."""
    program, version = None, ""
    if backend in RUNTIMES:
        version = (program := ready(backend)).version
    elif backend != COPY:
        version = qualify_backend(backend)
    small = FileRun(backend, 2 * CHUNK + 21)
    with scratch_files(folder) as pair:
        pair.fill(chunks_of(random_part, small.size))
        small._run(program, pair)
        small._check(pair, {})
    return program, version
