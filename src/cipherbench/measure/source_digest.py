"""Digests of source code, which keep the samples of two versions of it apart.

A digest is of what the code does. Comments, docstrings, layout and line ends do not count, and it is the
same under every supported version of Python.
"""

import ast
import contextlib
import functools
import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from cipherbench.measure.files.atomic_write import write_whole

PACKAGE_FOLDER = Path(__file__).parent.parent
_SOURCE_SUFFIXES = (".py", ".c", ".h", ".cs", ".java", ".vb", ".proj", ".config")
_COMMENT_MARKS = {".cs": b"//", ".java": b"//", ".vb": b"'"}
_CACHE_NAME = "source_digest.txt"
_THIS_MODULE_AS_LOADED = Path(__file__).read_bytes()
"""Part of the cache's key, so that a process that outlives an upgrade stores no digest by the old rules."""


def of_tree(tree: ast.AST) -> str:
    """The digest of a syntax tree: a module, a notebook's cell or a single statement."""
    return _hash([_as_text(tree).encode()])


def of_file(path: Path) -> str:
    """The digest of a source file in any language. Any other file is taken byte for byte."""
    return _of_content(path.read_bytes(), path.suffix)


def of_modules(*modules: ModuleType) -> str:
    """The digest of these imported modules, without the modules that they import."""
    return _hash(of_file(Path(str(module.__file__))).encode() for module in modules)


def source_files(folder: Path) -> list[Path]:
    """The source files in and below a folder, in every language, in the same order on every system."""
    found = []
    for path in folder.iterdir():
        if path.name == "__pycache__" or path.name.startswith("."):
            continue
        if path.is_dir():
            found += source_files(path)
        elif path.suffix in _SOURCE_SUFFIXES:
            found.append(path)
    return sorted(found, key=Path.as_posix)


@functools.cache
def code_digest() -> str:
    """The digest of the whole package.

    Every worker process calls this to check that it runs the same code as its parent. Parsing the package
    takes far longer than reading it, so the result is kept on disk with a hash of the files' bytes.
    """
    files = {path: path.read_bytes() for path in source_files(PACKAGE_FOLDER)}
    names = [path.relative_to(PACKAGE_FOLDER).as_posix().encode() for path in files]
    hash_of_bytes = _hash([_THIS_MODULE_AS_LOADED, *names, *files.values()])
    for cache in _cache_files():
        with contextlib.suppress(OSError, ValueError):
            cached_for, digest = cache.read_text("ascii").split()
            if cached_for == hash_of_bytes:
                return digest

    digests = [_of_content(content, path.suffix).encode() for path, content in files.items()]
    digest = _hash([*names, *digests])
    for cache in _cache_files():
        with contextlib.suppress(OSError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            write_whole(cache, f"{hash_of_bytes} {digest}\n".encode())
            break
    return digest


def _cache_files() -> Iterator[Path]:
    """The places for the cached digest. The second one serves an installation that is read-only."""
    yield PACKAGE_FOLDER / "__pycache__" / _CACHE_NAME
    import platformdirs

    yield platformdirs.user_cache_path("cipherbench") / _CACHE_NAME


def _hash(pieces: Iterable[bytes]) -> str:
    hashes = b"".join(hashlib.sha256(piece).digest() for piece in pieces)
    return hashlib.sha256(hashes).hexdigest()[:16]


def _of_content(content: bytes, suffix: str) -> str:
    if suffix == ".py":
        with contextlib.suppress(SyntaxError, ValueError):  # Importing the module will report the error.
            return of_tree(ast.parse(content))
    if suffix in _SOURCE_SUFFIXES:
        content = content.replace(b"\r\n", b"\n")
    if suffix in _COMMENT_MARKS:
        content = _without_line_comments(content, _COMMENT_MARKS[suffix])
    return _hash([content])


def _without_line_comments(source: bytes, mark: bytes) -> bytes:
    """Remove the comments that can be told from a string without parsing the language.

    If no quote follows the mark on its line, the mark is not inside a string. That does not hold where a
    string or a block comment may span lines, so such a file is left as it is.
    """
    lines = source.split(b"\n")
    if b"/*" in source or any(line.count(b'"') % 2 for line in lines):
        return source
    comment = re.compile(re.escape(mark) + b'[^"]*$')
    code_lines = (comment.sub(b"", line).strip() for line in lines)
    return b"\n".join(line for line in code_lines if line)


def _as_text(node: object) -> str:
    """Write a tree out like `ast.dump`, but in a form that does not depend on the version of Python.

    Empty fields are left out, because each version adds some.
    """
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Python 3.12 may put empty strings between an f-string's parts.
        parts = [part for part in node.values if not (isinstance(part, ast.Constant) and part.value == "")]
        return f"JoinedStr({_as_text(parts)})"
    if isinstance(node, ast.AST):
        fields = [(name, value) for name, value in ast.iter_fields(node) if name != "ctx"]
        texts = [f"{name}={text}" for name, value in fields if (text := _as_text(value)) not in ("", "[]")]
        return f"{type(node).__name__}({','.join(texts)})"
    if isinstance(node, list):
        return f"[{','.join([_as_text(each) or 'None' for each in node if not is_docstring(each)])}]"
    return "" if node is None else ascii(node)


def is_docstring(node: object) -> bool:
    """Whether this is a string that stands alone as a statement, as it also does below a constant."""
    return (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and type(node.value.value) is str
    )
