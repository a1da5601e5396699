"""Resolving a setting that is either the name of a built-in dataset or a path."""

import os
from pathlib import Path
from typing import Any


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
