"""The command's arguments, and the text of `--help`."""

import argparse
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from cipherbench import __version__
from cipherbench.cli import MISTAKE
from cipherbench.measure.files.special_files import STANDARD_INPUT, STANDARD_OUTPUT

PROCESSES = 6
REPEATS = 4
REPEATS_OF_THE_SURVEY = 2

_EXIT_STATUSES = """\
exit status:
  0    success
  1    compare --fail-slower found a slowdown
  2    a wrong argument or file, or too little memory or disk space
  3    a back end gave a wrong result, or crashed
  4    compare --fail-slower could not rule out a slowdown
  130  interrupted by Ctrl-C

Run `cipherbench COMMAND --help` for the options of a command."""

_BENCH_EPILOG = """\
timers (what the measured time includes):
  native        one message under a ready key, as a C program would see it
  cipher        the same as one call from Python, with the output buffer ready
  call          that call, plus the key schedule and allocating the result
  native-setup  only the key schedule, as a C program would see it
  setup         only the key schedule, from Python
  kernel        only the computation on a GPU, without copying the data
  file          reading a file, running the cipher, and writing the result

examples:
  cipherbench bench
  cipherbench bench --cipher aes-256-gcm --size 64 imix 16KiB --aad 13 --timer native
  cipherbench bench --cipher aes-256-gcm chacha20 --size 1KiB 16MiB --out before.csv
  cipherbench bench --data reports/ --plot speed.png"""

_COMPARE_EPILOG = """\
examples:
  cipherbench compare run.csv --baseline old --fail-slower 2%
  cipherbench compare before.csv after.csv --fail-slower 5%"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Print one line, where argparse would print the whole usage."""
        self.exit(MISTAKE, f"{self.prog}: {one_line(message)}. See `{self.prog} --help`.\n")


def one_line(message: str) -> str:
    return " ".join(message.split())


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = _make_parser()
    arguments, unknown = parser.parse_known_args(words)
    # In `compare a.csv --json b.csv`, argparse has given up on the optional second file before it gets there.
    if arguments.command == "compare" and arguments.after is None and len(unknown) == 1:
        [word] = unknown
        if word == "-" or not word.startswith("-"):
            arguments.after, unknown = _run_file(word), []
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return arguments


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cipherbench",
        description="Benchmark symmetric ciphers. Every result is verified before it is timed.",
        epilog=_EXIT_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cipherbench {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    _add_doctor(commands)
    _add_bench(commands)
    _add_compare(commands)
    _add_new_study(commands)
    return parser


def _add_command(
    commands: Any, name: str, *, summary: str, description: str, **options: Any
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=textwrap.fill(description, 78),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        **options,
    )


def _add_json(options: Any) -> None:
    options.add_argument("--json", action="store_true", help="print JSON instead of text")


def _add_formats(options: Any) -> None:
    either = options.add_mutually_exclusive_group()
    either.add_argument(
        "--format",
        choices=["text", "markdown", "latex"],
        default="text",
        type=str.lower,
        help="how the tables are written (default: %(default)s)",
    )
    _add_json(either)


def _add_doctor(commands: Any) -> None:
    doctor = _add_command(
        commands,
        "doctor",
        summary="check what works on this machine, and what adds noise",
        description="List the back ends (implementations of the ciphers) that work on this machine, and "
        "anything that would add noise to a benchmark. Each problem comes with its remedy.",
    )
    _add_json(doctor)


def _add_bench(commands: Any) -> None:
    bench = _add_command(
        commands,
        "bench",
        summary="time ciphers, and recommend the fastest safe one",
        description="Verify and time every combination of the options below, and print a table of speeds. "
        "Each combination is called a case. After Ctrl-C, the same command resumes the run.",
        usage="%(prog)s [options]",
        epilog=_BENCH_EPILOG,
    )
    _add_case_options(bench.add_argument_group("what to measure (each option takes one value or several)"))
    _add_method_options(bench.add_argument_group("how to measure"))
    _add_output_options(bench.add_argument_group("output"))


def _add_case_options(group: Any) -> None:
    def add(flag: str, metavar: str, help: str, **options: Any) -> None:
        group.add_argument(flag, action="extend", nargs="+", metavar=metavar, help=help, **options)

    add(
        "--cipher",
        "NAME",
        "a cipher such as aes-256-gcm, or `all` (default: those that a plugin adds, or else a survey of "
        "modern and older ciphers)",
    )
    add(
        "--backend",
        "NAME",
        "an implementation such as openssl or numba-simd; `cipherbench doctor` lists them "
        "(default: all that work here)",
    )
    add(
        "--size",
        "SIZE",
        "the length of a message, such as 64, 4k or 16MiB, or imix for the usual mix of packets (default: "
        "1KiB and 256KiB, or with --data the length of each file)",
    )
    add("--mix", "FILE", "a file with a length on each line, to be timed as one size, like imix", type=_file)
    add("--data", "PATH", "a file or folder to take the messages from (default: random bytes)")
    add("--operation", "NAME", "encrypt or decrypt (default: both; the survey only encrypts)", type=str.lower)
    add(
        "--timer",
        "NAME",
        "one of the timers below (default: cipher, and native where a back end has it)",
        type=str.lower,
    )
    add("--threads", "N", "the number of threads that work on one call (default: 1)", type=_count)
    add(
        "--messages",
        "N",
        "the number of messages in one call (default: 1); with more, the default sizes are 64 and 1KiB",
        type=_count,
    )
    add("--aad", "SIZE", "the bytes of associated data, for the ciphers that take it (default: 0)")
    add("--keys", "N", "the number of ready keys that are used in turn (default: 1)", type=_count)
    add("--plugin", "FILE", "a Python script that adds your own ciphers or libraries", type=_file)


def _add_method_options(group: Any) -> None:
    group.add_argument(
        "--processes",
        type=_count,
        default=PROCESSES,
        metavar="N",
        help="the number of worker processes, which run one after another (default: %(default)s)",
    )
    group.add_argument(
        "--repeats",
        type=_count,
        metavar="N",
        help=f"the number of samples that each process takes of each case (default: {REPEATS}, or "
        f"{REPEATS_OF_THE_SURVEY} in the survey)",
    )
    group.add_argument(
        "--patience",
        type=float,
        metavar="SECONDS",
        help="how long to wait in total for a busy machine to become quiet (default: 0; with --out 120, or 5 "
        "if several back ends of your own take turns)",
    )
    group.add_argument("--memory", action="store_true", help="also measure the peak memory of each case")
    group.add_argument("--fresh", action="store_true", help="start again, even if a run was interrupted")


def _add_output_options(group: Any) -> None:
    group.add_argument(
        "--out",
        type=lambda text: STANDARD_OUTPUT if text == "-" else _file(text),
        metavar="FILE",
        help="save every sample as CSV, for `cipherbench compare`; - means standard output",
    )
    group.add_argument(
        "--plot", type=_file, metavar="FILE", help="save a plot of speed against size, as PNG, PDF or SVG"
    )
    _add_formats(group)
    group.add_argument("--quiet", action="store_true", help="show no progress bar")


def _add_compare(commands: Any) -> None:
    compare = _add_command(
        commands,
        "compare",
        summary="show what is slower or faster, between two runs or two back ends",
        description="Compare two runs case by case or, with --baseline, the back ends that took turns in one "
        "run, which is much more exact. A run is a file that `cipherbench bench --out` wrote, or a study's "
        "samples.csv, or - for standard input.",
        epilog=_COMPARE_EPILOG,
    )
    compare.add_argument("before", type=_run_file, help="the baseline run or, with --baseline, the only run")
    compare.add_argument("after", type=_run_file, nargs="?", help="the run to compare with it")
    compare.add_argument(
        "--baseline", metavar="BACKEND", help="compare the run's other back ends with this one"
    )
    compare.add_argument(
        "--fail-slower",
        type=_percentage,
        metavar="PERCENT",
        help="exit with status 1 if a case is clearly slower by more than this, such as 5%%, or with "
        "status 4 if a slowdown of twice as much cannot be ruled out",
    )
    _add_formats(compare)


def _add_new_study(commands: Any) -> None:
    new_study = _add_command(
        commands,
        "new-study",
        summary="start a notebook that reproduces a paper of your choice",
        description="Start a study in the current folder: a small working notebook with its settings and "
        "its pipeline, which you then adapt to test the claims of a paper.",
    )
    new_study.add_argument("name", metavar="NAME", help="the name of the study, such as my_paper")


def _file(text: str) -> Path:
    if not text or text.endswith(("/", os.sep)):
        raise argparse.ArgumentTypeError(f"must name a file; got {text!r}")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises an error for `~name.csv`)


def _run_file(text: str) -> Path:
    return STANDARD_INPUT if text == "-" else _file(text)


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more; got {text!r}")
    return int(text)


def _percentage(text: str) -> float:
    """Return `5%` or `5` as 0.05. A bare `0.05` is refused, because it could mean 5% or 0.05%."""
    match = re.fullmatch(r"\s*(?P<number>\d*[.,]?\d+)\s*(?P<sign>%?)\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"must be a percentage, such as 5%; got {text!r}")
    number = float(match["number"].replace(",", "."))
    if not match["sign"] and 0 < number < 1:
        raise argparse.ArgumentTypeError(f"{text} is ambiguous: write {100 * number:g}% or {number:g}%")
    return number / 100
