"""Checking `--out` and `--plot` before anything is measured, so that neither a run nor a file gets lost."""

import argparse
import os
from contextlib import suppress
from pathlib import Path

from cipherbench.measure.csv_tables.sample_files import holds_samples
from cipherbench.measure.files import discovery
from cipherbench.measure.files.special_files import descriptor, is_standard_output, is_stream
from cipherbench.measure.statistics.column_names import SETUP_TIMERS
from cipherbench.measure.system.capacity import require_disk
from cipherbench.sizes import MiB

_PLOT_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def check(arguments: argparse.Namespace) -> None:
    """Raise an error if a file could not be written, or would overwrite something of the user's."""
    out, plot, data = arguments.out, arguments.plot, arguments.data or []
    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise ValueError(f"--plot must end in one of {', '.join(_PLOT_FORMATS)}; got {plot}.")
    if plot and arguments.timer and set(arguments.timer) <= set(SETUP_TIMERS):
        raise ValueError("--plot draws speeds, and the setup timer has none. Add --timer cipher.")
    if out and arguments.json and is_standard_output(out):
        raise ValueError("--out and --json would both write to standard output. Give --out a file.")

    flag_by_file = {os.path.realpath(Path(path).expanduser()): "--data" for path in data}
    flag_by_file |= {os.path.realpath(path): "--mix" for path in arguments.mix or ()}
    for flag, path in {"--out": out, "--plot": plot}.items():
        if path:
            _require_writable(flag, path)
            first_flag = flag_by_file.setdefault(os.path.realpath(path), flag)
            if first_flag != flag:
                raise ValueError(f"{flag} would overwrite {path}, which {first_flag} names too.")

    if out and has_content(out) and not holds_samples(out):
        raise ValueError(
            f"--out would overwrite {out}, which is not a table of samples. Choose another name."
        )
    if plot and has_content(plot) and _is_among(plot, data):
        raise ValueError(f"--plot would overwrite {plot}, which is among the files of --data.")


def has_content(path: Path) -> bool:
    """Return whether writing to this path would replace an ordinary file that is not empty."""
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def _is_among(path: Path, data: list[str]) -> bool:
    size = path.stat().st_size
    return any(file.size == size and path.samefile(file.path) for file in discovery.find(data))


def _require_writable(flag: str, path: Path) -> None:
    number = descriptor(path)
    if number is not None:
        try:
            os.write(number, b"")
        except OSError:
            raise ValueError(f"{flag} cannot be written: {path} is not open for writing.") from None
        return

    with suppress(FileNotFoundError):
        path.stat()  # This raises a clear error for a loop of links, or for a name that is too long.
    if path.is_dir() or path.is_socket():
        kind = "folder" if path.is_dir() else "socket"
        raise ValueError(f"{flag} must name a file, and {path} is a {kind}.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{flag} cannot be written: {path} is read-only.")
    if not is_stream(path):
        _require_writable_folder(flag, path)


def _require_writable_folder(flag: str, path: Path) -> None:
    folder = path.resolve().parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise ValueError(f"{flag} cannot be written: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"{flag} cannot be written: the folder of {path} is read-only.")
    require_disk(MiB, folder, flag)
