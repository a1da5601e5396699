"""ECB and CTR for any cipher that works on a batch of blocks at once.

A mode is a way to read and a way to write. A cipher's batch function calls `read(batch, at)` for each vector
of input and `write(batch, at, vector)` for each of output, where `at` counts bytes into the batch. Both are
inlined, so CTR's counters are made in registers and its keystream never reaches memory.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.kernels.buffers import LOAD_BLOCK
from cipherbench.kernels.compiler import Kernel, inline, splice
from cipherbench.kernels.simd.pointers import CACHE_LINE, copy, pointer_to, prefetch, scratch
from cipherbench.kernels.simd.vectors import Vector, block_numbers, load, repeat, reverse_bytes, store
from cipherbench.kernels.words import Array, Block, advance_counter, join_words, u64

PREFETCH_DISTANCE = 2048
"""Bytes. A batch is read in a burst, which the processor's own prefetching does not keep ahead of."""

Batch = Any
"""Pointers to the batch's source and target, the message's IV, and the batch's offset in the message."""
Read = Callable[[Batch, int], Vector]
Write = Callable[[Batch, int, Vector], None]
BatchFunction = Callable[[Array, Batch], None]


class Batched(NamedTuple):
    """A block cipher in one direction. Sizes are in bytes."""

    name: str
    block_size: int
    vector_size: int
    batch_size: int
    build: Callable[[Read, Write], BatchFunction]


def ecb(cipher: Batched) -> Kernel:
    size = cipher.vector_size

    @inline
    def read(batch: Batch, at: int) -> Vector:
        return load(batch[0], at, size)

    @inline
    def write(batch: Batch, at: int, blocks: Vector) -> None:
        store(batch[1], at, blocks)

    return over_batches(cipher.build(read, write), cipher.batch_size)


def ctr(cipher: Batched) -> Kernel:
    block_size, size = cipher.block_size, cipher.vector_size
    load_block = LOAD_BLOCK[block_size]

    @inline
    def read(batch: Batch, at: int) -> Vector:
        _, _, iv, offset = batch
        first = _lanes(advance_counter(load_block(iv, 0), (offset + at) // block_size))
        counters = repeat(first, size) + block_numbers(block_size, size)
        if block_size == 16 and first[0] > ~u64(size // block_size):
            # Rare: the low lane wraps within this vector. It has wrapped where its top bit is now clear.
            carries = (~counters >> 63) & repeat((u64(1), u64(0)), size)
            counters = counters + (reverse_bytes(carries, block_size) >> 56)
        return reverse_bytes(counters, block_size)

    @inline
    def write(batch: Batch, at: int, keystream: Vector) -> None:
        store(batch[1], at, load(batch[0], at, size) ^ keystream)

    return over_batches(cipher.build(read, write), cipher.batch_size)


@inline
def _lanes(counter: Block) -> Any:
    """A block as 64-bit lanes, least significant first."""
    if len(counter) == 2:
        return (join_words(counter[0], counter[1]),)
    return join_words(counter[2], counter[3]), join_words(counter[0], counter[1])


def over_batches(run_batch: BatchFunction, size: int) -> Kernel:
    """The loop over a message. A short last batch is done on the stack, so nothing beyond it is touched."""
    ahead = max(size, PREFETCH_DISTANCE)

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        spare = scratch(size)
        for offset in range(0, len(source), size):
            left = len(source) - offset
            origin, destination = pointer_to(source, offset), pointer_to(target, offset)
            for line in range(ahead, ahead + size, CACHE_LINE):
                prefetch(origin, line)
            if left < size:
                copy(spare, origin, left)
                origin = destination = spare
            run_batch(round_keys, (origin, destination, iv, offset))
            if left < size:
                copy(pointer_to(target, offset), spare, left)

    return run


MODES = {"ecb": ecb, "ctr": ctr}
