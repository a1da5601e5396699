"""A user's own files, to be timed in place of the synthetic ones."""

from pathlib import Path
from typing import Any

from cipherbench.datasets.paths import existing_path
from cipherbench.measure.files.discovery import MOST_TIMED, is_left_by_a_tool
from cipherbench.measure.inputs import Input
from cipherbench.measure.one_or_many import listed
from cipherbench.measure.user_data import inputs_from


def own_files(source: Any, base: Path) -> list[Input]:
    """An input for each whole file, smallest first. `source` is a file, a folder, or a list of those."""
    paths = []
    for setting in listed(source, "files", lambda setting: setting):
        path = existing_path(setting, base)
        if path is None:
            raise ValueError(f"files must be 'generated', or the paths of files or folders; got {setting!r}.")
        contents = [path]
        if path.is_dir():
            contents = sorted(each for each in path.iterdir() if not is_left_by_a_tool(each.name))
        if not contents:
            raise ValueError(f"The folder {setting} holds no files.")
        if len(contents) <= MOST_TIMED:
            paths.extend(contents)
        else:
            paths.append(path)  # Given the folder itself, `inputs_from` times a sample of its files.
    return sorted(inputs_from(paths, [None]), key=lambda file: file.size)
