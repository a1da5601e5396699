"""The steps of `gpu_run.py`."""

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from cipherbench.study import archive
from cipherbench.study.notebooks import as_script
from cipherbench.study.project import Project
from cipherbench.study.recording import check_label

STUDIES = {
    "multilevel_gpu": {
        "image_counts": [1, 10, 100, 1_000, 10_000],
        "best_count": 1_000,
        "repeats": 12,
        "minutes": 0.2,
    },
    "aes_platforms": {
        "sizes": ["256 MB", "1 GB"],
        "small_sizes": ["1 MB", "100 MB"],
        "slow_blocks": 10_000,
        "warm_up": 0.3,
        "repeats": 6,
        "file_repeats": 3,
        "slow_repeats": 2,
        "minutes": 0.2,
    },
}
"""Where these depart from the `paper` profile, so that the whole takes minutes."""
KERNELS = {
    "speed": ["aes-128-ctr", "des-ecb", "des-ctr", "chacha20"],
    "multilevel_gpu": ["aes-128-ecb", "des-ecb"],
    "aes_platforms": ["aes-128-ecb"],
}
"""What each step times."""
SANITIZED = ["short_messages", "bitsliced_des_takes_long_messages", "known_answers", "cascades"]
SANITIZED += ["a_chain_feeds_each_block_to_the_next", "arrays_on_the_card_may_be_unaligned_and_overlap"]
SCENARIOS, ANSWERS = "tests/cuda/scenarios.py", "tools/gpu_answers.py"
PYTHON = sys.executable


class Run:
    """A command's report is `<name>.txt` in `folder`. What it says on the way goes to `logs/<name>.log`."""

    def __init__(self, project: Project, folder: Path, rehearsal: str | None, scratch: Path) -> None:
        self.project, self.folder, self.rehearsal, self.scratch = project, folder, rehearsal, scratch
        self.environment = os.environ | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "MPLBACKEND": "agg"}
        self.wrong: list[str] = []
        self.deadline = 0.0
        (folder / "logs").mkdir(parents=True, exist_ok=True)

    def step(self, name: str, seconds: float) -> str | None:
        """Returns what went wrong, if anything did."""
        self.deadline = time.monotonic() + seconds
        if name in STUDIES and (wrong := [each for each in KERNELS[name] if each in self.wrong]):
            return f"not run, since {' and '.join(wrong)} failed the known answer"
        if self.study(name) if name in STUDIES else getattr(self, name)():
            return None
        if time.monotonic() >= self.deadline:
            return f"cut off after {seconds:g} s" + "; the same step goes on from there" * (name in STUDIES)
        return "failed, or missed a target" if name == "speed" else "failed"

    def card(self, seconds: float) -> bool:
        self.deadline = time.monotonic() + seconds
        return all(self.commands("card", {"card": [PYTHON, ANSWERS]}, shown=True))

    def answers(self) -> bool:
        """Each has its own process, since a fault in one kernel spoils all that follow it in that process."""
        ciphers = sorted({cipher for each in KERNELS.values() for cipher in each})
        right = self.commands("answers", {each: [PYTHON, ANSWERS, each] for each in ciphers}, shown=True)
        self.wrong = [cipher for cipher, passed in zip(ciphers, right, strict=True) if not passed]
        return not self.wrong

    def speed(self) -> bool:
        script = "tests/cuda/rehearse_benchmark.py" if self.rehearsal else "benchmarks/gpu_speed.py"
        command = [PYTHON, script, *["--leave-out"] * bool(self.wrong), *self.wrong]
        return all(self.commands("speed", {"speed": command}, shown=True))

    def study(self, name: str) -> bool:
        settings = (
            {"profile": "smoke"} if self.rehearsal == "smoke" else {"profile": "paper", **STUDIES[name]}
        )
        script = self.folder / "logs" / f"{name}.py"
        script.write_text(
            as_script(self.project.notebook(name), settings | {"output_dir": str(self.folder)}), "utf-8"
        )
        return all(self.commands(f"logs/{name}", {name: [PYTHON, str(script)]}))

    def tests(self) -> bool:
        platform = ["mock", str(self.scratch)] if self.rehearsal else ["card", "."]
        few = SANITIZED[:1] * (self.rehearsal == "smoke")
        return all(self.commands("tests", {"tests": [PYTHON, SCENARIOS, *platform, *few]}))

    def sanitizer(self) -> bool:
        if self.rehearsal or not shutil.which("compute-sanitizer"):
            print("compute-sanitizer is not run. It needs a card, and comes with the CUDA toolkit.")
            return True
        # Asking whether memory is pinned fails if it is not.
        under = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no", "--tool"]
        scenarios = [PYTHON, SCENARIOS, "card", ".", *SANITIZED]
        passed = [
            self.commands(tool, {tool: [*under, tool, *scenarios]}) for tool in ("memcheck", "racecheck")
        ]
        return all(map(all, passed))

    def commands(self, report: str, commands: Mapping[str, Sequence[str]], shown: bool = False) -> list[bool]:
        """Side by side, until the step's deadline. Returns whether each succeeded."""
        path = self.folder / f"{report}.txt"
        with path.open("wb") as printed, ThreadPoolExecutor(len(commands)) as pool:
            limit = threading.Timer(self.deadline - time.monotonic(), _end_all_commands)
            try:
                processes = {name: self._start(name, words, printed) for name, words in commands.items()}
                limit.start()
                passed = list(pool.map(self._follow, processes, processes.values()))
            finally:
                limit.cancel()
                _end_all_commands()
        if shown:
            print(path.read_text("utf-8"), end="", flush=True)
        return passed

    def _start(self, name: str, words: Sequence[str], printed: object) -> subprocess.Popen[bytes]:
        print(f"{name}: {shlex.join('python' if word == PYTHON else word for word in words)}", flush=True)
        streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": subprocess.PIPE}
        return subprocess.Popen(words, cwd=self.project.root, env=self.environment, **streams)

    def _follow(self, name: str, process: subprocess.Popen[bytes]) -> bool:
        with process, (self.folder / "logs" / f"{name}.log").open("wb", buffering=0) as log:
            while said := process.stderr.read1():
                log.write(said)
                os.write(sys.stderr.fileno(), said)
        return not process.returncode

    def pack(self, path: Path) -> None:
        archive.write(path, sorted(self.folder.glob("[!.]*")))


def _end_all_commands() -> None:
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _rehearse(work: Run) -> None:
    sys.path.insert(0, str(work.project.root / "tests/cuda"))
    import mock_host

    if not mock_host.POSSIBLE:
        sys.exit(f"There can be no rehearsal here: {mock_host.NEEDS}.")
    work.environment = mock_host.with_a_card(work.scratch, work.environment)
    (work.folder / archive.REHEARSAL).write_text(
        "Made over a mock of the driver. No time here is a card's.\n"
    )


def run(root: Path, arguments: argparse.Namespace, scratch: Path) -> int:
    project, began, problems = Project(root), time.monotonic(), {}
    folder = project.results / ("gpu-rehearsal" if arguments.rehearse else "gpu")
    out = (arguments.out or folder.with_name(f"results-{folder.name}.zip")).absolute()
    try:
        check_label(arguments.label)
        work = Run(project, folder, arguments.rehearse, scratch)
        if arguments.rehearse:
            _rehearse(work)
        work.pack(out)  # A place that cannot be written to is named now.
    except (ValueError, OSError) as error:
        sys.exit(str(error))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not work.card(arguments.limits["answers"]):
            sys.exit("Nothing was run. To try every step without a card: make gpu REHEARSE=smoke")
        for name, seconds in arguments.limits.items():
            problems[name] = work.step(name, seconds)
            work.pack(out)
            print(
                f"{name}: {problems[name] or 'done'}, {time.monotonic() - began:.0f} s into the run",
                flush=True,
            )
    except KeyboardInterrupt:
        problems["the run"] = "interrupted"
    finally:
        work.pack(out)

    record = [PYTHON, "-m", "cipherbench.study", "record", arguments.label, "--from", out]
    record += ["--into", folder / ".recorded"] if arguments.rehearse else []
    if subprocess.run(record, cwd=root).returncode:
        problems["record"] = "failed"
    print(f"The results are in {project.shown(out)}. To keep them in another checkout, run there:")
    print(f"    make record LABEL={arguments.label} FROM={shlex.quote(out.name)}")
    for name, problem in problems.items():
        if problem:
            print(f"{name}: {problem}.")
    return int(any(problems.values()))
