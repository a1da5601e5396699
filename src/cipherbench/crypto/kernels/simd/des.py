"""Bitsliced DES and 3DES, after Biham, "A Fast New DES Implementation in Software", 1997.

A batch has as many blocks as a register has bits. It is transposed into 64 slices, where slice n holds bit n
of every block. Each S-box is then a circuit of logic gates that works on all blocks at once, and nothing
depends on a secret address or branch. That does not hold for a message of a few blocks, which goes through
the lookup tables of `kernels.des` instead.
"""

from collections.abc import Callable

import numpy as np

from cipherbench.crypto.kernels.buffers import load_64
from cipherbench.crypto.kernels.compiler import Kernel, inline, splice
from cipherbench.crypto.kernels.des import BLOCK_SIZE, ROUNDS
from cipherbench.crypto.kernels.simd import des_keys
from cipherbench.crypto.kernels.simd.des_keys import HALF, PACKED_WORDS, ROUND_MASKS
from cipherbench.crypto.kernels.simd.des_rounds import GATES, add_key, one_round
from cipherbench.crypto.kernels.simd.modes import (
    Batch,
    Batched,
    BatchFunction,
    Read,
    Write,
    ctr_access,
    over_message,
    over_span,
)
from cipherbench.crypto.kernels.simd.pointers import CACHE_LINE, Pointer, pointer_to, prefetch, scratch
from cipherbench.crypto.kernels.simd.transpose import (
    BLOCK_OF_BIT,
    from_slices,
    get_slice,
    set_slice,
    to_slices,
)
from cipherbench.crypto.kernels.simd.vectors import REGISTER, Vector, repeat
from cipherbench.crypto.kernels.words import Array, join_words, u64

BLOCKS = len(BLOCK_OF_BIT)
BATCH_SIZE = BLOCKS * BLOCK_SIZE
SHORT = 14 * BLOCK_SIZE
"""A batch takes about as long as this does a block at a time, whatever the width of the registers."""
TECHNIQUE = f"bitsliced, {BLOCKS} blocks at once, {GATES} gates"

NUMBER_BITS = BLOCKS.bit_length() - 1
NUMBERS = np.packbits([BLOCK_OF_BIT >> bit & 1 for bit in range(NUMBER_BITS)], bitorder="little")
"""Each block's number in its batch, in slices from the least significant bit."""
BIG_ENDIAN = 56
"""XORed with the place of a counter's bit, this reverses the bytes and gives its slice."""
CHOICES_SIZE = 4 * REGISTER

expand_key = des_keys.expand_key


@inline
def fetch_ahead(batch: Batch, number: int) -> None:
    """Each round asks for a part of what is read and written next, so that memory works beside the gates."""
    share = BATCH_SIZE // ROUNDS
    for line in range(share // CACHE_LINE):
        prefetch(batch[0], BATCH_SIZE + number * share + line * CACHE_LINE)
        prefetch(batch[1], number * share + line * CACHE_LINE)


@splice
def all_rounds(slices: Pointer, round_keys: Array, batch: Batch) -> None:
    passes = des_keys.passes(round_keys)
    source, target, start = pointer_to(slices, REGISTER), slices, PACKED_WORDS * passes
    for _ in range(passes):
        add_key(source, round_keys, start)
        start += HALF
        for number in range(ROUNDS):
            fetch_ahead(batch, number)
            one_round(source, target, round_keys, start)
            source, target, start = target, source, start + ROUND_MASKS
        source, target = target, source  # Each pass of 3DES starts with the half that ended the one before.
    add_key(source, round_keys, start)


@inline
def get_swapped_slice(slices: Pointer, index: int) -> Vector:
    """The halves change places after the last round."""
    return get_slice(slices, index ^ 1)


def _encrypting(fill: Callable[[Pointer, Batch], None], write: Write) -> BatchFunction:
    """The batch function that encrypts the slices that `fill` makes."""

    @inline
    def write_row(batch: Batch, row: int, blocks: Vector) -> None:
        write(batch, row * REGISTER, blocks)

    @splice
    def run_batch(round_keys: Array, batch: Batch) -> None:
        slices = scratch(BATCH_SIZE)
        fill(slices, batch)
        all_rounds(slices, round_keys, batch)
        from_slices(get_swapped_slice, slices, write_row, batch)

    return run_batch


def _build(read: Read, write: Write) -> BatchFunction:
    @inline
    def read_row(batch: Batch, row: int) -> Vector:
        return read(batch, row * REGISTER)

    @splice
    def fill_with_blocks(slices: Pointer, batch: Batch) -> None:
        to_slices(read_row, batch, slices)

    return _encrypting(fill_with_blocks, write)


@inline
def slice_counters(slices: Pointer, first: int) -> None:
    """The counters from `first`, as slices that need no transposing. The low bits come from an adder."""
    carry = zeros = repeat(u64(0), REGISTER)
    for bit in range(NUMBER_BITS):
        a, b = repeat(-(first >> u64(bit) & u64(1)), REGISTER), get_slice(pointer_to(NUMBERS, 0), bit)
        set_slice(slices, bit ^ BIG_ENDIAN, a ^ b ^ carry)
        carry = a & b | carry & (a | b)

    # The high bits are those of `first`, or of `first + BLOCKS` in the blocks that carried.
    choices, carried = scratch(CHOICES_SIZE), first + u64(BLOCKS)
    for index, choice in enumerate((zeros, ~carry, carry, ~zeros)):
        set_slice(choices, index, choice)
    for bit in range(NUMBER_BITS, 64):
        both_bits = first >> u64(bit) & u64(1) | carried >> u64(bit - 1) & u64(2)
        set_slice(slices, bit ^ BIG_ENDIAN, get_slice(choices, np.intp(both_bits)))  # type: ignore[arg-type]


@inline
def fill_with_counters(slices: Pointer, batch: Batch) -> None:
    _, _, iv, offset = batch
    high, low = load_64(iv, 0)
    slice_counters(slices, join_words(high, low) + u64(offset // BLOCK_SIZE))


def _ctr(cipher: Batched) -> Kernel:
    _, write = ctr_access(cipher)
    return over_message(over_span(_encrypting(fill_with_counters, write), BATCH_SIZE, cipher.prefetch))


def batched(key_size: int, decrypt: bool) -> Batched:
    """The direction, and whether this is DES or 3DES, lie in the round keys alone."""
    return Batched(
        "des",
        BLOCK_SIZE,
        REGISTER,
        BATCH_SIZE,
        _build,
        des_keys.encrypt_block,
        SHORT,
        prefetch=False,
        own_ctr=_ctr,
    )
