"""Taking a message through the GPU, from the host's memory or from the GPU's own.

A message on the host is cut into chunks, which take turns in a few slots. A slot is a pinned host buffer, a
device buffer and a stream, so one slot's copies overlap another's kernels. Every stage of a cascade runs on a
chunk while it is on the GPU, and the message is transferred once each way.

The GPU reads and writes pinned memory directly. Ordinary memory is copied into a slot's buffer and out of
it, and one core is slower at that than the PCIe link is, so each slot then has a thread.
"""

import contextlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.backends.cuda.device import Memory
from cipherbench.crypto.backends.cuda.stage import Queue, Stage, cascade
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.words import Array

LARGEST_BLOCK = 64
"""The size of a block of ChaCha20. Every cipher can seek to a multiple of it."""


class _Message(NamedTuple):
    stages: Sequence[Stage]
    ivs: Sequence[bytes]
    source: Any
    target: Any
    """Both are arrays on the host, or both are `Memory`."""
    source_pinned: bool = False
    target_pinned: bool = False


class _Slot:
    def __init__(self, on_device: Memory) -> None:
        self._device = on_device
        self._host: Array = device.allocate_pinned(len(on_device))
        self.stream = device.new_stream()
        self._queue = Queue(self.stream)

    def round_trip(self, message: _Message, offset: int) -> None:
        """Take a chunk from the host and back. It waits only where the slot's host buffer is used."""
        chunk = message.source[offset : offset + len(self._device)]
        size = len(chunk)
        result = message.target[offset : offset + size]
        if not message.source_pinned:
            if message.target_pinned:
                self.stream.synchronize()  # The GPU may still be reading the chunk before.
            self._host[:size] = chunk
            chunk = self._host
        device.upload(self._device, chunk, size, self.stream)
        self.launch(message, self._device, self._device, size, offset)
        device.download(result if message.target_pinned else self._host, self._device, size, self.stream)
        if not message.target_pinned:
            self.stream.synchronize()
            result[:] = self._host[:size]

    def detour(self, message: _Message, offset: int) -> None:
        """Take a chunk on the GPU through the slot's buffer, which is aligned and has room to spare."""
        chunk = message.source[offset : offset + len(self._device)]
        device.copy(self._device, chunk, len(chunk), self.stream)
        self.launch(message, self._device, self._device, len(chunk), offset)
        device.copy(message.target[offset:], self._device, len(chunk), self.stream)

    def launch(self, message: _Message, source: Memory, target: Memory, size: int, offset: int) -> None:
        for launch in cascade(message.stages, source, target, size, message.ivs, offset, self._queue):
            launch()


class Pipeline:
    """The slots, which serve one message at a time. `chunk_size` is a multiple of `LARGEST_BLOCK`."""

    def __init__(self, slots: int, chunk_size: int) -> None:
        self._chunk_size = chunk_size
        with device.current():
            self._slots = [_Slot(on_device) for on_device in device.allocate(chunk_size, slots)]

    def run(self, stages: Sequence[Stage], source: Any, target: Any, ivs: Sequence[bytes]) -> None:
        """Take a message through the stages. Both buffers are on the host, or both are `Memory`."""
        if not len(source):
            return
        with device.current():
            if isinstance(source, Memory):
                self._on_gpu(_Message(stages, ivs, source, target))
            else:
                source, target = np.frombuffer(source, np.uint8), np.frombuffer(target, np.uint8)
                source_pinned, target_pinned = device.is_pinned(source), device.is_pinned(target)
                self._from_host(_Message(stages, ivs, source, target, source_pinned, target_pinned))

    def _on_gpu(self, message: _Message) -> None:
        """Run a message that is on the GPU. Only whole, aligned blocks can be taken where they lie."""
        source, target, size = message.source, message.target, len(message.source)
        shift = target.address - source.address
        aligned = not source.address % VECTOR_SIZE and not target.address % VECTOR_SIZE
        overlaps_partly = 0 < abs(shift) < size
        direct = size - size % LARGEST_BLOCK if aligned and not overlaps_partly else 0
        with self._using(1) as (slot,):
            slot.launch(message, source, target, direct, 0)
            # The order is that of memmove, so that no result lands on bytes that are still to be read.
            offsets = range(direct, size, self._chunk_size)
            for offset in reversed(offsets) if shift > 0 else offsets:
                slot.detour(message, offset)

    def _from_host(self, message: _Message) -> None:
        offsets = range(0, len(message.source), self._chunk_size)
        with self._using(len(offsets)) as slots:
            if len(slots) == 1 or (message.source_pinned and message.target_pinned):
                for offset, slot in zip(offsets, itertools.cycle(slots)):
                    slot.round_trip(message, offset)
                return
            stop = threading.Event()

            def serve(slot: _Slot, own_offsets: range) -> None:
                with device.borrowed():
                    for offset in itertools.takewhile(lambda _: not stop.is_set(), own_offsets):
                        slot.round_trip(message, offset)

            offsets_of_each_slot = [offsets[first :: len(slots)] for first in range(len(slots))]
            with ThreadPoolExecutor(len(slots), thread_name_prefix="cipherbench-gpu") as pool:
                try:
                    list(pool.map(serve, slots, offsets_of_each_slot))
                finally:
                    stop.set()

    @contextlib.contextmanager
    def _using(self, count: int) -> Iterator[list[_Slot]]:
        """Lend some slots, and then wait for them, so that none writes to the caller's memory afterwards."""
        try:
            yield self._slots[:count]
        finally:
            for slot in self._slots[:count]:
                slot.stream.synchronize()
