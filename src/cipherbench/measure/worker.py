"""Running a generator in a fresh Python process, which holds nothing but what the generator needs.

The process takes a step only when asked for its next item, so nothing is sent while it times. It ends when
its input closes, as when its parent dies. This module imports little, since memory is read in such a process.
"""

import _thread
import atexit
import io
import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from importlib.machinery import PathFinder
from typing import IO, Any, TypeVar, cast

import cloudpickle  # Unlike pickle, it can send a function that was defined in a notebook.

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.measure import progress

Item = TypeVar("Item")
UNASKED = 75
"""The status of a process that gave up waiting to be asked."""
_GRACE_SECONDS = 10
"""For a process that is being stopped, to tidy up."""
_ITEM, _SAID, _RAISED, _FINISHED = range(4)
_runs_exit_handlers = False


class Crash(ChildProcessError):
    """The process ended without an answer."""

    status: int


class Worker:
    """The parent's end. `request` is a pickle of a generator function with its arguments bound.

    With `data`, the function is given a copy of it too. Without `patience`, in seconds, the process waits to
    be asked for as long as this one lives, even if that is suspended.
    """

    def __init__(self, request: bytes, data: Buffer | None = None, patience: float | None = None) -> None:
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115, since `stop` closes it.
        self._process = subprocess.Popen(
            python_command(_serve, patience),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            start_new_session=True,  # One interruption, by way of its input, and not a terminal's as well.
        )
        self._input, self._output = (
            cast(IO[bytes], self._process.stdin),
            cast(IO[bytes], self._process.stdout),
        )
        view = None if data is None else byte_view(data, "data")
        self._write(pickle.dumps((request, None if view is None else len(view))), view or b"")

    def next_message(self) -> bytes:
        """Still pickled, so that a Dask worker can pass it on without the modules to open it."""
        self._write(b".")
        try:
            return pickle.load(self._output)
        except (EOFError, pickle.UnpicklingError):
            status = self._process.wait()
        last_lines = self.printed().splitlines()[-12:]
        crash = Crash("\n".join([f"The measuring process ended with status {status}.", *last_lines]))
        crash.status = status
        return pickle.dumps((_RAISED, crash))

    def printed(self) -> str:
        """All that the process has written to its standard output and standard error."""
        self._printed.seek(0)
        return self._printed.read().decode(errors="replace")

    def stop(self) -> None:
        with suppress(OSError):
            self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS + 2)
        self._process.kill()
        self._output.close()
        self._printed.close()

    def _write(self, *pieces: Buffer) -> None:
        with suppress(OSError):  # It has ended, which its status will say.
            self._input.writelines(pieces)
            self._input.flush()


def iterate(
    steps: Callable[..., Iterator[Item]], data: Buffer | None = None, *, show_printed: bool = False
) -> Generator[Item, None, None]:
    """What `steps()` yields in a fresh process. What it says is said here, and what it raises is raised.

    With `show_printed`, whatever it has printed during a step is said here too.
    """
    worker, shown = Worker(cloudpickle.dumps(steps), data), 0

    def next_message() -> bytes:
        nonlocal shown
        try:
            return worker.next_message()
        finally:
            if show_printed and (new := worker.printed()[shown:]):
                shown += len(new)
                progress.say(new.removesuffix("\n"))

    try:
        yield from items_of(next_message, progress.say)
    finally:
        worker.stop()


def items_of(next_message: Callable[[], bytes], say: Callable[[str], None]) -> Iterator[Any]:
    while True:
        kind, value = pickle.loads(next_message())
        if kind == _FINISHED:
            return
        if kind == _RAISED:
            raise value
        if kind == _SAID:
            say(value)
        else:
            yield value


def as_steps(function: Callable[..., Any]) -> Callable[..., Generator[Any, None, None]]:
    def steps(*data: memoryview) -> Generator[Any, None, None]:
        yield function(*data)

    return steps


def call(function: Callable[..., Item], data: Buffer | None = None) -> Item:
    """What `function()` returns in a fresh process. It is given `data`, if any, as a view of one copy."""
    [returned] = iterate(as_steps(function), data)
    return returned


def run_exit_handlers_at_the_end() -> None:
    """For a fresh process that runs a reader's script, which may count on them to delete its files."""
    global _runs_exit_handlers
    _runs_exit_handlers = True


def resident_pages(size: int) -> memoryview:
    """Memory straight from the operating system, with every page touched."""
    pages = memoryview(mmap.mmap(-1, max(size, 1)))[: max(size, 0)]
    for offset in range(0, size, mmap.PAGESIZE):
        pages[offset] = 1
    return pages


def python_command(function: Callable[..., None], *literals: Any) -> list[str]:
    """Calls a function in a new process, which finds the modules that this one has, and a reader's too."""
    name, call = function.__name__, f"{function.__name__}(*{literals!a})"
    code = f"import sys; sys.path[:] = {_search_path()!a}; from {function.__module__} import {name}; {call}"
    return [sys.executable, "-P", "-c", code]


def _search_path() -> list[str]:
    """Ours, with the current folder last, so that a file there cannot pose as a library.

    If this process has itself taken a library from there, such as a build of one, both must run that.
    """
    ours = [entry for entry in sys.path if isinstance(entry, str)]
    here = [entry for entry in ours if os.path.realpath(entry) == os.path.realpath(".")]
    others = [entry for entry in ours if entry not in here]
    for name, module in list(sys.modules.items()):
        local = "." not in name and PathFinder.find_spec(name, here)
        taken = local and local.origin and local.origin == getattr(module, "__file__", None)
        if taken and PathFinder.find_spec(name, others):
            return ours
    return others + here


def _serve(patience: float | None) -> None:
    """The process's end."""
    # Libraries, and the processes that they start, must neither read the requests nor write into the answers.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)  # Nothing flushes it at the end.
    request, size = pickle.load(requests)
    data = [] if size is None else [resident_pages(size)]
    for view in data:
        requests.readinto(view)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background process starts by ignoring it.
    asked = threading.Semaphore(0)

    def send(kind: int, value: Any) -> None:
        pickle.dump(cloudpickle.dumps((kind, value)), answers)
        answers.flush()

    def send_and_wait(kind: int, value: Any) -> None:
        send(kind, value)
        if not asked.acquire(timeout=patience):
            raise SystemExit(UNASKED)

    progress.redirect(lambda message: send_and_wait(_SAID, message))
    status: Any = 0
    try:
        threading.Thread(target=_listen, args=(requests, asked), daemon=True).start()
        asked.acquire()
        try:
            with closing(pickle.loads(request)(*data)) as items:
                for item in items:
                    send_and_wait(_ITEM, item)
        finally:  # Before the last message, after which the parent may stop this process.
            if _runs_exit_handlers:
                atexit._run_exitfuncs()
        send(_FINISHED, None)
    except Exception as error:
        send(_RAISED, _portable(error))
    except SystemExit as stop:
        status = stop.code
    finally:  # At once: to unload Numba takes longer than many a share of samples.
        os._exit(status if isinstance(status, int) else 1)


def _listen(requests: IO[bytes], asked: threading.Semaphore) -> None:
    """Asleep in a read for as long as a sample is being taken."""
    while requests.read(1):
        asked.release()
    if sys.platform == "win32":
        _thread.interrupt_main()
        asked.release()  # There, an interruption does not end a wait for a lock.
    else:  # A real signal also ends a wait for another process.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def _portable(error: Exception) -> Exception:
    """The error, or its text if it would not survive pickling, with a note of where it was raised."""
    where = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the measuring process:\n{where}")
    return copy
