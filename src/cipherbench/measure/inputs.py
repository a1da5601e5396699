"""The messages that cases run on. An input knows its size before it is loaded."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.buffers import Buffer, byte_view

SEED = 2025


@dataclass(frozen=True)
class Input:
    label: str
    """What the bytes really are: the `data` column."""
    size: int
    version: str
    """Changes whenever the content does, so that a journal never mixes two."""
    load: Callable[[], Buffer] = field(compare=False, repr=False)


def random_bytes(size: int) -> Input:
    def load() -> Buffer:
        return np.random.PCG64(SEED).random_raw(-(-size // 8)).view(np.uint8)[:size]

    return Input("random bytes", size, str(SEED), load)


def from_buffer(buffer: Buffer, label: str, size: int | None = None) -> Input:
    """A buffer: whole, cut to `size`, or repeated up to it."""
    view = byte_view(buffer, "data")
    version = hashlib.sha256(view[:size]).hexdigest()
    return _fitted(label, len(view), size, version, lambda count: np.frombuffer(view, np.uint8, count))


def from_file(path: Path, label: str, size: int | None = None) -> Input:
    """A file's bytes: whole, cut to `size`, or repeated up to it."""
    with path.open("rb") as file:  # A missing or unreadable file is named now, not an hour into the run.
        status = os.fstat(file.fileno())
    version = f"{path.resolve()} {status.st_mtime_ns}"
    return _fitted(label, status.st_size, size, version, lambda count: np.fromfile(path, np.uint8, count))


def _fitted(label: str, available: int, size: int | None, version: str, read: Callable[[int], Any]) -> Input:
    if not available:
        raise ValueError(f"Data must be at least 1 byte long; {label} is empty.")
    wanted = size or available
    if wanted <= available:
        return Input(label, wanted, version, lambda: read(wanted))
    return Input(f"{label}, repeated", wanted, version, lambda: np.resize(read(available), wanted))


def from_user(items: Sequence[Any], sizes: Sequence[int | None]) -> list[Input]:
    """Each path or buffer at each size, under labels that tell them apart."""
    paths = list(dict.fromkeys(Path(item).expanduser() for item in items if _is_path(item)))
    names = [path.name for path in paths]
    inputs = [
        from_file(path, path.name if names.count(path.name) == 1 else str(path), size)
        for path in paths
        for size in sizes
    ]
    buffers = [item for item in items if not _is_path(item)]
    for number, buffer in enumerate(buffers, 1):
        label = f"buffer {number}" if len(buffers) > 1 else "buffer"
        inputs += [from_buffer(buffer, label, size) for size in sizes]
    return inputs


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)
