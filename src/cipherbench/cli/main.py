"""The arguments, and the exit status. Each command loads only when it runs, so that `--help` is quick."""

import argparse
import importlib
import io
import os
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from cipherbench import __version__
from cipherbench.cli import BROKEN, INTERRUPTED, MISTAKE, PIPE_CLOSED
from cipherbench.errors import BackendUnavailable, VerificationError
from cipherbench.measure.atomic_write import STANDARD_INPUT, STANDARD_OUTPUT

PROCESSES, REPEATS = 6, 4


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISTAKE, f"{self.prog}: {_one_line(message)}. See `{self.prog} --help`.\n")


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name must not be what ends a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = importlib.import_module(f"{__package__}.{arguments.command.replace('-', '_')}").run(
            arguments
        )
        print(end="", flush=True)
    except BaseException as error:  # A library may also call sys.exit, or panic.
        status, message = _explained(error)
        with suppress(OSError):
            if message:
                print(f"cipherbench: {_one_line(message)}", file=sys.stderr)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # Python would try again as it exits, complain, and change the status.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _explained(error: BaseException) -> tuple[int, str]:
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
    place = traceback.extract_tb(error.__traceback__)[-1]
    return BROKEN, f"Crashed at {Path(place.filename).name}:{place.lineno}: {type(error).__name__}: {error}"


def _one_line(message: str) -> str:
    return " ".join(message.split())


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cipherbench", description="Measure symmetric ciphers, each verified before it is timed."
    )
    parser.add_argument("--version", action="version", version=f"cipherbench {__version__}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="{doctor,bench,compare,new-study}"
    )

    def command(name: str, purpose: str, example: str | None = None) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            epilog=example and f"Example: cipherbench {name} {example}",
        )
        added.add_argument("--json", action="store_true", help="print JSON instead of text")
        return added

    command("doctor", "List the back ends and runtimes, and what would disturb timing here.")
    _bench_options(
        command(
            "bench",
            "Verify and time ciphers, and rank them. Ctrl-C keeps what was measured.",
            "--cipher aes-256-gcm --cipher chacha20 --size 1KiB --size 16MiB --out before.csv",
        )
    )
    compare = command(
        "compare", "Say what got slower or faster between two runs.", "before.csv after.csv --fail-slower 5%"
    )
    for name in ("before", "after"):
        compare.add_argument(
            name,
            type=lambda text: STANDARD_INPUT if text == "-" else _file(text),
            help="a file that `bench --out` wrote, a study's samples.csv, or - for standard input",
        )
    compare.add_argument(
        "--fail-slower",
        type=_per_cent,
        metavar="PERCENT",
        help="exit with status 1 if a case surely takes more than this much longer, such as 5%%, "
        "and 4 if that cannot be judged",
    )
    purpose = "Start a study of a paper of your own, in the current folder."
    new_study = commands.add_parser("new-study", help=purpose, description=purpose)
    new_study.add_argument("name", metavar="NAME", help="such as my_paper")
    return parser


def _bench_options(bench: argparse.ArgumentParser) -> None:
    cases = bench.add_argument_group("what to measure (each may have several values)")

    def several(flag: str, metavar: str, purpose: str, **options: Any) -> None:
        cases.add_argument(flag, action="extend", nargs="+", metavar=metavar, help=purpose, **options)

    several("--cipher", "NAME", "such as aes-256-gcm, or `all` (default: a survey, encrypting only)")
    several("--backend", "NAME", "such as openssl or numba-simd (default: all that work here)")
    several(
        "--size", "SIZE", "such as 4k or 16MiB (default: 1KiB and 256KiB, or with --data each file whole)"
    )
    several("--data", "PATH", "a file or a folder (default: seeded random bytes)")
    several("--operation", "NAME", "encrypt or decrypt (default: both)", type=str.lower)
    several("--timer", "NAME", "cipher, call, setup, kernel or file (default: cipher)", type=str.lower)
    several("--threads", "N", "(default: 1)", type=_count)
    several("--messages", "N", "to a call (default: 1); with more, sizes default to 64 and 1KiB", type=_count)
    several("--plugin", "FILE.py", "a script that adds ciphers, back ends or libraries", type=_file)

    method = bench.add_argument_group("how")
    method.add_argument(
        "--processes",
        type=_count,
        default=PROCESSES,
        metavar="N",
        help="fresh ones, in turn (default: %(default)s)",
    )
    method.add_argument(
        "--repeats", type=_count, default=REPEATS, metavar="N", help="samples in each (default: %(default)s)"
    )
    method.add_argument(
        "--patience",
        type=float,
        metavar="SECONDS",
        help="the longest to wait, in all, while the machine is disturbed (default: 120 with --out, else 0)",
    )
    method.add_argument("--memory", action="store_true", help="also read each case's peak memory")
    method.add_argument("--fresh", action="store_true", help="start again, and resume no interrupted run")

    output = bench.add_argument_group("output")
    output.add_argument(
        "--out",
        type=lambda text: STANDARD_OUTPUT if text == "-" else _file(text),
        metavar="FILE",
        help="save every sample as CSV; - is standard output",
    )
    output.add_argument(
        "--plot", type=_file, metavar="FILE", help="draw speed against size, as PNG, PDF or SVG"
    )
    output.add_argument("--quiet", action="store_true", help="show no progress bar")


def _file(text: str) -> Path:
    if not text or text.endswith(("/", os.sep)):
        raise argparse.ArgumentTypeError(f"must name a file; got {text!r}")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises an error for `~name.csv`)


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more; got {text!r}")
    return int(text)


def _per_cent(text: str) -> float:
    if not (match := re.fullmatch(r"\s*(\d*[.,]?\d+)\s*(%?)\s*", text)):
        raise argparse.ArgumentTypeError(f"must be a percentage, such as 5%; got {text!r}")
    number = float(match[1].replace(",", "."))
    if not match[2] and 0 < number < 1:
        raise argparse.ArgumentTypeError(f"{text} is ambiguous: write {100 * number:g}% or {number:g}%")
    return number / 100
