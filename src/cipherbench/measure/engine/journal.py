"""The journal: a run's finished work, kept on disk so that an interrupted run can resume.

The file has a line of JSON for each record, with a checksum, and is only ever appended to. Reading the lines
in order restores the state of the run.
"""

import hashlib
import json
import threading
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cipherbench.errors import VerificationError
from cipherbench.measure.engine import records
from cipherbench.measure.engine.contestant import Findings, Row
from cipherbench.measure.engine.records import Record
from cipherbench.measure.files.locking import exclusive_lock
from cipherbench.measure.progress import say

LIFETIME_SECONDS = 24 * 3600
"""A journal expires this long after its last record, so even a run that takes a day can resume."""


@dataclass
class WorkDone:
    """All that a journal holds of one contestant."""

    findings: Findings = field(default_factory=Findings)
    samples: dict[int, list[Row]] = field(default_factory=dict)
    """The rows of each sample, by its `repeat`."""
    memory: Row | None = None
    dropout: records.Dropout | None = None


class Journal:
    """The state of a run. `add` is the only way to change it, and writes to `path` if there is one.

    A disk that fails ends the run before more work is at stake, unless the journal is `optional`. A journal
    that is new gets `run_id`, or else a random one.
    """

    def __init__(self, path: Path | None = None, optional: bool = False, *, run_id: str = "") -> None:
        self.path = path
        self.run_id = run_id
        self.disk_failed = False
        self.done = defaultdict[int, WorkDone](WorkDone)
        """The work of each contestant, by its position in the plan."""
        self.extra_processes: records.ExtraProcesses | None = None
        self._observations: dict[str, str] = {}
        self._parts: dict[str, Journal] = {}
        self._whole: tuple[Journal, str] | None = None  # For a part: the journal that holds it, and its name.
        self._optional = optional
        self._writing = threading.Lock()  # On a cluster, each host has a thread that writes.
        if path and path.exists():
            self._replay(path.read_bytes().splitlines())
        if not self.run_id:
            # The prefix keeps a spreadsheet from reading the name as a number.
            self.add(records.RunBegan(f"run-{uuid.uuid4().hex[:10]}"))

    def add(self, record: Record) -> None:
        self._write(record, part_names=[])
        if isinstance(record, records.Discarded):
            # Any other damaged line only costs work. Losing this one would bring void samples back.
            self._write(record, part_names=[])
        self._apply(record)

    def part(self, name: str) -> "Journal":
        """Return a journal of the same run, in the same file, whose records are apart from all others."""
        if name not in self._parts:
            self._parts[name] = Journal(run_id=self.run_id)
            self._parts[name]._whole = (self, name)
        return self._parts[name]

    def observation(self, key: str) -> str | None:
        """Return the text that `record_observation` kept under this key, if any."""
        return self._observations.get(key)

    def record_observation(self, key: str, text: str) -> None:
        """Keep a measurement that is not a timing."""
        self.add(records.Observation(key, text))

    def _apply(self, record: Record) -> None:
        match record:
            case records.RunBegan(run_id):
                self.run_id = run_id
                for part in self._parts.values():  # There are some already if the first line was damaged.
                    part._apply(record)
            case records.Prepared(number, findings):
                self.done[number].findings = findings
            case records.Sample(number, repeat, rows):
                self.done[number].samples[repeat] = rows
            case records.PeakMemory(number, columns):
                self.done[number].memory = columns
            case records.Dropout(number):
                self.done[number].dropout = record
            case records.ExtraProcesses():
                self.extra_processes = record
            case records.Observation(key, text):
                self._observations[key] = text
            case records.Discarded(None):
                self.done.clear()
                self.extra_processes = None
            case records.Discarded(int(number)):
                self.done[number] = WorkDone()

    def _replay(self, lines: list[bytes]) -> None:
        for fields in filter(None, map(_fields_if_intact, lines)):
            journal = self
            for name in fields.pop("part"):
                journal = journal.part(name)
            journal._apply(records.from_fields(fields))

    def _write(self, record: Record, part_names: list[str]) -> None:
        if self._whole:
            whole, name = self._whole
            whole._write(record, [name, *part_names])
        elif self.path and not self.disk_failed:
            line = _line({"part": part_names} | records.to_fields(record))
            try:
                with self._writing, self.path.open("ab") as file:
                    file.write(b"\n" + line)  # The newline comes first, to end a line that was cut short.
            except OSError as error:
                if not self._optional:
                    raise
                self.disk_failed = True
                say(f"If this run is interrupted, it will have to go back to here: {error}")


def _line(fields: dict[str, Any]) -> bytes:
    """Encode the fields with a checksum, since a time with a changed digit would still be valid JSON."""
    return json.dumps(fields | {"crc32": zlib.crc32(json.dumps(fields).encode())}).encode()


def _fields_if_intact(line: bytes) -> dict[str, Any] | None:
    """Decode a line. A damaged one gives None, and its work is then done again."""
    try:
        fields = json.loads(line)
        del fields["crc32"]
    except (ValueError, TypeError, KeyError):
        return None
    return fields if _line(fields) == line else None


def digest(*parts: Any) -> str:
    """Return a short name that stands for these values, such as that of a journal or of one of its parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def journal_path(folder: Path, *parameters: Any) -> Path:
    """Return where the run with these parameters keeps its journal. One that has expired is deleted."""
    path = folder / f"{digest(parameters)}.jsonl"
    with suppress(FileNotFoundError, NotADirectoryError):
        if abs(time.time() - path.stat().st_mtime) > LIFETIME_SECONDS:
            path.unlink()
            say("Starting again: the interrupted run is more than a day old.")
    return path


@contextmanager
def open_journal(path: Path, optional: bool = False, fresh: bool = False) -> Iterator[Journal]:
    """Open a journal for this process alone. With `fresh`, what it held is thrown away."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with exclusive_lock(path.with_suffix(".lock"), "The same measurement is running in another process."):
        if fresh:
            path.unlink(missing_ok=True)
        try:
            yield Journal(path, optional)
        except VerificationError:
            path.unlink(missing_ok=True)  # Its samples may be of the implementation that has proved wrong.
            raise
