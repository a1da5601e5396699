"""Taking a message to the GPU and back.

The message is cut into chunks, which take turns in a few slots. A slot is a pinned host buffer, a device
buffer and a stream. While the CPU fills or empties one slot, the card copies and encrypts the others. Every
stage of a cascade runs on a chunk while it is on the card, so the message crosses the link once each way.

A table that depends on the key travels with each chunk, on the slot's stream and into the slot's own memory.
So a key owns nothing on the card, and no kernel can meet the table of another key.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from cipherbench.adapters.protocol import Step
from cipherbench.errors import BackendUnavailable
from cipherbench.kernels import scalar
from cipherbench.kernels.cuda import device, grid, library
from cipherbench.kernels.cuda.device import DeviceArray, Stream
from cipherbench.kernels.cuda.memory import LARGEST_PIECE
from cipherbench.kernels.words import Array

Launch = Callable[[], None]


class _Queue:
    """A stream, and the device memory for the tables of the keys that its work uses."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._tables: dict[tuple[int, int], DeviceArray] = {}

    def upload_table(self, place: int, table: Array) -> DeviceArray:
        """Each place in a cascade has a buffer, which later messages reuse."""
        name = place, len(table)
        if name not in self._tables:
            (self._tables[name],) = device.allocate(len(table), 1, table.dtype)
        device.upload(self._tables[name], table, table.nbytes, self.stream)
        return self._tables[name]


class Stage:
    """A step with its key scheduled and its kernel compiled."""

    def __init__(self, step: Step) -> None:
        self.spec = step.spec
        family = step.spec.algorithm.family
        schedule = scalar.schedule(family)(step.key, step.decrypt)
        parts = library.parts(family, step.spec.mode.name, step.decrypt)
        key_words = len(schedule) - parts.table.key_words
        self._kernel = grid.kernel(parts, key_words, step.spec.iv_size // 4)
        self._key, self._table = grid.key_argument(schedule[:key_words]), schedule[key_words:]

    def bind(
        self, source: DeviceArray, target: DeviceArray, size: int, iv: bytes, queue: _Queue, place: int
    ) -> Launch:
        """Send the key's table if it has one, and return a function that queues this stage on the queue."""
        table = queue.upload_table(place, self._table) if len(self._table) else 0
        launch = device.launcher(self._kernel, queue.stream)
        return functools.partial(launch, source, target, size, table, self._key, grid.iv_argument(iv))


class _Slot:
    def __init__(self, on_device: DeviceArray) -> None:
        self._device = on_device
        self._host = device.allocate_pinned(len(on_device))
        self._stream = device.new_stream()
        self._queue = _Queue(self._stream)

    def send(self, chunk: Array, stages: Sequence[Stage], ivs: Sequence[bytes]) -> None:
        """Queue a chunk's whole round trip, and return without waiting for it."""
        size = len(chunk)
        self._stream.synchronize()  # An interrupted message may have left a copy under way.
        # Tables go first: they are not pinned, so their copy may wait for whatever the stream holds.
        launches = [
            stage.bind(self._device, self._device, size, iv, self._queue, place)
            for place, (stage, iv) in enumerate(zip(stages, ivs, strict=True))
        ]
        self._host[:size] = chunk
        device.upload(self._device, self._host, size, self._stream)
        for launch in launches:
            launch()
        device.download(self._host, self._device, size, self._stream)

    def receive(self, result: Array) -> None:
        self._stream.synchronize()
        result[:] = self._host[: len(result)]


class Pipeline:
    """Serves one message at a time. `chunk_size` is a multiple of `LARGEST_PIECE`."""

    def __init__(self, slots: int, chunk_size: int) -> None:
        self._chunk_size = chunk_size
        with device.current():
            self._slots = [_Slot(on_device) for on_device in device.allocate(chunk_size, slots)]

    def run(self, stages: Sequence[Stage], source: memoryview, target: memoryview, *ivs: bytes) -> None:
        message, result = np.frombuffer(source, np.uint8), np.frombuffer(target, np.uint8)
        under_way: deque[tuple[_Slot, slice]] = deque()

        def finish_oldest() -> None:
            slot, span = under_way.popleft()
            slot.receive(result[span])

        with device.current():
            for offset, slot in zip(range(0, len(message), self._chunk_size), itertools.cycle(self._slots)):
                if len(under_way) == len(self._slots):
                    finish_oldest()
                span = slice(offset, offset + self._chunk_size)
                chunk_ivs = [stage.spec.iv_at(iv, offset) for stage, iv in zip(stages, ivs, strict=True)]
                slot.send(message[span], stages, chunk_ivs)
                under_way.append((slot, span))
            while under_way:
                finish_oldest()


class Resident:
    """A whole message on the card, so that the kernels can be timed without the link."""

    def __init__(self, stages: Sequence[Stage], source: memoryview, ivs: Sequence[bytes]) -> None:
        self._size = len(source)
        pieces = max(1, -(-self._size // LARGEST_PIECE))
        with device.current():
            self._stream = _own_stream()
            queue = _Queue(self._stream)
            message, self._output = device.allocate(pieces * LARGEST_PIECE, 2)
            self._launches = [
                stage.bind(self._output if place else message, self._output, self._size, iv, queue, place)
                for place, (stage, iv) in enumerate(zip(stages, ivs, strict=True))
            ]
            if self._size:
                device.upload(message, np.frombuffer(source, np.uint8), self._size, self._stream)
            self._stream.synchronize()

    def run(self) -> None:
        """Run every step, from the input buffer to the output buffer, and wait for the card."""
        with device.current():
            self._queue(1)
            self._stream.synchronize()

    def seconds(self, loops: int) -> float:
        """The total time of `loops` runs, by CUDA events."""
        if device.SIMULATED:
            raise BackendUnavailable("The CUDA simulator cannot be timed. Unset NUMBA_ENABLE_CUDASIM.")
        with device.current():
            return device.seconds(lambda: self._queue(loops), self._stream)

    def result(self) -> bytearray:
        """What the last run wrote."""
        result = bytearray(self._size)
        if self._size:
            with device.current():
                device.download(np.frombuffer(result, np.uint8), self._output, self._size, self._stream)
                self._stream.synchronize()
        return result

    def _queue(self, loops: int) -> None:
        for _ in range(loops):
            for launch in self._launches:
                launch()


def probe() -> bool:
    """Whether a byte comes back changed by a kernel."""
    byte = np.array([41], np.uint8)
    with device.current():
        stream = _own_stream()
        (on_device,) = device.allocate(1, 1)
        device.upload(on_device, byte, 1, stream)
        device.launcher(grid.probe_kernel(), stream)(on_device)
        device.download(byte, on_device, 1, stream)
        stream.synchronize()
    return bool(byte[0] == 42)


@functools.cache
def _own_stream() -> Stream:
    """For all work outside a pipeline."""
    return device.new_stream()
