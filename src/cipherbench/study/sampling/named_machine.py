"""What the parameter `machine` means when it is the label of a recorded run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cipherbench.measure.progress import say
from cipherbench.measure.system import machine
from cipherbench.study.folders import recorded, storage
from cipherbench.study.project import Project


def run_named_by(project: Project, study: str, parameters: Mapping[str, Any]) -> Path | None:
    """The recorded run that `machine` names, when there is neither a cluster nor a saved run to choose from.

    The result is None if there is such a choice, or if this very machine is meant.
    """
    has_a_choice = parameters.get("samples_from") is not None or parameters.get("scheduler") is not None
    if has_a_choice or parameters.get("machine") is None:
        return None
    name = str(parameters["machine"])
    own_names = [each for each in (machine.key(), os.environ.get(machine.LABEL_VARIABLE)) if each]
    if name in own_names:
        return None
    runs = {run.parent.name: run for run in recorded.runs(project.recorded, study=study)}
    if name not in runs:
        labels = f"The labels are {', '.join(runs)}." if runs else "None is recorded."
        raise ValueError(
            f"machine must name this machine ({' or '.join(own_names)}) or a recorded run of {study}; "
            f"got {name!r}. {labels}"
        )
    return runs[name]


def runs_to_read(project: Project, folders: Sequence[Path], requested: object) -> list[Path]:
    """Narrow the folders of `samples_from`, if `machine` is the label of one. That one then comes first.

    A label names one run, so no other run of its machine is pooled with it. Every other recorded machine is
    shown by one run too, the first that is named.
    """
    labels = {folder: recorded.label_of(project.recorded, folder) for folder in folders}
    named = [folder for folder in folders if requested is not None and labels[folder] == str(requested)]
    if not named:
        return list(folders)
    kept = named[:1]
    taken = set(storage.read_machines(named[0]))
    for folder in (each for each in folders if each not in named):
        keys = set(storage.read_machines(folder))
        if keys & taken:
            say(f"Left out: {project.shown(folder)}, a further run of a machine that is shown already.")
            continue
        kept.append(folder)
        if labels[folder]:
            taken |= keys
    return kept


def recorded_names(project: Project, folders: Sequence[Path]) -> dict[str, str]:
    """The label of each machine whose samples all come from recorded folders, by its key."""
    labels: dict[str, list[str]] = {}
    for folder in folders:
        keys = storage.read_machines(folder)
        # The machines of a cluster share one recorded label, so it cannot tell them apart.
        label = recorded.label_of(project.recorded, folder) if len(keys) == 1 else None
        for key in keys:
            labels.setdefault(key, []).append(label or "")
    return {key: " + ".join(dict.fromkeys(each)) for key, each in labels.items() if all(each)}
