"""The messages that a benchmark encrypts: random bytes, a buffer or a file.

An `Input` knows its size before it is loaded, and is loaded only in the process that measures.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cipherbench.crypto.buffers import Buffer, byte_view
from cipherbench.measure.loaders import BufferLoader, FileLoader
from cipherbench.measure.mixes import Mix

SEED = 2025
RANDOM = "random bytes"
"""The label of an input that nobody gave."""
REPEATED = ", repeated"
"""Ends the label of an input that was repeated to reach its size."""
Read = Callable[[int, int], Buffer]
"""`read(start, count)` returns `count` bytes of a message, from the offset `start`."""


@dataclass(frozen=True)
class Input:
    """One message to encrypt, with the means to load it."""

    label: str
    """What the bytes are. This becomes the `data` column of the samples."""
    size: int
    version: str
    """Changes whenever the content does, so that a resumed run never mixes two contents."""
    load: Callable[[], Buffer] = field(compare=False, repr=False)
    """Returns the whole message. It is pickled for other processes, so it should not hold the bytes."""
    part: Read | None = field(default=None, compare=False, repr=False)
    """Returns a part of the message, if that is possible without loading all of it."""
    weight: float | None = None
    """If this is one file sampled from a folder: how many times its time counts in the folder's total."""
    carried: int = field(default=0, compare=False)
    """How many bytes of data its pickle holds. This is 0 if another process can make or read them itself."""
    mix: Mix | None = None
    """If this stands for messages of several lengths: which. Each is the start of this one, the longest."""

    @property
    def mean_size(self) -> int:
        return self.mix.mean if self.mix else self.size

    def reader(self) -> Read:
        """Return a function that reads any part of the message, loading all of it only if necessary."""
        return self.part or functools.partial(_slice, byte_view(self.load(), self.label))


def _slice(view: memoryview, start: int, count: int) -> Buffer:
    return view[start : start + count]


def random_bytes(size: int) -> Input:
    """Return an input of `size` random bytes, which are the same on every machine and in every run."""
    return Input(RANDOM, size, str(SEED), functools.partial(random_part, 0, size), random_part)


def random_part(start: int, count: int) -> Buffer:
    """Return `count` bytes of the endless random sequence that `random_bytes` takes the start of."""
    words_before, bytes_before = divmod(start, 8)  # The generator makes words of 8 bytes.
    word_count = (bytes_before + count + 7) // 8
    words = np.random.PCG64(SEED).advance(words_before).random_raw(word_count)
    return words.view(np.uint8)[bytes_before : bytes_before + count]


def from_buffer(
    buffer: Buffer, label: str, size: int | None = None, remake: Callable[[], Buffer] | None = None
) -> Input:
    """Return a buffer as an input: whole, or cut or repeated to `size` bytes.

    If `remake` is given, another process calls it to make the buffer, and the bytes are not sent there.
    """
    view = byte_view(buffer, "data")[:size]
    digest = hashlib.sha256(view).hexdigest()
    load = BufferLoader(view, label, digest, remake)
    whole = Input(label, len(view), version=digest, load=load, carried=0 if remake else len(view))
    return _repeated_to(size, whole)


def from_file(path: Path, label: str, size: int | None = None) -> Input:
    """Return a file as an input: whole, or cut or repeated to `size` bytes."""
    with path.open("rb") as file:  # A missing or unreadable file fails now, and not an hour into the run.
        status = os.fstat(file.fileno())
    loader = FileLoader(path, min(status.st_size, size or status.st_size))
    version = f"{path.resolve()} {status.st_mtime_ns}"
    return _repeated_to(size, Input(label, loader.size, version, load=loader.read, part=loader.read_part))


def at_size(size: int | Mix | None, make: Callable[[Any], Input]) -> Input:
    """Return `make(size)`. For a mix, that makes its longest message, which then stands for all of them."""
    if not isinstance(size, Mix):
        return make(size)
    longest = make(size.lengths[-1])
    label = size.label if longest.part is random_part else f"{longest.label}, {size.label}"
    digest = hashlib.sha256(repr(size.lengths).encode()).hexdigest()
    return replace(longest, label=label, version=f"{longest.version} {digest}", mix=size)


def batch_of(message: Input, count: int) -> Input:
    """Return `count` messages in a row as one input. Random messages all differ, and others are copies.

    A mix stays as it is, since it already stands for any number of messages.
    """
    if count == 1 or message.mix:
        return message
    if message.part is random_part:
        return random_bytes(count * message.size)
    copies = _repeated_to(count * message.size, message)
    return replace(copies, label=message.label, version=f"{message.version} x {count}", weight=message.weight)


def _repeated_to(size: int | None, original: Input) -> Input:
    if not original.size:
        raise ValueError(f"Data must be at least 1 byte long; {original.label} is empty.")
    if not size or size == original.size:
        return original
    return Input(
        f"{original.label}{REPEATED}",
        size,
        original.version,
        load=functools.partial(_load_repeated, original.load, size),
        part=functools.partial(_read_repeated, original),
        carried=original.carried,
    )


def _load_repeated(load: Callable[[], Any], size: int) -> Buffer:
    return np.resize(load(), size)


def _read_repeated(original: Input, start: int, count: int) -> Buffer:
    """Read from an endless repetition of `original`: the end of one copy, whole copies, and a start."""
    read = original.reader()
    start %= original.size
    head = bytes(read(start, min(count, original.size - start)))
    copies, tail_size = divmod(count - len(head), original.size)
    middle = bytes(read(0, original.size)) * copies if copies else b""
    return head + middle + bytes(read(0, tail_size))
