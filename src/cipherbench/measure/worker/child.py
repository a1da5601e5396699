"""What runs inside a worker process.

The parent first sends a pickled generator function and, if there is any, the data for it. After that it sends
one byte whenever it wants a reply. A reply is a pickled pair of a `Reply` and a value.
"""

import _thread
import atexit
import enum
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import closing
from typing import Any, cast

import cloudpickle

from cipherbench.measure import progress
from cipherbench.measure.worker.resident import resident_pages

IDLE_STATUS = 75
"""The exit status of a worker that gave up waiting for its parent to ask for the next reply."""
CLEANUP_SECONDS = 10
"""How long a worker that is being stopped may take to clean up."""

_runs_exit_handlers = False


class Reply(enum.Enum):
    """The kinds of reply that a worker sends."""

    ITEM = enum.auto()
    NOTICE = enum.auto()
    ERROR = enum.auto()
    FINISHED = enum.auto()


def run_exit_handlers_at_the_end() -> None:
    """Make this worker run its `atexit` handlers. A user's script may rely on them to delete its files."""
    global _runs_exit_handlers
    _runs_exit_handlers = True


def serve(idle_limit: float | None) -> None:
    """Run the parent's generator to its end, and exit. This is the worker's main function."""
    parent = _Parent(idle_limit)
    request, arguments = parent.read_request()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background process starts by ignoring it.
    progress.redirect(lambda notice: parent.send_and_wait(Reply.NOTICE, notice))
    status = 0
    try:
        parent.start_listening()
        _send_items(parent, request, arguments)
        parent.send(Reply.FINISHED, None)
    except Exception as error:
        parent.send(Reply.ERROR, _picklable(error))
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    finally:
        os._exit(status)  # A normal exit would unload Numba, which can take longer than the measuring did.


def _send_items(parent: "_Parent", request: bytes, arguments: list[memoryview]) -> None:
    try:
        with closing(pickle.loads(request)(*arguments)) as items:
            for item in items:
                parent.send_and_wait(Reply.ITEM, item)
    finally:
        # This comes before the last reply, because the parent may kill the worker once it has that.
        if _runs_exit_handlers:
            atexit._run_exitfuncs()


class _Parent:
    """The worker's connection to its parent, over what were its standard input and output."""

    def __init__(self, idle_limit: float | None) -> None:
        self._idle_limit = idle_limit
        self._asked = threading.Semaphore(0)

        # The pipes move to new descriptors, so that no library reads a request or prints into a reply.
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        cast(io.TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)  # `os._exit` flushes nothing.

    def read_request(self) -> tuple[bytes, list[memoryview]]:
        """Return the pickled generator function and its arguments, which are the data or nothing."""
        request, size = pickle.load(self._requests)
        if size is None:
            return request, []
        data = resident_pages(size)
        self._requests.readinto(data)
        return request, [data]

    def start_listening(self) -> None:
        """Start the thread that listens to the parent, and wait until the parent asks for the first reply."""
        threading.Thread(target=self._listen, daemon=True).start()
        self._asked.acquire()

    def send(self, kind: Reply, value: Any) -> None:
        pickle.dump(cloudpickle.dumps((kind, value)), self._replies)
        self._replies.flush()

    def send_and_wait(self, kind: Reply, value: Any) -> None:
        """Send a reply, and wait until the parent asks for the next."""
        self.send(kind, value)
        if not self._asked.acquire(timeout=self._idle_limit):
            raise SystemExit(IDLE_STATUS)

    def _listen(self) -> None:
        """Count the parent's requests, and stop the worker when they end. It sleeps during a sample."""
        while self._requests.read(1):
            self._asked.release()
        if sys.platform == "win32":
            _thread.interrupt_main()
            self._asked.release()  # On Windows, an interruption does not end a wait for a lock.
        else:
            # Unlike `interrupt_main`, a real signal also ends a wait for another process.
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        time.sleep(CLEANUP_SECONDS)
        os._exit(1)


def _picklable(error: Exception) -> Exception:
    """Return a copy of the error with its traceback as a note. If it cannot be pickled, its text is kept."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker process:\n{trace}")
    return copy
