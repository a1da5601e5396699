"""Finished work, kept on disk so that an interrupted run resumes where it stopped."""

import hashlib
import json
import threading
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cipherbench.errors import VerificationError
from cipherbench.measure.progress import say

LIFETIME_SECONDS = 24 * 3600
"""From a journal's last entry, so that a run which itself takes a day can still resume."""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Journal(dict[str, Any]):
    """A dictionary whose changes are appended, a JSON line each, to `path` if there is one. None deletes.

    A disk that fails ends the run, before more work is at stake, unless the journal is `optional`.
    """

    disk_failed = False

    def __init__(self, path: Path | None = None, optional: bool = False) -> None:
        super().__init__()
        self.path, self._optional, self._writing = path, optional, threading.Lock()
        if path and path.exists():
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, AttributeError):  # A damaged line is work to be done again.
                    (key, value), _ = json.loads(line).items()
                    if line == _line(key, value):
                        self._remember(key, value)
        if "run" not in self:
            self["run"] = (
                f"run-{uuid.uuid4().hex[:10]}"  # The prefix keeps a spreadsheet from reading a number.
            )

    def __setitem__(self, key: str, value: Any) -> None:
        self._write(key, value)
        self._remember(key, value)

    def __delitem__(self, key: str) -> None:
        self[key] = None

    @property
    def run_id(self) -> str:
        return self["run"]

    def observation(self, key: str) -> str | None:
        """The text that `record_observation` kept under this key, if any."""
        return self.get(key)

    def record_observation(self, key: str, text: str) -> None:
        """Keep a measurement that is not a timing."""
        self[key] = text

    def part(self, name: str) -> "Journal":
        """A journal of the same run within this one, whose entries cannot clash with another part's."""
        return _Part(self, f"{name}: ")

    def forget_the_readings(self) -> None:
        for key in self.keys() - {"run"}:
            del self[key]

    def _remember(self, key: str, value: Any) -> None:
        self.update({key: value})
        if value is None:
            self.pop(key)

    def _write(self, key: str, value: Any) -> None:
        if self.path and not self.disk_failed:
            try:
                with self._writing, self.path.open("ab") as file:  # A cluster's hosts each have a thread.
                    file.write(b"\n" + _line(key, value))
            except OSError as error:
                if not self._optional:
                    raise
                self.disk_failed = True
                say(f"If this run is interrupted, it will have to go back to here: {error}")


class _Part(Journal):
    def __init__(self, whole: Journal, prefix: str) -> None:
        self._whole, self._prefix = whole, prefix
        own = {key.removeprefix(prefix): value for key, value in whole.items() if key.startswith(prefix)}
        self.update(own, run=whole["run"])

    def _write(self, key: str, value: Any) -> None:
        self._whole[self._prefix + key] = value


def _line(key: str, value: Any) -> bytes:
    """With a checksum, since a changed digit would still be a time."""
    return json.dumps({key: value, "crc32": zlib.crc32(json.dumps([key, value]).encode())}).encode()


def journal_path(folder: Path, *parameters: Any) -> Path:
    """Where the run with these parameters keeps its journal. One that has expired is deleted."""
    path = folder / f"{digest(parameters)}.jsonl"
    with suppress(FileNotFoundError, NotADirectoryError):
        if abs(time.time() - path.stat().st_mtime) > LIFETIME_SECONDS:
            path.unlink()
            say("Starting again: the interrupted run is more than a day old.")
    return path


@contextmanager
def alone_with(lock_file: Path, rival: str) -> Iterator[None]:
    from filelock import FileLock, Timeout  # It brings asyncio, which a measuring process can do without.

    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"{rival} Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_journal(path: Path, optional: bool = False, fresh: bool = False) -> Iterator[Journal]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with alone_with(path.with_suffix(".lock"), "The same measurement is running in another process."):
        if fresh:
            path.unlink(missing_ok=True)
        try:
            yield Journal(path, optional)
        except VerificationError:
            path.unlink(missing_ok=True)  # Its readings may be of the implementation that has proved wrong.
            raise
