"""Numba's cache on disk, made safe against a power cut and a full disk.

Numba trusts its files: an empty one raises an error for ever, and a hole in one is run as machine code. So
a kernel's files are used only while they match the checksum that was written beside them.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from numba.core.caching import FunctionCache

from cipherbench.crypto import notices

Compiled = TypeVar("Compiled")


def cached(function: Callable[..., Any], build: Callable[[bool], Compiled]) -> Compiled:
    """What `build(cache)` returns. It compiles `function`, whose qualified name must be its alone."""
    try:
        folder = Path(FunctionCache(function).cache_path)
    except RuntimeError:
        problem = "no folder is writable"
    else:
        try:
            return _checked(folder, function.__qualname__, build)
        except OSError as error:
            problem = error.strerror or str(error)
    print(
        f"A compiled kernel cannot be kept: {problem}. Set NUMBA_CACHE_DIR to keep it.", file=notices.stream()
    )
    return build(False)


def _checked(folder: Path, name: str, build: Callable[[bool], Compiled]) -> Compiled:
    """Two processes that do this at once may delete each other's files, which costs only a compilation."""
    seal, pattern = folder / f"{name}.crc32", f"*.{name}-*.nb[ic]"
    if (found := _checksums(folder, pattern)) != (seal.read_bytes() if seal.exists() else b""):
        found = b""
        for path in [seal, *folder.glob(pattern)]:
            path.unlink(missing_ok=True)
    compiled = build(True)
    if (now := _checksums(folder, pattern)) != found:
        seal.write_bytes(now)
    return compiled


def _checksums(folder: Path, pattern: str) -> bytes:
    lines = []
    for path in sorted(folder.glob(pattern)):
        with suppress(FileNotFoundError):
            lines.append(f"{zlib.crc32(path.read_bytes()):08x} {path.name}\n")
    return "".join(lines).encode()
