"""The folder of recorded runs, in which a run lies at `<label>/<study>`. A label belongs to one machine."""

import re
from pathlib import Path

from cipherbench.study.folders import storage


def runs(root: Path, study: str | None = None, label: str | None = None) -> list[Path]:
    """The folder of each recorded run, or of those of one study or one label."""
    folders = sorted(each for each in root.glob("[!.]*/[!.]*/") if storage.has_samples(each))
    return [each for each in folders if study in (None, each.name) and label in (None, each.parent.name)]


def label_of(root: Path, folder: Path) -> str | None:
    """The label of a study's folder of results, or None if it is not a recorded one."""
    label_folder = folder.resolve().parent
    return label_folder.name if label_folder.parent == root.resolve() else None


def stem_and_number(label_folder: Path) -> tuple[str, int]:
    """Split `zen-3-2` into `zen-3` and 2. The 3 of `zen-3` is part of a name, as there is no label `zen`."""
    numbered = re.fullmatch(r"(.+)-([1-9]\d*)", label_folder.name)
    if numbered and label_folder.with_name(numbered[1]).is_dir():
        return numbered[1], int(numbered[2])
    return label_folder.name, 1


def machine_keys(root: Path) -> dict[str, str]:
    """The key of the machine that each label stands for. Of a cluster, that is the analysed machine."""
    return {folder.parent.name: next(iter(storage.read_machines(folder))) for folder in runs(root)}
