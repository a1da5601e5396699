"""The labels under which one machine's runs are recorded: `zen-3`, then `zen-3-2`, `zen-3-3` and so on."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from cipherbench.study.folders import recorded, storage

Machines = frozenset[str]
"""The keys of the machines on which a run was measured. There are several only for a cluster."""


def check_label(label: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", label):
        raise ValueError(f"A label is letters, digits, '.', '_' and '-', such as colab-t4; got {label!r}.")


def machines_of(run: Path) -> Machines:
    return frozenset(storage.read_machines(run))


def label_folders(first: Path, ours: Collection[Machines]) -> Iterator[Path]:
    """The folder of the label that was asked for, and then those of its numbered labels, without end.

    A first label of another machine is refused. A numbered one is passed over.
    """
    if others := _other_machines(first, ours):
        raise ValueError(f"{first} holds a run of another machine, {others}. Choose another label.")
    stem, number = recorded.stem_and_number(first)
    if _other_machines(first.with_name(stem), ours):
        stem, number = first.name, 1
    further = (first.with_name(f"{stem}-{each}") for each in itertools.count(number + 1))
    return itertools.chain([first], (each for each in further if not _other_machines(each, ours)))


def _other_machines(label_folder: Path, ours: Collection[Machines]) -> str:
    """The keys of the machines, other than ours, of any study under a label, as a text that may be empty."""
    if not ours:  # Text reports alone give no key to compare.
        return ""
    held = map(machines_of, recorded.runs(label_folder.parent, label=label_folder.name))
    return ", ".join(sorted({key for machines in held if machines not in ours for key in machines}))
