"""The files that a user names in place of a built-in dataset."""

import os
from pathlib import Path
from typing import Any

from cipherbench.measure.discovery import MOST_TIMED
from cipherbench.measure.inputs import Input, from_user
from cipherbench.measure.selection import listed


def existing_path(setting: Any, base: Path) -> Path | None:
    """The file or folder that a setting names, if there is one. A relative path starts from `base`."""
    if not isinstance(setting, str | os.PathLike):
        return None
    path = base / Path(setting).expanduser()
    return path if path.exists() else None


def existing_file(setting: Any, base: Path, rule: str) -> Path:
    """The file that a setting names. `rule` tells the user what the setting may be, if it names none."""
    path = existing_path(setting, base)
    if path is None or not path.is_file():
        raise ValueError(f"{rule}; got {setting!r}, which is neither.")
    return path


def own_files(source: Any, base: Path) -> list[Input]:
    """An input for each whole file, smallest first. `source` is a file, a folder, or a list of those."""
    paths = []
    for setting in listed(source, "files", lambda setting: setting):
        path = existing_path(setting, base)
        if path is None:
            raise ValueError(f"files must be 'generated', or the paths of files or folders; got {setting!r}.")
        contents = sorted(path.iterdir()) if path.is_dir() else [path]
        if not contents:
            raise ValueError(f"The folder {setting} holds no files.")
        if len(contents) <= MOST_TIMED:
            paths.extend(contents)
        else:
            paths.append(path)  # Given the folder itself, `from_user` times a sample of its files.
    return sorted(from_user(paths, [None]), key=lambda file: file.size)
