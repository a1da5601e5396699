"""ECB, CTR and CBC decryption for any cipher that works on a batch of blocks at once.

A mode is a way to read and a way to write. A cipher's batch function calls `read(batch, at)` for each vector
of input and `write(batch, at, vector)` for each of output, where `at` counts bytes into the batch. Both are
inlined, so CTR's counters are made in registers and its keystream never reaches memory. Vectors are written
in the order of the message.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.crypto.kernels.buffers import LOAD_BLOCK
from cipherbench.crypto.kernels.compiler import Kernel, inline, splice
from cipherbench.crypto.kernels.modes import BlockFunction
from cipherbench.crypto.kernels.simd.lanes import picker
from cipherbench.crypto.kernels.simd.pointers import (
    CACHE_LINE,
    Pointer,
    copy,
    load_first,
    pointer_to,
    prefetch,
    scratch,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import (
    Vector,
    block_numbers,
    load,
    load_in_order,
    repeat,
    reverse_bytes,
    store,
    store_in_order,
)
from cipherbench.crypto.kernels.words import Array, Block, advance_counter, join_words, u64

PREFETCH_DISTANCE = 2048
"""Bytes. A batch is read in a burst, which the processor's own prefetching does not keep ahead of."""

Batch = Any
"""Pointers to the batch's source and target, the message's IV, and the batch's offset in the message."""
Read = Callable[[Batch, int], Vector]
Write = Callable[[Batch, int, Vector], None]
BatchFunction = Callable[[Array, Batch], None]
SpanFunction = Callable[[Array, Pointer, Pointer, Any, int, int], None]
"""`run_span(round_keys, source, target, iv, start, stop)` does a part of a message."""


class Batched(NamedTuple):
    """A block cipher in one direction. Sizes are in bytes."""

    name: str
    block_size: int
    vector_size: int
    batch_size: int
    build: Callable[[Read, Write], BatchFunction]
    one_block: BlockFunction | None = None
    """A scalar block function that takes these round keys, if a short message is quicker that way."""
    short: int = 0
    """The longest message that goes through `one_block` instead of a mostly empty batch."""
    prefetch: bool = True
    register_size: int = 0
    """If `build` also takes vectors of just one register, the end of a message goes in those."""
    own_ctr: Callable[["Batched"], Kernel] | None = None
    """Builds the loop for CTR, if the cipher can profit from knowing that its blocks are counters."""


def ecb(cipher: Batched) -> Kernel:
    return over_message(over_blocks(cipher, ecb_access))


def ecb_access(cipher: Batched) -> tuple[Read, Write]:
    size = cipher.vector_size

    @inline
    def read(batch: Batch, at: int) -> Vector:
        return load_in_order(batch[0], at, size)

    @inline
    def write(batch: Batch, at: int, blocks: Vector) -> None:
        store_in_order(batch[1], at, blocks)

    return read, write


def cbc_access(cipher: Batched) -> tuple[Read, Write]:
    """The block before a vector is carried along, since in place it has been overwritten."""
    block_size, size = cipher.block_size, cipher.vector_size
    last_block = picker(block_size, lambda count: [count - 1])
    one_block_earlier = picker(block_size, lambda count: [count, *range(count - 1)])

    @inline
    def read(batch: Batch, at: int) -> Vector:
        return load_in_order(batch[0], at, size)

    @inline
    def write(batch: Batch, at: int, blocks: Vector) -> None:
        source, target, carried, _ = batch
        ciphertext = load_in_order(source, at, size)
        previous = one_block_earlier(ciphertext, repeat(load(carried, 0, block_size), size))
        store(carried, 0, last_block(ciphertext, ciphertext))
        store_in_order(target, at, blocks ^ previous)

    return read, write


def cbc_decrypt(cipher: Batched) -> Kernel:
    block_size, run_span = cipher.block_size, over_blocks(cipher, cbc_access)

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: memoryview) -> None:
        origin, chain, carried = pointer_to(source, 0), pointer_to(iv, 0), scratch(block_size)
        if len(source):
            store(carried, 0, load(chain, 0, block_size))
            store(chain, 0, load(origin, len(source) - block_size, block_size))
            run_span(round_keys, origin, pointer_to(target, 0), carried, 0, len(source))

    return run


def ctr(cipher: Batched) -> Kernel:
    if cipher.own_ctr:
        return cipher.own_ctr(cipher)
    return over_message(over_blocks(cipher, ctr_access))


def ctr_access(cipher: Batched) -> tuple[Read, Write]:
    block_size, size = cipher.block_size, cipher.vector_size
    load_block = LOAD_BLOCK[block_size]

    @inline
    def read(batch: Batch, at: int) -> Vector:
        _, _, iv, offset = batch
        first = counter_lanes(advance_counter(load_block(iv, 0), (offset + at) // block_size))
        counters = repeat(first, size) + block_numbers(block_size, size)
        if block_size == 16 and first[0] > ~u64(size // block_size):
            # Rare: the low lane wraps within this vector. It has wrapped where its top bit is now clear.
            carries = (~counters >> 63) & repeat((u64(1), u64(0)), size)
            counters = counters + (reverse_bytes(carries, block_size) >> 56)
        return reverse_bytes(counters, block_size)

    @inline
    def write(batch: Batch, at: int, keystream: Vector) -> None:
        store_in_order(batch[1], at, load_in_order(batch[0], at, size) ^ keystream)

    return read, write


@inline
def counter_lanes(counter: Block) -> Any:
    """A block as 64-bit lanes, least significant first."""
    if len(counter) == 2:
        return (join_words(counter[0], counter[1]),)
    return join_words(counter[2], counter[3]), join_words(counter[0], counter[1])


def over_message(run_span: SpanFunction) -> Kernel:
    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        run_span(round_keys, pointer_to(source, 0), pointer_to(target, 0), iv, 0, len(source))

    return run


def over_blocks(cipher: Batched, access: Callable[[Batched], tuple[Read, Write]]) -> SpanFunction:
    """The loop of a block cipher in the mode that `access` stands for."""
    size, width = cipher.batch_size, cipher.register_size
    by_batches = over_span(cipher.build(*access(cipher)), size, cipher.prefetch)
    if not width:
        return by_batches
    run_register = cipher.build(*access(cipher._replace(vector_size=width, batch_size=width)))

    @splice
    def run(round_keys: Array, source: Pointer, target: Pointer, iv: bytes, start: int, stop: int) -> None:
        spare, in_batches = scratch(width), stop - (stop - start) % size
        by_batches(round_keys, source, target, iv, start, in_batches)
        for offset in range(in_batches, stop, width):
            store(spare, 0, load_first(pointer_to(source, offset), stop - offset, width))
            run_register(round_keys, (spare, spare, iv, offset))
            store_first(pointer_to(target, offset), stop - offset, load(spare, 0, width))

    return run


def over_span(run_batch: BatchFunction, size: int, prefetching: bool) -> SpanFunction:
    """The loop over part of a message. A short last batch is done on the stack, to touch nothing beyond."""
    ahead, prefetched = max(size, PREFETCH_DISTANCE), size if prefetching else 0

    @splice
    def run(round_keys: Array, source: Pointer, target: Pointer, iv: bytes, start: int, stop: int) -> None:
        spare = scratch(size)
        for offset in range(start, stop, size):
            left = stop - offset
            origin, destination = pointer_to(source, offset), pointer_to(target, offset)
            for line in range(ahead, ahead + prefetched, CACHE_LINE):
                prefetch(origin, line)
            if left < size:
                copy(spare, origin, left)
                origin = destination = spare
            run_batch(round_keys, (origin, destination, iv, offset))
            if left < size:
                copy(pointer_to(target, offset), spare, left)

    return run


def by_length(short: int, by_blocks: Kernel, by_batches: Kernel) -> Kernel:
    """A batch costs the same however empty it is, so up to `short` bytes go a block at a time."""

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        if len(source) <= short:
            by_blocks(round_keys, source, target, iv)
        else:
            by_batches(round_keys, source, target, iv)

    return run


MODES = {"ecb": ecb, "ctr": ctr, "cbc": cbc_decrypt}
