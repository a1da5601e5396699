"""Keeping a run in git, for readers without the hardware or the hours."""

import gzip
import re
from pathlib import Path

from cipherbench.study import atomic_folder, storage


def check_label(label: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", label):
        raise ValueError(f"A label is letters, digits, '.', '_' and '-', such as colab-t4; got {label!r}.")


def record(results: Path, kept: Path) -> None:
    """Copy one study's folder, less its report and figures, which `samples_from` makes again."""
    samples, machines = storage.read_runs([results])
    if (kept / "machine.json").exists() and (
        earlier := storage.read_machines(kept)
    ).keys() != machines.keys():
        raise ValueError(
            f"{kept} holds a run of another machine, {', '.join(earlier)}. Choose another label."
        )
    if (kept / "samples.csv.gz").exists():
        held, offered = (set(each["profile"]) for each in (storage.read_samples(kept), samples))
        if "paper" in held - offered:
            raise ValueError(
                f"{kept} holds a run of the paper profile, and {results} does not. "
                "Choose another label, or set CIPHERBENCH_PROFILE=paper."
            )
    names = ["verdicts.csv", "machine.json", storage.UNFINISHED, "tables/*.csv"]
    paths = [path for name in names for path in results.glob(name)]
    if ours := atomic_folder.written_in(results):  # What a person added to the folder is not recorded.
        paths = [path for path in paths if path.relative_to(results).as_posix() in ours]
    files = {path.relative_to(results).as_posix(): path.read_bytes() for path in paths}
    files["samples.csv.gz"] = gzip.compress((results / "samples.csv").read_bytes(), mtime=0)
    storage.write_folder(kept, files)
