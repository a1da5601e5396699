"""`cipherbench bench`."""

import argparse
import io
import os
from pathlib import Path

import pandas as pd

from cipherbench.cipher import OPERATIONS
from cipherbench.cli import status
from cipherbench.cli.bench_report import report
from cipherbench.measure.csv_files import write_samples
from cipherbench.measure.progress import say
from cipherbench.measure.request import PATIENCE, Interrupted, benchmark
from cipherbench.measure.resources import require_disk
from cipherbench.sizes import MiB
from cipherbench.whole_files import write_whole

SURVEY = ["aes-128-ctr", "aes-256-gcm", "chacha20", "des-ctr", "3des-ctr", "blowfish-ctr", "rc6-ctr", "rc4"]
SIZES = ["1 KiB", "256 KiB"]
_PLOT_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")


def run(arguments: argparse.Namespace) -> int:
    _check_outputs(arguments)
    try:
        samples, interrupted = _measure(arguments), False
    except Interrupted as interruption:
        samples, interrupted = interruption.samples, True
        if samples.empty:
            raise
    try:  # The samples first, since a closed pipe would end the program. The table even if the disk is full.
        if arguments.out:
            path = _beside_an_earlier(arguments.out) if interrupted else arguments.out
            write_samples(samples, path)
            say(f"Saved {len(samples):,} samples in {path}.")
        if arguments.plot:
            _plot(samples, _beside_an_earlier(arguments.plot) if interrupted else arguments.plot)
    finally:
        report(samples, arguments.json, interrupted)
    if interrupted:
        say("Interrupted: this is what was measured so far. The same command goes on from here.")
    return status.INTERRUPTED if interrupted else status.DONE


def _measure(arguments: argparse.Namespace) -> pd.DataFrame:
    named = arguments.cipher
    usual_patience = PATIENCE if arguments.out else 0  # A run that is kept may be compared.
    return benchmark(
        None if named and "all" in map(str.lower, named) else named or SURVEY,
        arguments.backend,
        arguments.size or (None if arguments.data else SIZES),
        data=arguments.data,
        operations=arguments.operation or (OPERATIONS if named else "encrypt"),
        timers=arguments.timer or "cipher",
        threads=arguments.threads or 1,
        repeats=arguments.repeats,
        processes=arguments.processes,
        patience=usual_patience if arguments.patience is None else arguments.patience,
        memory=arguments.memory,
        progress=not arguments.quiet,
    )


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Now, and not after the measuring."""
    if arguments.plot and arguments.plot.suffix.lower() not in _PLOT_FORMATS:
        raise ValueError(f"--plot must end in {', '.join(_PLOT_FORMATS)}; got {arguments.plot}.")
    if arguments.plot and arguments.timer and set(arguments.timer) == {"setup"}:
        raise ValueError("--plot draws speeds, and the setup timer has none. Add --timer cipher.")
    taken = {Path(path).resolve(): "--data" for path in arguments.data or ()}
    for flag, path in {"--out": arguments.out, "--plot": arguments.plot}.items():
        if path is None or (path.exists() and not path.is_file() and not path.is_dir()):
            continue
        if taken.setdefault(path.resolve(), flag) != flag:
            raise ValueError(f"{flag} would overwrite {path}, which {taken[path.resolve()]} names too.")
        folder = path.resolve().parent
        if path.is_dir():
            raise ValueError(f"{flag} must name a file, and {path} is a folder.")
        if not folder.is_dir():
            raise ValueError(f"{flag} cannot be written: there is no folder {path.parent}.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"{flag} cannot be written: {path} or its folder is read-only.")
        require_disk(MiB, folder, flag)


def _beside_an_earlier(path: Path) -> Path:
    """Part of a run must not take the place of a whole one."""
    return path.with_stem(f"{path.stem}.partial") if path.is_file() and path.stat().st_size else path


def _plot(samples: pd.DataFrame, path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    from cipherbench.plots.speed import plot_speed

    content = io.BytesIO()
    plot_speed(samples).savefig(content, format=path.suffix[1:].lower(), dpi=150)
    write_whole(path, content.getvalue())
    say(f"Saved the figure in {path}.")
