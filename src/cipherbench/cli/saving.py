"""Saving the samples and the plot of `cipherbench bench`.

An interrupted run never replaces a complete one. It is saved beside it, as `before.partial.csv`.
"""

import io
import sys
from pathlib import Path

import pandas as pd

from cipherbench.cli.destinations import has_content
from cipherbench.measure.csv_tables.sample_files import holds_samples, read_samples, write_samples
from cipherbench.measure.csv_tables.writer import csv_bytes
from cipherbench.measure.files.atomic_write import write_whole
from cipherbench.measure.files.special_files import is_standard_output
from cipherbench.measure.progress import say
from cipherbench.measure.statistics.changes import UNFINISHED, is_partial


def save_samples(samples: pd.DataFrame, path: Path) -> None:
    if unfinished := samples.attrs.get("unfinished"):
        samples = samples.assign(**{UNFINISHED: len(unfinished)})
    if is_standard_output(path) and path.suffix.lower() != ".gz":
        sys.stdout.buffer.write(csv_bytes(samples))
        sys.stdout.flush()
        return
    if is_partial(samples) and has_content(path):
        path = _partial_name(path)
        while has_content(path) and not _holds_a_partial_run(path):
            path = _partial_name(path)
    write_samples(samples, path)
    say(f"Saved {len(samples):,} samples in {path}.")


def save_plot(samples: pd.DataFrame, path: Path) -> None:
    import matplotlib  # It is slow to import, and most runs draw nothing.

    matplotlib.use("agg")  # This needs no display.
    from cipherbench.measure.plots.standard import plot_speed

    if is_partial(samples) and has_content(path):
        path = _partial_name(path)
    content = io.BytesIO()
    plot_speed(samples).savefig(content, format=path.suffix[1:].lower(), dpi=150)
    write_whole(path, content.getvalue())
    say(f"Saved the plot in {path}.")


def _holds_a_partial_run(path: Path) -> bool:
    try:
        return holds_samples(path) and is_partial(read_samples(path))
    except ValueError:
        return False


def _partial_name(path: Path) -> Path:
    """Turn `run.csv` into `run.partial.csv`, and `run.csv.gz` into `run.partial.csv.gz`."""
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(ending)}.partial{ending}")
