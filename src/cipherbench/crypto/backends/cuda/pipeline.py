"""Taking a message or a batch through the GPU, from the host's memory or from the GPU's own.

A message on the host is cut into chunks, which take turns in a few slots. A slot is a pinned host buffer, a
device buffer and a stream, so one slot's copies overlap another's kernels. Every stage of a cascade runs on a
chunk while it is on the GPU, and the message is transferred once each way.

The GPU reads and writes pinned memory directly. Ordinary memory is copied into a slot's buffer and out of
it, and one core is slower at that than the PCIe link is, so each slot then has a thread.
"""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.stage import Queue, Stage, cascade
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.words import Array

LARGEST_BLOCK = 64
"""The size of a block of ChaCha20. Every cipher can seek to a multiple of it."""

Work = Callable[[Memory, Memory, Queue], None]
"""`work(source, target, queue)` queues the kernels for a chunk that is on the GPU."""
Place = TypeVar("Place")


class Chunk(NamedTuple):
    """What a slot takes at a time. The arrays are on the host, and are flat or have rows."""

    source: Array
    target: Array
    work: Work
    """It gets the bytes of each with no gaps between rows. If they are equally long, it works in place."""


class _Slot:
    def __init__(self, on_device: Memory) -> None:
        self._device = on_device
        self._results: Memory | None = None
        """A second buffer, which is allocated for the first chunk whose result has another size."""
        self._host: Array = device.allocate_pinned(len(on_device))
        self.stream = device.new_stream()
        self.queue = Queue(self.stream)

    def round_trip(self, chunk: Chunk, source_pinned: bool, target_pinned: bool) -> None:
        """Take a chunk from the host and back. It waits only where the slot's host buffer is used."""
        source, target = chunk.source, chunk.target
        arrived = result = self._device[: source.size]
        if target.size != source.size:
            self._results = self._results or device.allocate(len(self._device), 1)[0]
            result = self._results[: target.size]
        if not source_pinned:
            if target_pinned:
                self.stream.synchronize()  # The GPU may still be reading the chunk before.
            self._host[: source.size].reshape(source.shape)[:] = source
        device.upload(arrived, source if source_pinned else self._host, source.size, self.stream)
        chunk.work(arrived, result, self.queue)
        device.download(target if target_pinned else self._host, result, target.size, self.stream)
        if not target_pinned:
            self.stream.synchronize()
            target[:] = self._host[: target.size].reshape(target.shape)

    def detour(self, source: Memory, target: Memory, work: Work) -> None:
        """Take a chunk on the GPU through the slot's buffer, which is aligned and has room to spare."""
        buffer = self._device[: len(source)]
        device.copy(buffer, source, len(source), self.stream)
        work(buffer, buffer, self.queue)
        device.copy(target, buffer, len(source), self.stream)


class Pipeline:
    """The slots, which serve one call at a time.

    A long message is cut into chunks of `chunk_size`, a multiple of `LARGEST_BLOCK`. A slot holds `capacity`.
    """

    def __init__(self, slots: int, chunk_size: int, capacity: int) -> None:
        self.chunk_size, self.capacity = chunk_size, capacity
        with device.current():
            self._slots = [_Slot(on_device) for on_device in device.allocate(capacity, slots)]

    def run(self, stages: Sequence[Stage], source: Any, target: Any, ivs: Sequence[bytes]) -> None:
        """Take a message through seekable stages. Both buffers are on the host, or both are `Memory`."""

        def work_at(offset: int, source: Memory, target: Memory, queue: Queue) -> None:
            """The `Work` for the chunk at `offset`."""
            # These kernels take the last vector whole. Only a slot's chunk can end inside one.
            size, source, target = len(source), _in_whole_vectors(source), _in_whole_vectors(target)
            for launch in cascade(stages, source, target, size, ivs, offset, queue):
                launch()

        if not len(source):
            return
        with device.current():
            if isinstance(source, Memory):
                self._on_gpu(source, target, work_at)
            else:
                self._from_host(np.frombuffer(source, np.uint8), np.frombuffer(target, np.uint8), work_at)

    def _from_host(self, source: Array, target: Array, work_at: Callable[..., None]) -> None:
        def chunk_at(offset: int) -> Chunk:
            content = source[offset : offset + self.chunk_size]
            return Chunk(content, target[offset : offset + len(content)], functools.partial(work_at, offset))

        self.through(range(0, len(source), self.chunk_size), chunk_at, source, target)

    def through(
        self, places: Sequence[Place], chunk_at: Callable[[Place], Chunk], source: Array, target: Array
    ) -> None:
        """Take a chunk of `source` for each place to its part of `target`, inside `device.current()`."""
        pinned = device.is_pinned(source), device.is_pinned(target)
        with self._using(len(places)) as slots:
            if len(slots) <= 1 or all(pinned):
                for place, slot in zip(places, itertools.cycle(slots)):
                    slot.round_trip(chunk_at(place), *pinned)
                return
            stop = threading.Event()

            def serve(slot: _Slot, own_places: Sequence[Place]) -> None:
                with device.borrowed():
                    for place in itertools.takewhile(lambda _: not stop.is_set(), own_places):
                        slot.round_trip(chunk_at(place), *pinned)

            places_of_each_slot = [places[first :: len(slots)] for first in range(len(slots))]
            with ThreadPoolExecutor(len(slots), thread_name_prefix="cipherbench-gpu") as pool:
                try:
                    list(pool.map(serve, slots, places_of_each_slot))
                finally:
                    stop.set()

    def _on_gpu(self, source: Memory, target: Memory, work_at: Callable[..., None]) -> None:
        """Run a message that is on the GPU. Only whole, aligned blocks can be taken where they lie."""
        size, shift = len(source), target.address - source.address
        aligned = not source.address % VECTOR_SIZE and not target.address % VECTOR_SIZE
        overlaps_partly = 0 < abs(shift) < size
        direct = size - size % LARGEST_BLOCK if aligned and not overlaps_partly else 0
        with self._using(1) as (slot,):
            work_at(0, source[:direct], target[:direct], slot.queue)
            # The order is that of memmove, so that no result lands on bytes that are still to be read.
            offsets = range(direct, size, self.chunk_size)
            for offset in reversed(offsets) if shift > 0 else offsets:
                chunk = source[offset : offset + self.chunk_size]
                slot.detour(chunk, target[offset:], functools.partial(work_at, offset))

    @contextlib.contextmanager
    def _using(self, count: int) -> Iterator[list[_Slot]]:
        """Lend some slots, and then wait for them, so that none writes to the caller's memory afterwards."""
        try:
            yield self._slots[:count]
        finally:
            for slot in self._slots[:count]:
                slot.stream.synchronize()


def _in_whole_vectors(memory: Memory) -> Memory:
    return Memory(memory.address, -(-len(memory) // VECTOR_SIZE) * VECTOR_SIZE, memory.owner)
