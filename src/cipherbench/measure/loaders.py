"""Loading the bytes of a buffer or a file, in this process or on another machine.

A loader is pickled for worker processes and for a cluster. Where possible the pickle holds no data, but only
the way to get it and a SHA-256 digest, which shows that both ends have the same bytes. In the messages here,
"the client" is the process that started the benchmark.
"""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.sizes import MiB


@dataclass(frozen=True)
class BufferLoader:
    """Returns a buffer when it is called. Its pickle holds `remake` if there is one, and else the bytes."""

    view: memoryview
    label: str
    digest: str
    remake: Callable[[], Buffer] | None

    def __call__(self) -> Buffer:
        return np.frombuffer(self.view, np.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.remake:
            return functools.partial, (_remake_buffer, self.remake, len(self.view), self.label, self.digest)
        return functools.partial, (np.frombuffer, bytes(self.view), np.uint8)


def _remake_buffer(remake: Callable[[], Buffer], size: int, label: str, digest: str) -> Buffer:
    view = byte_view(remake(), label)[:size]
    if hashlib.sha256(view).hexdigest() != digest:
        raise ValueError(f"This machine's {label} differs from the client's.")
    return np.frombuffer(view, np.uint8)


@dataclass(frozen=True)
class FileLoader:
    """Reads the first `size` bytes of a file. Unpickling it finds and checks that machine's own copy."""

    path: Path
    size: int

    def read(self) -> Buffer:
        return np.fromfile(self.path, np.uint8, self.size)

    def read_part(self, start: int, count: int) -> Buffer:
        part = np.fromfile(self.path, np.uint8, count, offset=start)
        if len(part) < count:
            raise ValueError(f"{self.path.name} had {self.size:,} bytes or more, and has become shorter.")
        return part

    def digest(self) -> str:
        return _file_digest(self.path.absolute(), self.size, self.path.stat().st_mtime_ns)

    def __reduce__(self) -> tuple[Any, ...]:
        absolute = self.path.absolute()
        candidates = [absolute]
        if absolute.is_relative_to(Path.cwd()):
            candidates.append(absolute.relative_to(Path.cwd()))
        if absolute.resolve() != absolute:  # A link such as /dev/stdin leads elsewhere in another process.
            candidates.append(absolute.resolve())
        return _find_local_copy, ([path.as_posix() for path in candidates], self.size, self.digest())


def _find_local_copy(candidates: list[str], size: int, digest: str) -> FileLoader:
    copies = [FileLoader(Path(path), size) for path in candidates if Path(path).is_file()]
    if not copies:
        paths = " or ".join(candidates)
        raise FileNotFoundError(f"Each machine reads its own copy of a file, and this one has no {paths}.")
    for copy in copies:
        if copy.digest() == digest:
            return copy
    raise ValueError(f"The content of {copies[0].path} differs from that of the client's copy.")


@functools.lru_cache
def _file_digest(path: Path, size: int, modified: int) -> str:
    """Hash the start of a file. `modified` is part of the cache's key, so an edited file is read again."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, MiB):
            digest.update(file.read(min(MiB, size - start)))
    return digest.hexdigest()
