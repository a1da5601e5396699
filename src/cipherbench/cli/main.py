"""The command's entry point. It runs a command, and turns any error into one line and an exit status."""

import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cipherbench.cli import BROKEN, INTERRUPTED, MISTAKE, PIPE_CLOSED
from cipherbench.cli.parser import one_line, parse
from cipherbench.errors import BackendUnavailable, VerificationError


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file name that the terminal cannot encode must not stop the report of a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # A command is imported only when it runs, so that `--help` does not wait for pandas.
        command = importlib.import_module(f"{__package__}.{arguments.command.replace('-', '_')}")
        status = command.run(arguments)
        print(end="", flush=True)  # A full disk or a closed pipe raises here, and not while Python exits.
    except BaseException as error:  # A library may also call `sys.exit`, or raise a Rust panic.
        status, message = _status_and_message(error)
        if message:
            with suppress(OSError):
                print(f"cipherbench: {one_line(message)}", file=sys.stderr)
        _discard_unwritable_output()
    return status


def _status_and_message(error: BaseException) -> tuple[int, str]:
    match error:
        case KeyboardInterrupt():
            return INTERRUPTED, "Interrupted."
        case BrokenPipeError():
            return PIPE_CLOSED, ""
        case VerificationError() | ChildProcessError():
            return BROKEN, str(error)
        case OSError() if error.filename:
            return MISTAKE, f"{error.filename}: {error.strerror}."
        case OSError() | ValueError() | BackendUnavailable():
            return MISTAKE, str(error)
        case MemoryError():
            return MISTAKE, f"Out of memory. {error}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return BROKEN, f"Crashed at {Path(frame.filename).name}:{frame.lineno}: {type(error).__name__}: {error}"


def _discard_unwritable_output() -> None:
    """Python would otherwise try to write it again as it exits, complain, and change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if stream is None:  # The program was started with this stream closed.
            continue
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
