"""The reader's own files that a notebook uses: modules that it imports, scripts, C libraries and data.

They are found by reading the code, since DVC must know whether to measure before any cell has run.
"""

import ast
import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import all_suffixes
from pathlib import Path

_CODE_SUFFIXES = (".py", ".ipy", ".c", ".h", ".cpp", ".cu", ".so", ".dylib", ".dll")
_LONGEST_PATH = 255
_WRITING_CALL = re.compile(r"\.(to_\w+|write\w*|save\w*|dump)$")


def helper_files(cells: Iterable[ast.Module], homes: Sequence[Path]) -> list[Path]:
    """What these cells use, and what that uses in turn. Relative paths and imports start in `homes`."""
    folders = [*homes, *(Path(entry) for entry in sys.path if _may_hold_helpers(entry))]
    found: list[Path] = []
    pending: list[tuple[ast.Module, Path | None]] = [(cell, None) for cell in cells]
    for tree, file in pending:
        bases = [*homes, file.parent] if file else homes
        named = [base / text for text in _texts(tree) for base in bases]
        # A folder that the code names may be one that it adds to `sys.path`.
        folders += [path for path in named if os.path.isdir(path) and path not in folders]  # noqa: PTH112
        candidates = [path for path in named if _is_code(path)]
        candidates += _imported(tree, file, folders)
        # Unlike Path's methods, these functions take any text, such as one that is too long for a name.
        for path in (each.resolve() for each in candidates if os.path.isfile(each)):  # noqa: PTH113
            if path not in found:
                found.append(path)
                if module := syntax_tree(path):
                    pending.append((module, path))
    return sorted(found)


def data_files(trees: Sequence[ast.Module], homes: Sequence[Path]) -> list[Path]:
    """The files other than code whose paths this code spells out, less those that it plainly writes."""
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    written = {text for call in calls if _writes(call) for text in _texts(call)}
    texts = {text for tree in trees for text in _texts(tree)} - written
    paths = (home / text for text in texts for home in homes)
    return sorted({path for path in paths if os.path.isfile(path) and not _is_code(path)})  # noqa: PTH113


def _writes(call: ast.Call) -> bool:
    function = ast.unparse(call.func)
    opens_to_write = function.endswith("open") and bool(_texts(call) & {"w", "wb", "a", "ab"})
    return opens_to_write or bool(_WRITING_CALL.search(function))


def _is_code(path: Path) -> bool:
    return not set(path.suffixes).isdisjoint(_CODE_SUFFIXES)


def syntax_tree(path: Path) -> ast.Module | None:
    """None for a file of another language, and for a broken module, which its import will report."""
    try:
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    except (SyntaxError, ValueError):
        return None


def helper_digests(files: Iterable[Path]) -> list[str]:
    """Each file's name and digest. Comments, layout, line ends and the project's place do not count."""
    digests = []
    for path in files:
        tree = syntax_tree(path)
        content = ast.unparse(tree).encode() if tree else path.read_bytes()
        digests.append(f"{path.name} {hashlib.sha256(content).hexdigest()[:16]}")
    return sorted(digests)


def _may_hold_helpers(entry: str) -> bool:
    """A folder of `PYTHONPATH` or of an editable install, and not of Python or installed packages."""
    folder = Path(entry)
    return (
        folder.is_absolute()
        and folder.is_dir()
        and not folder.is_relative_to(sysconfig.get_path("stdlib"))
        and folder.name not in ("site-packages", "dist-packages")
        and not any(folder.glob("*.dist-info"))
    )


def _texts(tree: ast.AST) -> set[str]:
    """The strings that could be paths, and their words, since `%run -i helper.py` is one string."""
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    texts = {each for each in constants if isinstance(each, str) and 0 < len(each) < _LONGEST_PATH}
    return texts | {word for text in texts for word in text.split() if word.endswith(_CODE_SUFFIXES)}


def _imported(tree: ast.Module, file: Path | None, folders: Sequence[Path]) -> Iterator[Path]:
    """Every file that one of its imports could load, whether that exists or not."""
    for node in ast.walk(tree):
        names, places = list[str](), folders
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            if node.level:
                places = file.parents[node.level - 1 : node.level] if file else []
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            names = [str(each.value) for each in node.args[:1] if isinstance(each, ast.Constant)]
        for name in names:
            if name.partition(".")[0] != "cipherbench":  # It has a digest of its own.
                for place in places:
                    yield from _files_of(name, place)


def _files_of(module: str, folder: Path) -> Iterator[Path]:
    for part in module.split("."):
        yield from (folder / f"{part}{suffix}" for suffix in all_suffixes())
        folder = folder / part
        yield folder / "__init__.py"
