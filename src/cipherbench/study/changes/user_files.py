"""The user's own files that a notebook uses: the modules that it imports, scripts, C libraries and data.

They are found by reading the code, since DVC must know whether to measure before any cell has run.
"""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import all_suffixes
from pathlib import Path

from cipherbench.measure import source_digest
from cipherbench.study.changes.package_modules import PACKAGE, is_within
from cipherbench.study.notebooks import syntax

_CODE_SUFFIXES = (".py", ".ipy", ".c", ".h", ".cpp", ".cu", ".so", ".dylib", ".dll")
_LONGEST_PATH = 255
_WRITING_METHOD = re.compile(r"\.(to_\w+|write\w*|save\w*|dump)$")
_WRITING_MODES = {"w", "wb", "a", "ab"}

# Unlike the methods of `Path`, these accept any text, even one that is too long to be a file's name.
_is_file, _is_folder = os.path.isfile, os.path.isdir


@dataclass(frozen=True)
class UserCode:
    """Some cells of a notebook, with the user's code files that they use, directly or through each other."""

    files: list[Path]
    trees: list[ast.Module]
    """The syntax trees of the cells, and then those of the files that are Python."""
    start_folders: Sequence[Path]
    """The folders in which relative paths and imports start."""

    @classmethod
    def used_by(cls, cells: Iterable[ast.Module], start_folders: Sequence[Path]) -> "UserCode":
        search_path = [*start_folders, *(Path(entry) for entry in sys.path if _may_hold_user_code(entry))]
        files: list[Path] = []
        to_read: list[tuple[ast.Module, Path | None]] = [(cell, None) for cell in cells]
        for tree, file in to_read:  # The list grows as modules are found.
            bases = [*start_folders, file.parent] if file else start_folders
            named = [base / text for text in sorted(_possible_paths(tree)) for base in bases]
            # A folder that the code names may be one that it adds to `sys.path`.
            search_path += [path for path in named if _is_folder(path) and path not in search_path]
            candidates = [*filter(_is_code, named), *_importable_files(tree, file, search_path)]
            for path in (each.resolve() for each in candidates if _is_file(each)):
                if path not in files:
                    files.append(path)
                    if module := syntax.parse_file(path):
                        to_read.append((module, path))
        return cls(sorted(files), [tree for tree, _ in to_read], start_folders)

    def file_digests(self) -> list[str]:
        """Each code file's name and digest. Comments, layout and the project's location do not count."""
        return sorted(f"{path.name} {source_digest.of_file(path)}" for path in self.files)

    def data_files(self) -> list[Path]:
        """The other files whose paths the code spells out, except those that it plainly writes."""
        calls = (node for tree in self.trees for node in ast.walk(tree) if isinstance(node, ast.Call))
        written = {text for call in calls if _writes_a_file(call) for text in _possible_paths(call)}
        texts = {text for tree in self.trees for text in _possible_paths(tree)} - written
        paths = (folder / text for text in texts for folder in self.start_folders)
        return sorted({path for path in paths if _is_file(path) and not _is_code(path)})


def _writes_a_file(call: ast.Call) -> bool:
    function = ast.unparse(call.func)
    if function.endswith("open") and syntax.strings(call) & _WRITING_MODES:
        return True
    return bool(_WRITING_METHOD.search(function))


def _is_code(path: Path) -> bool:
    return not set(path.suffixes).isdisjoint(_CODE_SUFFIXES)


def _may_hold_user_code(entry: str) -> bool:
    """Whether an entry of `sys.path` comes from `PYTHONPATH` or an editable installation."""
    folder = Path(entry)
    return (
        folder.is_absolute()
        and folder.is_dir()
        and not folder.is_relative_to(sysconfig.get_path("stdlib"))
        and folder.name not in ("site-packages", "dist-packages")
        and not any(folder.glob("*.dist-info"))
    )


def _possible_paths(tree: ast.AST) -> set[str]:
    """The strings that could be paths, and any names of code files in them, as in `%run -i helper.py`."""
    texts = {each for each in syntax.strings(tree) if 0 < len(each) < _LONGEST_PATH}
    return texts | {word for text in texts for word in text.split() if word.endswith(_CODE_SUFFIXES)}


def _importable_files(tree: ast.Module, file: Path | None, search_path: Sequence[Path]) -> Iterator[Path]:
    """Every file that one of the code's imports could load, whether it exists or not."""
    loaded = [each.loaded for each in syntax.imports(tree)]
    loaded += [syntax.Reference(name) for name in syntax.imports_by_name(tree) if name]
    for module, attributes in loaded:
        if is_within(module, PACKAGE):  # `used_code` follows those.
            continue
        folders = search_path
        level = len(module) - len(module.lstrip("."))
        if level:  # The import is relative.
            folders = file.parents[level - 1 : level] if file else []
        parts = [part for part in (*module.split("."), *attributes) if part]
        for folder in folders:
            yield from _files_of_module(parts, folder)


def _files_of_module(parts: Sequence[str], folder: Path) -> Iterator[Path]:
    for part in parts:
        yield from (folder / f"{part}{suffix}" for suffix in all_suffixes())
        folder = folder / part
        yield folder / "__init__.py"
