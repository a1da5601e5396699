"""Where `bench` puts its samples and its figure, without costing a file that is there already."""

import argparse
import io
import os
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd

from cipherbench.measure import discovery
from cipherbench.measure.atomic_write import STANDARD_OUTPUT, descriptor, is_stream, write_whole
from cipherbench.measure.csv_tables import csv_bytes, holds_samples, read_samples, write_samples
from cipherbench.measure.memory import require_disk
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.regression import is_partial
from cipherbench.sizes import MiB

_PLOT_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def check(arguments: argparse.Namespace) -> None:
    """Now, and not after the measuring."""
    out, plot = arguments.out, arguments.plot
    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise ValueError(f"--plot must end in {', '.join(_PLOT_FORMATS)}; got {plot}.")
    if plot and arguments.timer and set(arguments.timer) == {"setup"}:
        raise ValueError("--plot draws speeds, and the setup timer has none. Add --timer cipher.")
    if arguments.json and is_standard_output(out):
        raise ValueError("--out and --json would both write to standard output. Give --out a file.")
    taken = {os.path.realpath(Path(path).expanduser()): "--data" for path in arguments.data or ()}
    for flag, path in {"--out": out, "--plot": plot}.items():
        if path:
            _require_writable(flag, path)
            if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
                raise ValueError(f"{flag} would overwrite {path}, which {other} names too.")
    if out and _has_content(out) and not holds_samples(out):
        raise ValueError(
            f"--out would overwrite {out}, which is not a table of samples. Choose another name."
        )
    if plot and _has_content(plot) and arguments.data:
        alike = (each.path for each in discovery.find(arguments.data) if each.size == plot.stat().st_size)
        if any(map(plot.samefile, alike)):
            raise ValueError(f"--plot would overwrite {plot}, which is among the files of --data.")


def _require_writable(flag: str, path: Path) -> None:
    if (number := descriptor(path)) is not None:
        try:
            os.write(number, b"")
        except OSError:
            raise ValueError(f"{flag} cannot be written: {path} is not open for writing.") from None
        return
    with suppress(FileNotFoundError):
        path.stat()  # Names a loop of links, or a name that is too long.
    if path.is_dir() or path.is_socket():
        raise ValueError(
            f"{flag} must name a file, and {path} is a {'folder' if path.is_dir() else 'socket'}."
        )
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"{flag} cannot be written: {path} is read-only.")
    if not is_stream(path):
        folder = path.resolve().parent if path.is_symlink() else path.parent
        if not folder.is_dir():
            raise ValueError(f"{flag} cannot be written: there is no folder {folder}.")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{flag} cannot be written: the folder of {path} is read-only.")
        require_disk(MiB, folder, flag)


def is_standard_output(path: Path | None) -> bool:
    """Under any name, such as that of the file into which the shell sends it."""
    if path == STANDARD_OUTPUT:
        return True
    with suppress(OSError):
        return path is not None and path != Path(os.devnull) and os.path.samestat(path.stat(), os.fstat(1))
    return False


def save_samples(samples: pd.DataFrame, path: Path) -> None:
    if is_standard_output(path) and path.suffix.lower() != ".gz":
        sys.stdout.buffer.write(csv_bytes(samples))
        sys.stdout.flush()
        return
    if is_partial(samples) and _has_content(path):  # Part of a run takes the place only of another part.
        path = _beside(path)
        while _has_content(path) and not _holds_a_partial_run(path):
            path = _beside(path)
    write_samples(samples, path)
    say(f"Saved {len(samples):,} samples in {path}.")


def save_plot(samples: pd.DataFrame, path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    from cipherbench.measure.plots.standard import plot_speed

    if is_partial(samples) and _has_content(path):
        path = _beside(path)
    content = io.BytesIO()
    plot_speed(samples).savefig(content, format=path.suffix[1:].lower(), dpi=150)
    write_whole(path, content.getvalue())
    say(f"Saved the figure in {path}.")


def _has_content(path: Path) -> bool:
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def _holds_a_partial_run(path: Path) -> bool:
    with suppress(ValueError):
        return holds_samples(path) and is_partial(read_samples(path))
    return False


def _beside(path: Path) -> Path:
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(ending)}.partial{ending}")
