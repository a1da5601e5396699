"""The parent's end of a worker process: starting it, asking it for items, and stopping it."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import IO, Any, TypeVar, cast

import cloudpickle  # Unlike pickle, it can send a function that was defined in a notebook.

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.measure import progress
from cipherbench.measure.worker import child
from cipherbench.measure.worker.child import Reply

Item = TypeVar("Item")
_LINES_SHOWN_AFTER_A_CRASH = 12


class Crash(ChildProcessError):
    """A worker process ended without replying."""

    status: int
    """Its exit status."""


def call(function: Callable[..., Item], data: Buffer | None = None) -> Item:
    """Run `function()` in a worker process, and return its result.

    With `data`, the call is `function(view)`, where `view` is the worker's one copy of those bytes.
    """
    [result] = iterate(as_generator(function), data)
    return result


def iterate(
    steps: Callable[..., Iterator[Item]], data: Buffer | None = None, *, show_printed: bool = False
) -> Generator[Item, None, None]:
    """Run the generator function `steps` in a worker process, and yield its items.

    Its notices (see `progress.say`) are shown here, and its exceptions are raised here. With `show_printed`,
    so is anything else that it prints. `data` is as for `call`.
    """
    worker = Worker(cloudpickle.dumps(steps), data)

    def next_message() -> bytes:
        try:
            return worker.next_message()
        finally:
            if show_printed:
                worker.show_printed()

    try:
        yield from receive_items(next_message, progress.say)
    finally:
        worker.stop()


def as_generator(function: Callable[..., Any]) -> Callable[..., Generator[Any, None, None]]:
    """Wrap a plain function as a generator function that yields its one result."""

    def steps(*data: memoryview) -> Generator[Any, None, None]:
        yield function(*data)

    return steps


def receive_items(next_message: Callable[[], bytes], say: Callable[[str], None]) -> Iterator[Any]:
    """Unpickle a worker's replies: yield its items, pass its notices to `say`, and raise its exception."""
    while True:
        kind, value = pickle.loads(next_message())
        match kind:
            case Reply.ITEM:
                yield value
            case Reply.NOTICE:
                say(value)
            case Reply.ERROR:
                raise value
            case Reply.FINISHED:
                return


class Worker:
    """A running worker process. Most code uses it through `call` or `iterate`.

    `request` is a pickled generator function, which is given a copy of `data` if there is any. The worker
    exits with `IDLE_STATUS` if it is not asked for its next reply within `idle_limit` seconds. Without that
    limit, it waits for as long as this process lives, even while this process is suspended.
    """

    def __init__(self, request: bytes, data: Buffer | None = None, idle_limit: float | None = None) -> None:
        self._printed = tempfile.TemporaryFile()  # noqa: SIM115, since `stop` closes it.
        self._characters_shown = 0
        self._process = subprocess.Popen(
            _command(idle_limit),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            # Closing its input interrupts the worker. The terminal's Ctrl-C must not do so a second time.
            start_new_session=True,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        if data is None:
            self._write(pickle.dumps((request, None)))
        else:
            view = byte_view(data, "data")
            self._write(pickle.dumps((request, len(view))), view)

    def next_message(self) -> bytes:
        """Ask for the next reply, and wait for it.

        It is returned still pickled, so that a Dask worker can pass it on without importing what it holds.
        """
        self._write(b".")
        try:
            return pickle.load(self._output)
        except (EOFError, pickle.UnpicklingError):
            return pickle.dumps((Reply.ERROR, self._crash()))

    def printed(self) -> str:
        """Return all that the worker has written to its standard output and standard error."""
        self._printed.seek(0)
        return self._printed.read().decode(errors="replace")

    def show_printed(self) -> None:
        """Show the user what the worker has printed since the last call."""
        if new := self.printed()[self._characters_shown :]:
            self._characters_shown += len(new)
            progress.say(new.removesuffix("\n"))

    def stop(self) -> None:
        """Ask the worker to end, and kill it if it does not."""
        with suppress(OSError):
            self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(child.CLEANUP_SECONDS + 2)
        self._process.kill()
        self._output.close()
        self._printed.close()

    def _crash(self) -> Crash:
        status = self._process.wait()
        last_lines = self.printed().splitlines()[-_LINES_SHOWN_AFTER_A_CRASH:]
        crash = Crash("\n".join([f"The worker process ended with status {status}.", *last_lines]))
        crash.status = status
        return crash

    def _write(self, *pieces: Buffer) -> None:
        with suppress(OSError):  # The worker has ended, which `next_message` will report.
            self._input.writelines(pieces)
            self._input.flush()


def _command(idle_limit: float | None) -> list[str]:
    """Return the command line of a worker that can import whatever this process can."""
    statements = [
        "import sys",
        f"sys.path[:] = {_module_search_path()!a}",
        f"from {child.__name__} import serve",
        f"serve({idle_limit!a})",
    ]
    return [sys.executable, "-P", "-c", "; ".join(statements)]


def _module_search_path() -> list[str]:
    """Return `sys.path` with the current folder last, so that a stray file there cannot replace a library.

    The order is kept if this process has itself imported a library from the current folder, such as a local
    build of one, because both processes must run the same code.
    """
    entries = [entry for entry in sys.path if isinstance(entry, str)]
    here = [entry for entry in entries if os.path.realpath(entry) == os.path.realpath(".")]
    others = [entry for entry in entries if entry not in here]
    if any(PathFinder.find_spec(name, others) for name in _modules_imported_from(here)):
        return entries
    return others + here


def _modules_imported_from(folders: list[str]) -> Iterator[str]:
    for name, module in list(sys.modules.items()):
        if "." in name:
            continue
        spec = PathFinder.find_spec(name, folders)
        if spec and spec.origin and spec.origin == getattr(module, "__file__", None):
            yield name
