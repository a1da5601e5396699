"""Other libraries' arrays on the card, by version 3 of the CUDA Array Interface, and copies that wait.

Every function here belongs inside `with device.current():`.
"""

import functools
import math
from typing import Any

import numpy as np

from cipherbench.adapters import protocol
from cipherbench.adapters.cuda import device
from cipherbench.adapters.cuda.device import Memory, Stream


def memory_of(array: Any, role: str) -> Memory:
    """The raw bytes of `data` or `out`, once the work that its owner has queued is done.

    The interface lets an array name no stream. PyTorch never names one, though it may have work under way,
    so we then wait for the whole card.
    """
    interface = device.interface(array)
    (address, read_only), shape = interface["data"], interface["shape"]
    item_size = np.dtype(interface["typestr"]).itemsize
    memory = Memory(int(address or 0), int(item_size * math.prod(shape)), array)
    kind = type(array).__name__
    if interface.get("mask") is not None:
        raise ValueError(f"{role} must have no mask; got a masked {kind}.")
    if role == "out" and read_only:
        raise ValueError(f"out must be writable; got a read-only {kind}.")
    if memory:
        if not _contiguous(shape, interface.get("strides"), item_size):
            raise ValueError(f"{role} must be contiguous; got a strided {kind}. Make a contiguous copy.")
        if (holder := device.card_holding(memory)) != device.card().number:
            place = "in no card's memory" if holder is None else f"on card {holder}"
            raise ValueError(
                f"{role} is {place}, and numba-cuda runs on card {device.card().number}. "
                "Move it there, or choose the card with CUDA_VISIBLE_DEVICES."
            )
        device.wait_for(interface.get("stream"))
    return memory


def _contiguous(shape: tuple[int, ...], strides: tuple[int, ...] | None, item_size: int) -> bool:
    """In C's order or in Fortran's, as for a buffer on the host."""
    if strides is None:
        return True
    axes = [(length, stride) for length, stride in zip(shape, strides, strict=True) if length > 1]
    return any(
        all(stride == item_size * math.prod(n for n, _ in order[:i]) for i, (_, stride) in enumerate(order))
        for order in (axes, axes[::-1])
    )


@functools.cache
def own_stream() -> Stream:
    """For all work outside a pipeline."""
    return device.new_stream()


@functools.cache
def scratch(size: int) -> Memory:
    """A few bytes for whoever holds the card."""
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


class Tail:
    """The end of a message, copied aside with room to grow. Only what `last` gives reaches the host."""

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

    def through(self, stream: protocol.Stream) -> None:
        memory: Any = self.memory()
        stream.update(memory, memory)
