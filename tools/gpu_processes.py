"""Running the plain commands of a step of `gpu_run.py`, side by side and until a deadline."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil
from gpu_records import ROOT

PYTHON = sys.executable


class Finished(NamedTuple):
    succeeded: bool
    printed: str


@dataclass
class Processes:
    logs: Path
    """What a command says on its way goes to `<name>.log` there, and to the terminal."""
    environment: Mapping[str, str]
    at_once: int = 1

    def run(self, commands: Mapping[str, Sequence[str]], deadline: float) -> dict[str, Finished]:
        """At the deadline, by `time.monotonic`, those that are running are killed and no more are started."""
        ended = threading.Event()

        def end_all() -> None:
            ended.set()
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()

        def run_one(name: str) -> Finished:
            too_late = ended.is_set() or time.monotonic() >= deadline
            return Finished(False, "") if too_late else self._follow(name, commands[name])

        timer = threading.Timer(deadline - time.monotonic(), end_all)
        with ThreadPoolExecutor(self.at_once) as pool:
            try:
                timer.start()
                return dict(zip(commands, pool.map(run_one, commands), strict=True))
            finally:
                timer.cancel()
                end_all()

    def _follow(self, name: str, words: Sequence[str]) -> Finished:
        shown = shlex.join("python" if word == PYTHON else word for word in words)
        os.write(sys.stdout.fileno(), f"$ {shown}\n".encode())  # In one piece, since other threads print too.
        output = self.logs / f"{name}.out"
        with output.open("wb") as printed, (self.logs / f"{name}.log").open("wb", buffering=0) as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": subprocess.PIPE}
            with subprocess.Popen(words, cwd=ROOT, env=self.environment, **streams) as process:
                while said := process.stderr.read1():
                    log.write(said)
                    os.write(sys.stderr.fileno(), said)
        return Finished(not process.returncode, output.read_text("utf-8", "replace"))
