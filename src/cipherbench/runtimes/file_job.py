"""The AES job from one file to another, in each runtime and on Python's back ends.

The files, Python's loop and the check of the output are those of the `file` timer. This module adds the other
runtimes, a choice of folder, and a cold cache.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cipherbench.measure.case import CHUNK, Case
from cipherbench.measure.engine.contestant import Contestant, Findings, Row, Workspace
from cipherbench.measure.inputs import Input, random_bytes
from cipherbench.measure.streaming.scratch_files import (
    FilePair,
    cache_state,
    file_system,
    require_room_for_files,
    scratch_files,
)
from cipherbench.measure.streaming.streamer import Split, Streamer, chunks_of
from cipherbench.measure.timing import Reading
from cipherbench.measure.trial import Trial
from cipherbench.measure.verify.file_checks import check_output
from cipherbench.runtimes import aes_job
from cipherbench.runtimes.aes_job import CIPHER
from cipherbench.runtimes.program import OPENSSL_CLI, RUNTIMES, Program, ready
from cipherbench.sizes import GiB

COPY = "copy"
"""In the place of a back end, this stands for Python's loop with no cipher in it."""
NO_CIPHER = "none"
"""The column `cipher` of a copy."""
WHOLE_PROCESS = ", whole process"
"""Ends the name of a timer that runs from the start of a program's process to its end."""
_SLOWEST_CHUNKS_PER_SECOND = 5000
"""A program that is slower than this is taken to hang."""
_QUALIFYING_SIZE = 2 * CHUNK + 21
"""A small file that still has several chunks and a partial block."""


@dataclass(frozen=True)
class FileRun(Contestant):
    """One pass over a file of seeded random bytes, which is first evicted from the system's cache."""

    backend: str
    """A runtime, one of Python's back ends, or `COPY`."""
    size: int
    folder: Path | None = None
    """The default is the user's cache folder, since the temporary folder is a RAM disk on many systems."""
    timer: str = "file"
    """The name that its samples get in the column `timer`."""
    chunk: int = CHUNK
    """The bytes that a runtime reads at a time."""
    write_behind: bool = True
    """Whether Python's loop starts each chunk for the disk at once. The runtimes' loops do not."""

    looped = False

    @property
    def source(self) -> Input:  # type: ignore[override]
        return random_bytes(self.size)

    @property
    def first_call_counts(self) -> bool:  # type: ignore[override]
        return self.size >= GiB

    def labels(self) -> list[Row]:
        """A language's program has its own clock, and a second one runs around its whole process."""
        if self.backend == OPENSSL_CLI:
            timers = [self.timer + WHOLE_PROCESS]
        elif self.backend in RUNTIMES:
            timers = [self.timer, self.timer + WHOLE_PROCESS]
        else:
            timers = [self.timer]
        return aes_job.labels(NO_CIPHER if self.backend == COPY else CIPHER, self.backend, timers, self.size)

    def on_one_thread(self) -> bool:
        return aes_job.runs_on_one_thread(self.backend)

    def require_room(self, size: int) -> None:
        folder = self._folder()
        if not folder.is_dir():
            raise FileNotFoundError(f"The storage folder {folder} does not exist.")
        require_room_for_files(size, folder)

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        folder = self._folder()
        program, version = workspace.once(_qualified, self.backend, folder)
        files = workspace.shared(_filled_files, self.source, folder)
        return Trial(
            loop=lambda loops: self._one_pass(program, files),
            check=lambda reading: self.check(files, findings),
            facts={"version": version, "file_system": file_system(folder), "cache": cache_state(folder)},
        )

    def columns(self, reading: Reading) -> list[Row]:
        return reading.returned

    def check(self, files: FilePair, findings: Findings) -> None:
        """Check the output of a pass: the first in full, and later ones by their checksum."""
        if self.backend == COPY:
            problem = "The copy is wrong"
        else:
            reference = aes_job.reference_for(self.backend)
            problem = f"{self.backend} disagrees with {reference} on a file of {self.size:,} bytes"
        with aes_job.wrong_runtime_drops_out(self.backend):
            check_output(files, findings, self.source, self._case(), subject=self.backend, problem=problem)

    def _folder(self) -> Path:
        return self.folder or platformdirs.user_cache_path("cipherbench", ensure_exists=True)

    def _case(self) -> Case | None:
        return None if self.backend == COPY else aes_job.python_case(self.backend)

    def _one_pass(self, program: Program | None, files: FilePair) -> Reading:
        """Time one pass. The reading returns the columns of each of the contestant's rows."""
        files.evict_input()
        if program:
            return self._run_program(program, files)
        reading = Streamer(self._case(), self.write_behind).time(files)
        row = {"seconds": reading.seconds, "cpu_seconds": reading.cpu_seconds} | reading.returned._asdict()
        return reading._replace(returned=[row])

    def _run_program(self, program: Program, files: FilePair) -> Reading:
        """The files are the program's standard input and output."""
        key = aes_job.python_case(self.backend).keys[0].hex()
        if program.name == OPENSSL_CLI:
            arguments = ["enc", f"-{CIPHER}", "-K", key, "-bufsize", str(self.chunk)]
        else:
            arguments = ["file", key, str(self.chunk)]
        chunks = self.size / self.chunk
        allowance = self.size / aes_job.SLOWEST_BYTES_PER_SECOND + chunks / _SLOWEST_CHUNKS_PER_SECOND
        files.rewind()
        process = program.run(arguments, files.source, files.target, allowance)

        # `openssl` cannot flush its output, so the flush is timed here, alike for all programs.
        began = time.perf_counter()
        os.fsync(files.target.fileno())
        flush = time.perf_counter() - began

        whole_seconds = process.seconds + flush
        rows: list[Row] = [{"seconds": whole_seconds, "cpu_seconds": process.cpu_seconds}]
        if program.name != OPENSSL_CLI:
            total, reading, ciphering, writing = aes_job.reported_seconds(program.name, process.returned, 4)
            split = Split(reading, ciphering, writing + flush)
            rows.insert(0, {"seconds": total + flush} | split._asdict())
        return Reading(whole_seconds, process.cpu_seconds, rows)


def _filled_files(workspace: Workspace, source: Input, folder: Path) -> FilePair:
    files = workspace.enter_context(scratch_files(folder))
    files.fill(chunks_of(source.reader(), source.size))
    return files


def _qualified(backend: str, folder: Path) -> tuple[Program | None, str]:
    """Run and check a small file, so that a fault shows at once and all code is loaded.

    Return the runtime's program, or None for Python, and the version of the runtime or the back end.
    """
    program = None
    version = ""
    if backend in RUNTIMES:
        program = ready(backend)
        version = program.version
    elif backend != COPY:
        version = aes_job.qualify_backend(backend)
    small = FileRun(backend, _QUALIFYING_SIZE)
    with scratch_files(folder) as files:
        files.fill(chunks_of(small.source.reader(), small.size))
        small._one_pass(program, files)
        small.check(files, Findings())
    return program, version
