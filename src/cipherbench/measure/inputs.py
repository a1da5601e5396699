"""The messages that cases run on. An input knows its size before it is loaded.

For a cluster an input is pickled. What travels is the way to make it, and a digest of what must come out.
"""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.measure import discovery
from cipherbench.measure.progress import say
from cipherbench.sizes import MiB, format_size

SEED = 2025
Read = Callable[[int, int], Buffer]
"""`read(start, count)` gives that part of a message."""


@dataclass(frozen=True)
class Input:
    label: str
    """What the bytes really are: the `data` column."""
    size: int
    version: str
    """Changes whenever the content does, so that a journal never mixes two."""
    load: Callable[[], Buffer] = field(compare=False, repr=False)
    """Called on the measuring machine, so it should hold a recipe and not the bytes."""
    part: Read | None = field(default=None, compare=False, repr=False)
    """The same for any part, where that can be had without loading the whole."""
    weight: float | None = None
    """In a sample of a folder: how many times its time counts towards that of all the files."""
    carried: int = field(default=0, compare=False)
    """The bytes of a buffer that travel with it to another process, for want of a recipe."""

    def reader(self) -> Read:
        return self.part or functools.partial(_slice, byte_view(self.load(), self.label))


def _slice(view: memoryview, start: int, count: int) -> Buffer:
    return view[start : start + count]


def random_bytes(size: int) -> Input:
    return Input("random bytes", size, str(SEED), functools.partial(random_part, 0, size), random_part)


def random_part(start: int, count: int) -> Buffer:
    words, skipped = divmod(start, 8)
    drawn = np.random.PCG64(SEED).advance(words).random_raw(-(-(skipped + count) // 8))
    return drawn.view(np.uint8)[skipped : skipped + count]


def from_buffer(
    buffer: Buffer, label: str, size: int | None = None, remake: Callable[[], Buffer] | None = None
) -> Input:
    """A buffer: whole, cut to `size`, or repeated up to it. `remake` makes it again on another machine."""
    view = byte_view(buffer, "data")[:size]
    version = hashlib.sha256(view).hexdigest()
    held = _Held(view, label, version, remake)
    return _fitted(Input(label, len(view), version, held, carried=0 if remake else len(view)), size)


@dataclass(frozen=True)
class _Held:
    view: memoryview
    label: str
    digest: str
    remake: Callable[[], Buffer] | None

    def __call__(self) -> Buffer:
        return np.frombuffer(self.view, np.uint8)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.remake:
            return functools.partial, (_remade, self.remake, len(self.view), self.label, self.digest)
        return functools.partial, (np.frombuffer, bytes(self.view), np.uint8)


def _remade(remake: Callable[[], Buffer], size: int, label: str, digest: str) -> Buffer:
    view = byte_view(remake(), label)[:size]
    if hashlib.sha256(view).hexdigest() != digest:
        raise ValueError(f"This machine's {label} differs from the client's.")
    return np.frombuffer(view, np.uint8)


@dataclass(frozen=True)
class CommonFile:
    """The first `size` bytes of a file of which each machine has a copy. Unpickling finds and checks it."""

    path: Path
    size: int

    def read(self) -> Buffer:
        return np.fromfile(self.path, np.uint8, self.size)

    def read_part(self, start: int, count: int) -> Buffer:
        part = np.fromfile(self.path, np.uint8, count, offset=start)
        if len(part) < count:
            raise ValueError(f"{self.path.name} had {self.size:,} bytes or more, and has become shorter.")
        return part

    def __reduce__(self) -> tuple[Any, ...]:
        path = self.path.absolute()
        places = [path, path.relative_to(Path.cwd())] if path.is_relative_to(Path.cwd()) else [path]
        places += {path.resolve()} - {path}  # To another process, /dev/stdin is another file.
        return _own_copy, ([place.as_posix() for place in places], self.size, self._digest())

    def _digest(self) -> str:
        return _file_digest(self.path.absolute(), self.size, self.path.stat().st_mtime_ns)


def _own_copy(places: list[str], size: int, digest: str) -> CommonFile:
    copies = [CommonFile(Path(place), size) for place in places if Path(place).is_file()]
    if not copies:
        raise FileNotFoundError(f"Each machine reads its own copy, and there is no {' or '.join(places)}.")
    if same := next((copy for copy in copies if copy._digest() == digest), None):
        return same
    raise ValueError(f"The content of {copies[0].path} differs from that of the client's copy.")


@functools.lru_cache
def _file_digest(path: Path, size: int, modified: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, MiB):
            digest.update(file.read(min(MiB, size - start)))
    return digest.hexdigest()


def from_file(path: Path, label: str, size: int | None = None) -> Input:
    """A file's bytes: whole, cut to `size`, or repeated up to it."""
    with path.open("rb") as file:  # A missing or unreadable file is named now, not an hour into the run.
        status = os.fstat(file.fileno())
    version = f"{path.resolve()} {status.st_mtime_ns}"
    used = CommonFile(path, min(status.st_size, size or status.st_size))
    return _fitted(Input(label, used.size, version, used.read, used.read_part), size)


def batch_of(message: Input, count: int) -> Input:
    """So many messages of its size: different ones if they are random, and else copies."""
    if count == 1 or message.part is random_part:
        return message if count == 1 else random_bytes(count * message.size)
    copies = _fitted(message, count * message.size)
    return replace(copies, label=message.label, version=f"{message.version} x {count}", weight=message.weight)


def _fitted(once: Input, size: int | None) -> Input:
    if not once.size:
        raise ValueError(f"Data must be at least 1 byte long; {once.label} is empty.")
    if not size or size == once.size:
        return once
    load, part = functools.partial(_repeated, once.load, size), functools.partial(_repeated_part, once)
    return Input(f"{once.label}, repeated", size, once.version, load, part, carried=once.carried)


def _repeated_part(once: Input, start: int, count: int) -> Buffer:
    read, start = once.reader(), start % once.size
    head = bytes(read(start, min(count, once.size - start)))
    turns, rest = divmod(count - len(head), once.size)
    return head + (bytes(read(0, once.size)) * turns if turns else b"") + bytes(read(0, rest))


def _repeated(read: Callable[[], Any], size: int) -> Buffer:
    return np.resize(read(), size)


def from_user(items: Sequence[Any], sizes: Sequence[int | None]) -> list[Input]:
    """Each file, folder or buffer at each size, under labels that tell them apart.

    Whatever is not timed is reported, and it is an error if nothing is left.
    """
    paths = [item for item in items if discovery.is_path(item)]
    found = discovery.find(paths)
    timed = [each for each in found if each.status == discovery.TIMED]
    inputs = [
        _from_found(file, label, size)
        for file, label in zip(timed, discovery.labels(timed), strict=True)
        for size in sizes
    ]
    if list(sizes) == [None] and (weights := discovery.weights(found, [each.size for each in inputs])):
        inputs = [replace(each, weight=weight) for each, weight in zip(inputs, weights, strict=True)]
    buffers = [item for item in items if not discovery.is_path(item)]
    for number, buffer in enumerate(buffers, 1):
        label = f"buffer {number}" if len(buffers) > 1 else "buffer"
        inputs += [from_buffer(buffer, label, size) for size in sizes]

    account = discovery.account(found)
    if not inputs:
        raise ValueError(f"No file is left to measure. {' '.join(account)}")
    for sentence in account:
        say(sentence)
    return inputs


def _from_found(file: discovery.Found, label: str, size: int | None) -> Input:
    if file.folder and not size and file.size > discovery.LONGEST_TIMED:
        size = discovery.LONGEST_TIMED
        label = f"{label}, first {format_size(size)}"
        say(f"Timing {label}. Give a file by name to time all of it.")
    return from_file(Path(file.path), label, size)
