"""Other libraries' arrays on the GPU, by version 3 of the CUDA Array Interface, and synchronous copies.

Every function here belongs inside `with device.current():`.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype

from cipherbench.crypto.backends import contract
from cipherbench.crypto.backends.cuda import device
from cipherbench.crypto.backends.cuda.device import Memory, Stream
from cipherbench.crypto.buffers import holds_objects


def memory_of(
    array: Any, role: str, stride: int | None = None, waited: set[int | None] | None = None
) -> Memory:
    """The raw bytes of an argument, by the rules for a buffer on the host, once its queued work is done.

    With the `stride` of its rows, they may have gaps between them, which the result then covers too.
    `waited` collects the streams that have been waited for, so that the items of a list wait once for each.

    The interface lets an array name no stream. PyTorch never names one, though it may have work under way,
    so this then waits for the whole GPU. It does the same for a managed or mapped array.
    """
    interface = device.interface(array)
    (address, read_only), shape = interface["data"], interface["shape"]
    item_type, strides = np.dtype(interface["typestr"]), interface.get("strides")
    size = int(item_type.itemsize * math.prod(shape))
    if size and strides and stride is not None:
        size = stride * (shape[0] - 1) + size // shape[0]
        shape, strides = shape[1:], strides[1:]
    memory, kind = Memory(int(address or 0), size, array), type(array).__name__
    if item_type.hasobject or ("descr" in interface and descr_to_dtype(interface["descr"]).hasobject):
        raise holds_objects(role)
    if interface.get("mask") is not None:
        raise ValueError(f"{role} must have no mask; got a masked {kind}.")
    if role == "out" and read_only:
        raise ValueError(f"out must be writable; got a read-only {kind}.")
    if memory:
        if not _in_row_order(shape, strides, item_type.itemsize):
            raise ValueError(
                f"{role} must be contiguous and in row order; got a {kind} that is strided or in column "
                "order. Make such a copy."
            )
        if (holder := device.gpu_holding(memory)) != device.gpu().number:
            place = "in no GPU's memory" if holder is None else f"on GPU {holder}"
            raise ValueError(
                f"{role} is {place}, and numba-cuda runs on GPU {device.gpu().number}. "
                "Move it there, or choose the GPU with CUDA_VISIBLE_DEVICES."
            )
        stream = None if isinstance(array, np.ndarray) else interface.get("stream")
        waited = set() if waited is None else waited
        if not waited & {stream, None}:
            device.wait_for(stream)
            waited.add(stream)
    return memory


def _in_row_order(shape: tuple[int, ...], strides: tuple[int, ...] | None, item_size: int) -> bool:
    """Whether the items follow each other with no gap, the last index counting fastest."""
    if strides is None:
        return True
    step = item_size
    for length, stride in zip(shape[::-1], strides[::-1], strict=True):
        if length > 1 and stride != step:
            return False
        step *= length
    return True


@functools.cache
def own_stream() -> Stream:
    """The stream for all work outside the pipeline."""
    return device.new_stream()


@functools.cache
def scratch(size: int) -> Memory:
    """A buffer that is reused by whichever thread is inside `device.current()`."""
    return device.allocate(size, 1)[0]


def copy(target: Memory, source: Memory) -> None:
    if source:
        device.copy(target, source, len(source), own_stream())
        own_stream().synchronize()


def write(target: Memory, source: bytes | bytearray | memoryview) -> None:
    if source:
        device.upload(target, np.frombuffer(source, np.uint8), len(source), own_stream())
        own_stream().synchronize()


def read(source: Memory) -> bytearray:
    result = bytearray(len(source))
    if source:
        device.download(np.frombuffer(result, np.uint8), source, len(source), own_stream())
        own_stream().synchronize()
    return result


class GpuTail:
    """A `messages.tail.Tail` in GPU memory, with room to grow. Only what `last` gives reaches the host."""

    def __init__(self, content: Memory, room: int) -> None:
        self._room, self._size = scratch(room), len(content)
        copy(self._room, content)

    def __len__(self) -> int:
        return self._size

    def memory(self) -> Memory:
        return self._room[: self._size]

    def last(self, count: int) -> bytes:
        return bytes(read(self._room[self._size - count : self._size]))

    def drop(self, count: int) -> None:
        self._size -= count

    def extend(self, more: bytes) -> None:
        write(self._room[self._size :], more)
        self._size += len(more)

    def pass_through(self, stream: contract.Stream) -> None:
        memory: Any = self.memory()
        stream.update(memory, memory)
