"""One stage of a cipher on the GPU: its key schedule, its kernel, and the launches that run it.

A table that depends on the key goes to memory that belongs to a stream, in that stream's order. So a key owns
nothing on the GPU, and no kernel can meet the table of another key.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.backends.cuda.device import Memory, Stream
from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import grid, library
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import LANES, ROW_SIZE, VECTOR_SIZE
from cipherbench.crypto.kernels.cuda.modes import COUNTER_SPAN
from cipherbench.crypto.kernels.words import Array

Launch = Callable[[], None]

BITSLICED_FROM = 16 << 10
"""DES is bitsliced from this many bytes per multiprocessor. A warp takes 8 KiB, so fewer leave it idle."""
_LARGEST_KEPT = 8 << 20


class Queue:
    """A stream, and the device memory for what its work needs beside the messages."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._buffers: dict[str, Memory] = {}
        self._tables: dict[str, Array] = {}

    def buffer(self, name: str, size: int) -> Memory:
        """Memory that is reused under this name. A large one is new, and the caller must keep it alive."""
        if size > _LARGEST_KEPT:
            return device.allocate(size, 1)[0]
        if name not in self._buffers or len(self._buffers[name]) < size:
            self.stream.synchronize()  # Its work may still be using the one that this replaces.
            (self._buffers[name],) = device.allocate(1 << (size - 1).bit_length(), 1)
        return self._buffers[name][:size]

    def send(self, name: str, array: Array) -> Memory:
        """Queue a copy of an array into the buffer of that name."""
        buffer = self.buffer(name, array.nbytes)
        device.upload(buffer, np.ascontiguousarray(array), array.nbytes, self.stream)
        return buffer

    def table_on_gpu(self, place: int, table: Array) -> Memory:
        """Send a key's table unless it is there already. Each `place` in a cascade has its own buffer."""
        name = f"table of {table.nbytes} bytes for stage {place}"
        if self._tables.pop(name, None) is not table:
            self.send(name, table)
        self._tables[name] = table
        return self.buffer(name, table.nbytes)


class Program:
    """A kernel, with a key in the form that this kernel takes."""

    def __init__(self, parts: Parts, schedule: Array, iv_size: int) -> None:
        key_words = len(schedule) - parts.table.key_words
        self._kernel = device.kernel(parts, key_words, iv_size // 4)
        self.name, self._rows = parts.name, parts.rows
        self._key, self._table = grid.key_argument(schedule[:key_words]), schedule[key_words:]

    def bind(self, source: Memory, target: Memory, size: int, iv: bytes, queue: Queue, place: int) -> Launch:
        """Send the key's table if it has one, and return a function that queues the kernel."""
        table = queue.table_on_gpu(place, self._table) if len(self._table) else 0
        threads = LANES * -(-size // (self._rows * ROW_SIZE))
        return self._kernel.bind(
            queue.stream, threads, source, target, size, table, self._key, grid.iv_argument(iv)
        )


class Stage:
    """A step with its key scheduled and its kernels compiled."""

    def __init__(self, step: Step) -> None:
        self.spec = step.spec
        family, mode, gpu = step.spec.algorithm.family, step.spec.mode.name, device.gpu()
        schedule = scalar.schedule(family)(step.key, step.decrypt)
        parts = library.parts(family, mode, step.decrypt, gpu.shared_bytes)
        self._short = self._long = Program(parts, schedule, step.spec.iv_size)
        self._least_long = BITSLICED_FROM * gpu.multiprocessors
        if family in library.BITSLICED_FAMILIES:
            from cipherbench.crypto.kernels.cuda.bitsliced_des import spread_key

            self._long = Program(library.bitsliced_parts(mode), spread_key(schedule), step.spec.iv_size)

    def launches(
        self, source: Memory, target: Memory, size: int, iv: bytes, queue: Queue, place: int
    ) -> list[Launch]:
        """One launch, and another wherever the last word of a 128-bit counter carries."""
        program = self._short if size < self._least_long else self._long
        edges = [0, size]
        if self.spec.mode.name == "ctr" and len(iv) == VECTOR_SIZE:
            first_carry = VECTOR_SIZE * (COUNTER_SPAN - int.from_bytes(iv[-4:]))
            edges[1:1] = range(first_carry, size, VECTOR_SIZE * COUNTER_SPAN)
        return [
            program.bind(
                source[start:], target[start:], stop - start, self.spec.iv_at(iv, start), queue, place
            )
            for start, stop in itertools.pairwise(edges)
            if stop
        ]


def cascade(
    stages: Sequence[Stage],
    source: Memory,
    target: Memory,
    size: int,
    ivs: Sequence[bytes],
    offset: int,
    queue: Queue,
) -> list[Launch]:
    """The launches for `size` bytes that lie `offset` bytes into a message. Later stages work in place."""
    launches = []
    for place, (stage, iv) in enumerate(zip(stages, ivs, strict=True)):
        launches += stage.launches(source, target, size, stage.spec.iv_at(iv, offset), queue, place)
        source = target
    return launches
