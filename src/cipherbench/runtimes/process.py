"""Running another program, so that whatever goes wrong with it becomes one kind of error."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from cipherbench.measure.contestant import DroppedOut

PATIENCE_SECONDS = 20.0
"""A program is taken to hang after this long, plus what its caller allows for the work."""
_WAITS = 10
_MESSAGE_LENGTH = 400


def run(
    name: str,
    command: Sequence[str | Path],
    *,
    allowance: float = 0,
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: Any = subprocess.DEVNULL,
    stdout: Any = None,
) -> str:
    """What the command printed: its standard error and, unless that goes to `stdout`, its standard output."""
    streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
    if stdout is None:
        streams |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        process = subprocess.Popen(command, cwd=cwd, env={**os.environ, **(environment or {})}, **streams)
    except OSError as error:
        raise DroppedOut(f"{name} did not start: {error.strerror}") from error

    limit, hung, ended = PATIENCE_SECONDS + allowance, threading.Event(), threading.Event()

    def watch() -> None:
        # In several waits, so that time under Ctrl-Z uses up only one of them.
        if not any(ended.wait(limit / _WAITS) for _ in range(_WAITS)):
            hung.set()
            _kill_with_children(process)

    # Not `communicate(timeout=...)`, which polls for the exit, and would add its naps to the process's time.
    watchdog = threading.Thread(target=watch)
    with process:
        try:
            watchdog.start()
            printed = b"".join(filter(None, process.communicate())).decode(errors="replace")
        except BaseException:
            _kill_with_children(process)
            raise
        finally:
            ended.set()
    said = quoted(printed, Path(command[0]).parent, cwd)
    if hung.is_set():
        raise DroppedOut(f"{name} hung, and was stopped after {limit:.0f} s: {said}")
    if process.returncode:
        raise DroppedOut(f"{name} ended with status {process.returncode}: {said}")
    return printed


def quoted(printed: str, *folders: Path | None) -> str:
    """A program's own message, on one line and without the folders that would name the user."""
    for folder in (*folders, Path.home()):
        if folder and folder.name:
            printed = printed.replace(str(folder), "...")
    text, half = " ".join(printed.split()), _MESSAGE_LENGTH // 2
    return (
        text if len(text) <= _MESSAGE_LENGTH else f"{text[:half]} ... {text[-half:]}"
    ) or "it said nothing"


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """A launcher script's children would otherwise run on, and hold its pipe open."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    process.kill()
