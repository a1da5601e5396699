"""A process that measures for another, such as a Dask worker, apart from that one's threads and garbage.

It reports between readings and waits for the answer, so nothing is sent while it times. It stops when its
input closes, as when its parent dies or tells it to stop, or when a report goes unanswered for too long.
"""

import _thread
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, BinaryIO, cast

import cloudpickle
import psutil

from cipherbench import progress
from cipherbench.measure import machine
from cipherbench.measure.fresh import python_command
from cipherbench.measure.journal import Journal

POLL_SECONDS = 1
REPORT_SECONDS = 0.5
"""Readings that come faster than this are sent together."""
UNANSWERED = 75
"""The status of a delegate that gave up waiting for an answer."""
GRACE_SECONDS = 10
"""For a job that is being stopped, to remove its files."""

Work = Callable[[Journal], Any]


@dataclass
class Report:
    entries: dict[str, Any] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    share_done: float = 0.0
    last: bool = False
    returned: Any = None
    raised: Exception | None = None


class Delegate:
    """The other end. `request` is a pickle of the code's digest, the pickled `Work` and the journal.

    Without `patience` it waits for an answer for as long as this process lives, even if that is suspended.
    """

    def __init__(self, request: bytes, patience: float | None = None) -> None:
        self._process = subprocess.Popen(
            python_command(main, patience),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # One interruption, by way of its input, and not a terminal's as well.
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._reports: queue.Queue[bytes | int] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
        self._write(request)

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # It has ended, which its status will say.
            self._input.write(data)
            self._input.flush()

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout) as output, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._reports.put(pickle.load(output))
        self._reports.put(self._process.wait())

    def next_report(self, answer: bool) -> bytes | int | None:
        if answer:
            self._write(b".")
        with suppress(queue.Empty):
            return self._reports.get(timeout=POLL_SECONDS)
        return None

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()
        try:
            self._process.wait(GRACE_SECONDS + 2)
        except subprocess.TimeoutExpired:
            self._process.kill()


def portable(error: Exception) -> Exception:
    """The error, or its text if it would not survive pickling, with a note of where it was raised."""
    where = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the measuring process:\n{where}")
    return copy


class _Uplink(Journal):
    """A copy of the client's journal, which sends back its new entries and what the run has to say."""

    def __init__(self, entries: dict[str, Any], reports: BinaryIO, answered: Callable[[], bool]) -> None:
        self.path, self._reports, self._answered = None, reports, answered
        self.update(entries)
        self.report, self._sent_at = Report(), time.monotonic()
        self.bar: Any = None

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key, value)
        self.report.entries[key] = value
        if time.monotonic() - self._sent_at > REPORT_SECONDS:
            self.checkpoint()

    def say(self, message: str) -> None:
        self.report.messages.append(message)
        self.checkpoint()

    def checkpoint(self) -> None:
        report, self.report = self.report, Report()
        if self.bar is not None and self.bar.total:
            report.share_done = self.bar.n / self.bar.total
        try:
            pickle.dump(cloudpickle.dumps(report), self._reports)  # As bytes, which the worker need not open.
            self._reports.flush()
        except OSError:
            raise KeyboardInterrupt from None
        if not report.last and not self._answered():
            raise SystemExit(UNANSWERED)
        self._sent_at = time.monotonic()


def _listen(requests: int, answers: threading.Semaphore) -> None:
    """Asleep in a read for as long as a reading is being taken."""
    while os.read(requests, 1):
        answers.release()
    if sys.platform == "win32":
        _thread.interrupt_main()
        answers.release()  # There, an interruption does not end a wait for a lock.
    else:  # A real signal also ends a wait for another process.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    _kill_descendants()
    os._exit(1)


def _kill_descendants() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _perform(code: str, work: bytes, uplink: _Uplink) -> Any:
    if machine.code_digest() != code:
        raise ValueError("The files of cipherbench have changed since the run began.")
    return pickle.loads(work)(uplink)


def _serve(patience: float | None) -> None:
    # Libraries and the job's own processes must neither write into the reports nor read the answers.
    requests, reports = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with os.fdopen(requests, "rb", closefd=False) as first:
        code, work, entries = pickle.load(first)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background process starts by ignoring it.
    answers = threading.Semaphore(0)
    threading.Thread(target=_listen, args=(requests, answers), daemon=True).start()

    uplink = _Uplink(entries, reports, lambda: answers.acquire(timeout=patience))
    progress.redirect(uplink)
    try:
        returned = _perform(code, work, uplink)
        uplink.report.returned = returned
    except Exception as error:
        uplink.report.raised = portable(error)
    uplink.report.last = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    uplink.checkpoint()


def main(patience: float | None) -> None:
    try:
        with suppress(KeyboardInterrupt):
            _serve(patience)
    finally:
        _kill_descendants()
