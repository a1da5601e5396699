"""The steps of `gpu_run.py`."""

import argparse
import importlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

from gpu_processes import PYTHON, Finished, Processes
from gpu_records import DONE, ROOT, write_outcome

from cipherbench.crypto.backends import cuda, registry
from cipherbench.crypto.backends.registry import GPU
from cipherbench.measure.engine.contestant import Cause
from cipherbench.measure.engine.outcome import causes
from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.system.cores import usable_cores
from cipherbench.study.folders import archive, storage
from cipherbench.study.notebooks.script import as_script
from cipherbench.study.pipeline.labels import check_label
from cipherbench.study.project import Project
from cipherbench.study.sampling.workloads import RACE

STUDIES = {
    "multilevel_gpu": {"best_count": 1_000, "repeats": 6, "processes": 6, "minutes": 0},
    "aes_platforms": {
        "sizes": ["1 GB", "2 GB", "3 GB", "10 GB"],
        "slow_blocks": 10_000,
        "warm_up": 0.1,
        "repeats": 6,
        "minutes": 0,
    },
    # Only its race uses the card. That takes the fourth of the six files, by size.
    "financial_datasets": {
        "profile": "quick",
        "sizes": ["1 MB", "32 MB"],
        "large_sizes": ["1 MB", "2 MB", "32 MB", "32 MB"],
        "repeats": 6,
        "slow_repeats": 3,
        "minutes": 0,
    },
}
"""Where these depart from the `paper` profile, so that each fits its command."""
TIMED = {
    "speed": ["aes-128-ctr", "des-ecb", "des-ctr", "chacha20"],
    "multilevel_gpu": ["aes-128-ecb", "des-ecb", "aes-128-gcm", "chacha20-poly1305"],
    "aes_platforms": ["aes-128-ecb"],
    "tag_speed": ["aes-128-gcm", "chacha20-poly1305", "aes-128-ctr"],
    "financial_datasets": [
        "aes-256-gcm",
        "chacha20-poly1305",
        "des-ctr",
        "rc6-ctr",
        "blowfish-ctr",
        "chacha20",
    ],
}
"""The ciphers that each step times."""
SANITIZED = [
    "short_messages",
    "every_cipher_with_padding",
    "many_messages_of_every_cipher",
    "bitsliced_des_takes_long_messages",
    "aes_remembers_lookups_only_while_they_hold",
    "cascades",
    "a_chain_feeds_each_block_to_the_next",
    "arrays_on_the_card_may_be_unaligned_and_overlap",
    "each_method_of_ghash_and_each_team",
    "long_rows_are_shared_among_teams",
    "packets_on_the_card_are_sealed_and_opened_where_they_lie",
]
"""Between them, these scenarios run every kernel."""
ON_THE_CARD = {"multilevel_gpu": "as published", "aes_platforms": "large files", "financial_datasets": RACE}
"""The experiment for which each study is run on a card."""
LEAST_SAMPLES = 3
"""Of each case on the card in that experiment. Fewer give an interval that decides nothing."""
MOCK = "tests/helpers/mock_gpu"
SCENARIOS, ANSWERS = f"{MOCK}/scenarios.py", "tools/gpu_answers.py"
ANSWERS_SECONDS = 240
"""The known answers have a limit of their own, since nothing can run without them."""
ANALYSIS_SECONDS = 45
"""A study stops measuring this long before its command's limit, to judge its claims."""


class Visit:
    """Each step returns its outcome, and leaves its report in `folder`."""

    def __init__(self, project: Project, folder: Path, rehearsal: str | None, scratch: Path) -> None:
        self.project, self.folder, self.rehearsal, self.scratch = project, folder, rehearsal, scratch
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        environment = os.environ | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "MPLBACKEND": "agg"}
        if rehearsal:
            environment = _with_a_mock_card(scratch, environment)
            (folder / archive.REHEARSAL).write_text(
                "Made over a mock of the driver. No time here is a card's.\n"
            )
        self.processes = Processes(folder / "logs", environment)
        self.answered: dict[tuple[str, str], Finished] = {}
        self.deadline = 0.0

    def find_card(self) -> str | None:
        """Its name, if there is one that works."""
        [card] = self.processes.run({"card": [PYTHON, ANSWERS]}, time.monotonic() + ANSWERS_SECONDS).values()
        if not card.succeeded:
            return None
        self._report("card", card.printed)
        facts = dict(fact.split(": ", 1) for fact in card.printed.strip().split("; "))
        self.processes.at_once = 1 if facts.get("compute mode") == cuda.EXCLUSIVE else usable_cores()
        return facts["gpu"]

    def answers(self, steps: Sequence[str]) -> str:
        """Check, and so compile, the kernels that these steps use.

        Each has its own process, so that they compile side by side, and a fault in one spoils no other.
        """
        wanted = [(GPU, cipher) for step in steps or TIMED for cipher in TIMED.get(step, ())]
        for study in set(steps) & set(STUDIES):
            wanted += [
                (backend, cipher)
                for backend in ("numba-scalar", "numba-simd")
                for cipher in TIMED[study]
                if cipher in registry.ciphers(backend)
            ]
        if "tests" in steps and self.rehearsal != "smoke":
            wanted += [(GPU, cipher) for cipher in registry.ciphers(GPU)]
        new = [pair for pair in dict.fromkeys(wanted) if pair not in self.answered]
        commands = {"-".join(pair): [PYTHON, ANSWERS, *pair] for pair in new}
        finished = self.processes.run(commands, time.monotonic() + ANSWERS_SECONDS)
        self.answered |= zip(new, finished.values(), strict=True)
        for pair, each in zip(new, finished.values(), strict=True):
            if not each.printed:
                self.answered[pair] = Finished(False, f"{pair[1]} on {pair[0]} gave no answer.\n")
        self._report("answers", "".join(each.printed for each in self.answered.values()))
        return DONE if all(self.answered[pair].succeeded for pair in wanted) else "failed"

    def step(self, name: str) -> str:
        outcome = self.study(name) if name in STUDIES else getattr(self, name)()
        return (
            "cut off by the time limit" if outcome != DONE and time.monotonic() >= self.deadline else outcome
        )

    def _wrong(self, step: str) -> list[str]:
        return [cipher for cipher in TIMED[step] if not self.answered[GPU, cipher].succeeded]

    def speed(self) -> str:
        return self._race("speed", "gpu_speed")

    def tag_speed(self) -> str:
        return self._race("tag_speed", "gpu_tags")

    def _race(self, step: str, script: str) -> str:
        """A missed target is a result, which the table shows. Only a missing figure is a failure."""
        command = [PYTHON, f"benchmarks/{script}.py"]
        if self.rehearsal:
            command = [PYTHON, f"{MOCK}/rehearse_benchmark.py", script]
        if wrong := self._wrong(step):
            command += ["--leave-out", *wrong]
        [table] = self.processes.run({step: command}, self.deadline).values()
        self._report(step, table.printed)
        judged = "Verdict" in table.printed and "not timed" not in table.printed
        return DONE if table.succeeded or judged else "failed"

    def study(self, name: str) -> str:
        """The counted cases, then the variants while there is time, and then the verdicts."""
        if wrong := self._wrong(name):
            return f"not run, since {' and '.join(wrong)} failed the known answer"
        profile = "smoke" if self.rehearsal == "smoke" else "paper"
        settings = {"profile": profile} if profile == "smoke" else {"profile": profile, **STUDIES[name]}
        measured = self.folder / "measured" / name
        shutil.rmtree(measured, ignore_errors=True)
        minutes = max(1, self.deadline - time.monotonic() - ANALYSIS_SECONDS) / 60
        settings |= {"counted_only": True, "time_limit": minutes, "output_dir": str(measured.parent)}

        measuring = as_script(self.project.notebook(name), settings, only_measuring=True)
        ending = "study.save()\nstudy.measure_variants()\n"
        whole = self._run_script(f"measure_{name}", measuring + ending, self.deadline)
        if not (measured / "samples.csv").exists():
            return "failed"
        outcome = DONE if whole or time.monotonic() >= self.deadline else "failed on a variant"
        outcome = shortfall(measured, least_samples=1 if profile == "smoke" else LEAST_SAMPLES) or outcome

        settings = {
            "profile": settings["profile"],
            "samples_from": str(measured),
            "output_dir": str(self.folder),
        }
        judging = as_script(self.project.notebook(name), settings)
        if not self._run_script(f"judge_{name}", judging, time.monotonic() + 4 * ANALYSIS_SECONDS):
            return "measured, but the verdicts failed"
        shutil.rmtree(measured)  # The study's own folder now has the same samples.
        return outcome

    def _run_script(self, name: str, code: str, deadline: float) -> bool:
        (script := self.folder / "logs" / f"{name}.py").write_text(code, "utf-8")
        return self.processes.run({name: [PYTHON, str(script)]}, deadline)[name].succeeded

    def tests(self) -> str:
        platform = ["mock", str(self.scratch)] if self.rehearsal else ["card", "."]
        names = SANITIZED[:1] if self.rehearsal == "smoke" else _test_helper("scenarios").SCENARIOS
        commands = {name: [PYTHON, SCENARIOS, *platform, name] for name in names}
        finished = self.processes.run(commands, self.deadline)
        self._report(
            "tests", "".join(f"{name}: {_scenario_outcome(name, each)}\n" for name, each in finished.items())
        )
        return DONE if all(each.succeeded for each in finished.values()) else "failed"

    def sanitizer(self) -> str:
        if self.rehearsal:
            return DONE  # It needs a real card. A rehearsal is never recorded, so this vouches for nothing.
        if not shutil.which("compute-sanitizer"):
            return "not run, since compute-sanitizer is not on PATH. It comes with the CUDA toolkit"
        # Asking whether memory is pinned fails if it is not, which is no error of a kernel.
        options = ["--error-exitcode", "1", "--report-api-errors", "no"]
        commands = {
            f"{tool}-{name}": [
                "compute-sanitizer",
                *options,
                "--tool",
                tool,
                PYTHON,
                SCENARIOS,
                "card",
                ".",
                name,
            ]
            for tool in ("racecheck", "memcheck")
            for name in SANITIZED
        }
        finished = self.processes.run(commands, self.deadline)
        self._report("sanitizer", "".join(f"{name}: {_summary(each)}\n" for name, each in finished.items()))
        return DONE if all(each.succeeded for each in finished.values()) else "failed"

    def _report(self, name: str, text: str) -> None:
        (self.folder / f"{name}.txt").write_text(text, "utf-8")
        print(text, end="", flush=True)

    def pack(self, path: Path) -> None:
        archive.write(path, sorted(self.folder.glob("[!.]*")))


def shortfall(results: Path, least_samples: int) -> str | None:
    """What keeps a measured study from counting as done: a lost back end, or too few samples on the card."""
    samples, unfinished = storage.read_samples(results), storage.read_unfinished([results])
    if len(lost := unfinished[~causes(unfinished).isin([Cause.POSTPONED, Cause.OUT_OF_TIME])]):
        return f"measured without {', '.join(lost['backend'].unique())}; unfinished.csv says why"
    counted = samples[(samples["backend"] == GPU) & (samples["experiment"] == ON_THE_CARD[results.name])]
    # A variant of the fourth study has the timer `file`, and the counted case the plain loop.
    counts = counted[counted["timer"] != "file"].groupby(CASE_COLUMNS).size()
    if counts.empty or counts.min() < least_samples:
        return f"measured, but with fewer than {least_samples} samples of a counted case; raise --limit"
    return None


def _scenario_outcome(name: str, finished: Finished) -> str:
    if not finished.succeeded:
        return "FAILED, or was cut off; its log says which"
    reason = json.loads(finished.printed)[name]["skipped"]
    return f"skipped, as {reason}" if reason else "passed"


def _summary(finished: Finished) -> str:
    """The sanitizer's own last word, after that of the scenario."""
    summaries = [line.strip("}= ") for line in finished.printed.splitlines() if "SUMMARY" in line]
    return "; ".join(["passed" if finished.succeeded else "FAILED", *summaries])


def _test_helper(name: str) -> ModuleType:
    sys.path.append(str(ROOT / MOCK))
    return importlib.import_module(name)


def _with_a_mock_card(scratch: Path, environment: Mapping[str, str]) -> Mapping[str, str]:
    mock_host = _test_helper("mock_host")
    if not mock_host.POSSIBLE:
        sys.exit(f"There can be no rehearsal here: {mock_host.NEEDS}.")
    return mock_host.with_a_card(scratch, environment)


def _run_commands(
    visit: Visit, arguments: argparse.Namespace, began: float, outcomes: dict[str, str]
) -> None:
    """The first command's time runs from `began`, so it holds the unpacking too."""
    if not (card := visit.find_card()):
        sys.exit("Nothing was run. To try every step without a card: make gpu REHEARSE=smoke")
    for steps in arguments.commands:
        visit.deadline = began + arguments.limit
        for name in ("answers", *steps):
            step_began = time.monotonic()
            outcome = visit.answers(steps) if name == "answers" else visit.step(name)
            if (
                outcomes.get(name, DONE) == DONE
            ):  # One command's right answers do not undo another's wrong one.
                outcomes[name] = outcome
            write_outcome(visit.folder, name, outcomes[name], card, time.monotonic() - step_began)
            visit.pack(arguments.out)
            print(f"{name}: {outcome}, {time.monotonic() - began:.0f} s into its command", flush=True)
        began = time.monotonic()


def run(arguments: argparse.Namespace, scratch: Path, began: float) -> int:
    project, outcomes = Project(ROOT), dict[str, str]()
    folder = project.results / ("gpu-rehearsal" if arguments.rehearse else "gpu")
    out = arguments.out = (arguments.out or folder.with_name(f"results-{folder.name}.zip")).absolute()
    try:
        check_label(arguments.label)
        visit = Visit(project, folder, arguments.rehearse, scratch)
        visit.pack(out)  # A place that cannot be written to is named now.
    except (ValueError, OSError) as error:
        sys.exit(str(error))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run_commands(visit, arguments, began, outcomes)
    except KeyboardInterrupt:
        outcomes["the run"] = "interrupted"
    finally:
        visit.pack(out)

    record = [PYTHON, "-m", "cipherbench.study", "record", arguments.label, "--from", out]
    record += ["--into", scratch / "recorded"] if arguments.rehearse else []
    if subprocess.run(record, cwd=ROOT).returncode:
        outcomes["record"] = "failed"
    print(f"The results are in {project.shown(out)}. To keep them in another checkout, run there:")
    print(f"    make record LABEL={arguments.label} FROM={shlex.quote(out.name)}")
    problems = {name: outcome for name, outcome in outcomes.items() if outcome != DONE}
    for name, problem in problems.items():
        print(f"{name}: {problem}.")
    return int(bool(problems))
