"""Where the messages of a batch lie on the GPU.

Whatever allocates or sends belongs inside `with device.current():`.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.backends.contract import Column, as_rows, sizes_in
from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.stage import Queue
from cipherbench.crypto.buffers import may_share_memory
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.cuda.spans import RAGGED
from cipherbench.crypto.kernels.words import Array

Sizes = Any
"""The size of every row as an `int`, or an array with that of each."""

NOWHERE = Memory(0, 0, None)


class Rows(NamedTuple):
    """Messages that start `stride` bytes apart and have one size, or else each have their own in `spans`."""

    memory: Memory
    number: int
    width: int
    """The size of the longest."""
    stride: int
    spans: Array = None
    """On the host: a row for each message, with its start in `memory` and its size."""

    @classmethod
    def one(cls, memory: Memory) -> "Rows":
        return cls(memory, 1, len(memory), 0)

    @classmethod
    def ragged(cls, memory: Memory, starts: Array, sizes: Array) -> "Rows":
        spans = np.stack([starts, sizes], axis=1).astype(np.int64, copy=False)
        return cls(memory, len(spans), int(spans[:, 1].max(initial=0)), RAGGED, spans)

    @classmethod
    def scattered(cls, messages: Sequence[Memory]) -> "Rows":
        """Messages in separate arrays. `memory` then also covers whatever lies between them."""
        addresses = np.array([each.address for each in messages], np.int64)
        sizes = np.array([each.size for each in messages], np.int64)
        first = int(addresses[sizes > 0].min()) if sizes.any() else 0
        starts = np.where(sizes > 0, addresses - first, 0)
        return cls.ragged(Memory(first, int((starts + sizes).max(initial=0)), messages), starts, sizes)

    @classmethod
    def before_tags(cls, tags: Memory, tag_size: int) -> "Rows":
        """Rows of no bytes, each followed by a tag. They stand for messages that have left the GPU."""
        return cls(tags, len(tags) // tag_size, 0, tag_size)

    @classmethod
    def allocate(cls, number: int, sizes: Sizes) -> "Rows":
        """New rows. Those of one size are packed, and others each start on a vector."""
        if isinstance(sizes, int):
            return cls(device.allocate(number * sizes, 1)[0], number, sizes, sizes)
        edges = aligned_edges(sizes)
        return cls.ragged(device.allocate(int(edges[-1]), 1)[0], edges[:-1], sizes)

    @property
    def sizes(self) -> Sizes:
        return self.width if self.spans is None else self.spans[:, 1]

    @property
    def total(self) -> int:
        return self.number * self.width if self.spans is None else int(self.sizes.sum())

    def each(self) -> list[Memory]:
        if self.spans is None:
            return [self.memory[row * self.stride :][: self.width] for row in range(self.number)]
        return [self.memory[start : start + size] for start, size in self.spans.tolist()]

    def part(self, start: int, stop: int) -> "Rows":
        """The rows from `start` to before `stop`."""
        if self.spans is not None:
            return self.ragged(self.memory, *self.spans[start:stop].T)
        return self._replace(memory=self.memory[start * self.stride :], number=min(stop, self.number) - start)

    def without_last(self, count: int) -> "Rows":
        """Each row without so many bytes at its end, where its tag is."""
        if self.spans is not None:
            return self.ragged(self.memory, self.spans[:, 0], self.sizes - count)
        return self._replace(width=self.width - count)

    def last(self, count: int) -> "Rows":
        """So many bytes from the end of each row."""
        if self.spans is not None:
            return self.ragged(self.memory, self.spans.sum(axis=1) - count, np.full(self.number, count))
        return self._replace(memory=self.memory[self.width - count :], width=count)

    def overlaps(self, other: "Rows") -> bool:
        """Whether the two share a byte. Other fields of the same records do not count."""
        first, second = self.memory, other.memory
        if not (first and second and -len(second) < second.address - first.address < len(first)):
            return False
        if self.spans is None and other.spans is None:
            return may_share_memory(self._unreadable_view(), other._unreadable_view())
        (starts, ends), (other_starts, other_ends) = self._edges(), other._edges()
        # Two rows overlap unless one has ended where the other starts, so it is enough to count those.
        started = np.searchsorted(np.sort(other_starts), ends, side="left")
        ended = np.searchsorted(np.sort(other_ends), starts, side="right")
        return bool((started > ended).any())

    def lie_on(self, other: "Rows") -> bool:
        """Whether each row starts where the other's does, and reaches no further row of either."""
        if self.spans is None and other.spans is None:
            apart = self.number == 1 or self.stride == other.stride >= max(self.width, other.width)
            return apart and self.memory.address == other.memory.address
        starts, sizes = self._starts(), np.maximum(self.sizes, other.sizes)
        order = np.argsort(starts)
        apart = (starts + sizes)[order[:-1]] <= starts[order[1:]]
        return bool(apart.all() and np.array_equal(starts, other._starts()))

    def _starts(self) -> Array:
        """The address of each row."""
        offsets = self.stride * np.arange(self.number) if self.spans is None else self.spans[:, 0]
        return self.memory.address + offsets

    def _edges(self) -> tuple[Array, Array]:
        """The addresses at which the rows start and end, without those of no bytes."""
        starts = self._starts()
        ends = starts + self.sizes
        return starts[starts < ends], ends[starts < ends]

    def _unreadable_view(self) -> Array:
        """A NumPy array with these addresses, for NumPy's test of overlap. The host must not touch it."""
        layout = {"shape": (self.number, self.width), "strides": (self.stride, 1), "typestr": "|u1"}
        interface = layout | {"data": (self.memory.address, True), "version": 3}
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    def argument(self, queue: Queue, name: str) -> tuple[Any, ...]:
        """These rows as a kernel takes them. Their `spans` go to a buffer that is named after `name`."""
        table = NOWHERE if self.spans is None else queue.send(f"spans of {name}", self.spans)
        return self.memory, self.stride, self.width, table


NO_ROWS = Rows(NOWHERE, 0, 0, 0)
"""To a kernel, these are any number of rows of no bytes."""


def aligned_edges(sizes: Array) -> Array:
    """The start of each row, if it takes whole vectors, and then the end of the last."""
    return np.concatenate([[0], np.cumsum(-(-sizes // VECTOR_SIZE) * VECTOR_SIZE)])


def packed(messages: Sequence[bytes], edges: Array) -> Array:
    """The messages in one writable array, each starting at its edge."""
    return np.frombuffer(bytearray().join(map(bytes.ljust, messages, np.diff(edges).tolist())), np.uint8)


def sent(column: Column | Rows | None, queue: Queue, name: str) -> Rows:
    """A column as rows on the GPU. One that is on the host goes to the queue's buffer of that name."""
    if column is None or isinstance(column, Rows):
        return NO_ROWS if column is None else column
    if type(column) is list and len(sizes_in(column)) != 1:
        sizes = np.fromiter(map(len, column), np.int64)
        edges = aligned_edges(sizes)
        return Rows.ragged(queue.send(name, packed(column, edges)), edges[:-1], sizes)
    array = as_rows(column, len(column[0])) if type(column) is list else column
    if array.strides[0] == 0:  # Every message has the same item.
        return Rows(queue.send(name, array[:1]), len(array), array.shape[1], 0)
    return Rows(queue.send(name, array), len(array), array.shape[1], array.shape[1])


def some_of(column: Column | Rows | None, start: int, stop: int) -> Any:
    if isinstance(column, Rows):
        return column.part(start, stop)
    return None if column is None else column[start:stop]
