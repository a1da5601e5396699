"""AES (FIPS 197) with the processor's AES instructions.

A round's result is ready some four cycles after it starts, and two can start in each cycle. So the state is
several registers of blocks, which go through each round together. Bytes are in message order, in the state
and in the round keys.
"""

import functools
from collections.abc import Callable

import numpy as np

from cipherbench.crypto.kernels import aes
from cipherbench.crypto.kernels.buffers import load_128, load_word, store_word
from cipherbench.crypto.kernels.compiler import Kernel, inline, splice
from cipherbench.crypto.kernels.simd import instructions
from cipherbench.crypto.kernels.simd.modes import (
    PREFETCH_DISTANCE,
    Batch,
    Batched,
    BatchFunction,
    Read,
    Write,
    counter_lanes,
    ctr_access,
    over_blocks,
)
from cipherbench.crypto.kernels.simd.pointers import CACHE_LINE, Pointer, pointer_to, prefetch, scratch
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
from cipherbench.crypto.kernels.words import Array, advance_counter, u64

WIDTH = instructions.AES_WIDTH
REGISTERS_IN_FLIGHT = 8
STATE_SIZE = REGISTERS_IN_FLIGHT * WIDTH
TECHNIQUE = f"{instructions.AES_NAME}, {REGISTERS_IN_FLIGHT} registers of {8 * WIDTH} bits in flight"

LAP = 256 * aes.BLOCK_SIZE
"""The bytes of a message from a counter that ends in 00 to one that ends in FF."""
FEWEST_LAPS = 8
"""Fewer would not repay the table that `_ctr` makes."""

Rounds = Callable[[Vector, Array], Vector]


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    round_keys = aes.expand_key(key, decrypt)
    for index, word in enumerate(round_keys):
        store_word(round_keys, 4 * index, word)
    return round_keys


@inline
def round_key(round_keys: Array, number: int) -> Vector:
    return load(pointer_to(round_keys, 0), 16 * number, 16)


def count_rounds(key_size: int) -> int:
    return key_size // 4 + 6


def rounds_between(first: int, stop: int, decrypt: bool = False) -> Rounds:
    """Rounds `first` to `stop - 1` on a vector of any size. Round 0 only adds its key."""
    one_round = instructions.inverse_round if decrypt else instructions.forward_round

    @inline
    def run(state: Vector, round_keys: Array) -> Vector:
        if first == 0:
            state = state ^ round_key(round_keys, 0)
        for number in range(max(first, 1), stop):
            state = one_round(state, round_key(round_keys, number))
        return state

    return run


def rounds_from(first: int, key_size: int, decrypt: bool = False) -> Rounds:
    last = count_rounds(key_size)
    earlier_rounds = rounds_between(first, last, decrypt)
    last_round = instructions.last_inverse_round if decrypt else instructions.last_forward_round

    @inline
    def run(state: Vector, round_keys: Array) -> Vector:
        return last_round(earlier_rounds(state, round_keys), round_key(round_keys, last))

    return run


two_rounds = rounds_between(0, 3)


def batched(key_size: int, decrypt: bool) -> Batched:
    all_rounds = rounds_from(0, key_size, decrypt)

    def build(read: Read, write: Write) -> BatchFunction:
        @splice
        def run_batch(round_keys: Array, batch: Batch) -> None:
            write(batch, 0, all_rounds(read(batch, 0), round_keys))

        return run_batch

    name = f"aes-{8 * key_size} {'decrypt' if decrypt else 'encrypt'}"
    own_ctr = functools.partial(_ctr, all_rounds, rounds_from(3, key_size))
    # These loops read steadily, so the processor's own prefetching keeps up, and hints only get in its way.
    return Batched(
        name,
        aes.BLOCK_SIZE,
        STATE_SIZE,
        STATE_SIZE,
        build,
        prefetch=False,
        register_size=WIDTH,
        own_ctr=own_ctr,
    )


def cbc_encrypt(key_size: int) -> Kernel:
    """Each block waits for the one before, so nothing but rounds is left in that chain.

    The last round is done twice: once for the ciphertext, and once with the next plaintext and round 0's key
    already added to its own key.
    """
    last = count_rounds(key_size)
    middle_rounds = rounds_between(1, last)

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: memoryview) -> None:
        if not len(source):
            return
        origin, chain, final = pointer_to(source, 0), pointer_to(iv, 0), len(source) - 16
        first_key, last_key = round_key(round_keys, 0), round_key(round_keys, last)
        state = load(origin, 0, 16) ^ load(chain, 0, 16) ^ first_key
        for offset in range(0, len(source), 16):
            following = load(origin, min(offset + 16, final), 16) ^ first_key
            state = middle_rounds(state, round_keys)
            store(pointer_to(target, 0), offset, instructions.last_forward_round(state, last_key))
            state = instructions.last_forward_round(state, last_key ^ following)
        store(chain, 0, load(pointer_to(target, 0), final, 16))

    return run


@inline
def whole_laps(iv: bytes, size: int) -> tuple[int, int]:
    """Where a message's whole laps start and stop. None count if they are few, or if byte 10 would change."""
    start = aes.BLOCK_SIZE * (-iv[15] & 0xFF)
    laps = (size - start) // LAP
    bytes_11_to_15 = np.int64(iv[11]) << 32 | np.int64(load_word(iv, 12))
    if laps < FEWEST_LAPS or bytes_11_to_15 + size // aes.BLOCK_SIZE >= 1 << 40:
        return 0, 0
    return start, start + laps * LAP


def ctr_without_carry(all_rounds: Rounds, prefetching: bool) -> Callable[..., int]:
    """Whole batches from `start`, unless the counter's low half wraps. It returns where they end."""
    prefetched = STATE_SIZE if prefetching else 0

    @inline
    def run(round_keys: Array, source: Pointer, target: Pointer, iv: bytes, start: int, stop: int) -> int:
        low, high = counter_lanes(advance_counter(load_128(iv, 0), start // aes.BLOCK_SIZE))
        stop = stop - (stop - start) % STATE_SIZE if low < ~u64(stop) else start
        counters = block_numbers(16, STATE_SIZE) + repeat((low, high), 16)
        for offset in range(start, stop, STATE_SIZE):
            for line in range(PREFETCH_DISTANCE, PREFETCH_DISTANCE + prefetched, CACHE_LINE):
                prefetch(source, offset + line)
                prefetch(target, offset + line)
            keystream = all_rounds(reverse_bytes(counters, 16), round_keys)
            store_in_order(target, offset, load_in_order(source, offset, STATE_SIZE) ^ keystream)
            counters = counters + repeat((u64(STATE_SIZE // aes.BLOCK_SIZE), u64(0)), 16)
        return stop

    return run


def _ctr(all_rounds: Rounds, later_rounds: Rounds, cipher: Batched) -> Kernel:
    """CTR that does the first two rounds once for a message, and not once for each block.

    In a lap of 256 counters only byte 15 changes. Round 1 mixes it with bytes 0, 5 and 10 alone, and round 2
    adds what comes of those four to what comes of the other twelve. So after two rounds every lap is the
    first lap, XORed with one block. The table of that lap is read in order, so its timing tells nothing.
    """
    _, write = ctr_access(cipher)
    read_register, _ = ctr_access(cipher._replace(vector_size=WIDTH))
    in_full = over_blocks(cipher, ctr_access)
    without_carry = ctr_without_carry(all_rounds, cipher.prefetch)

    @splice
    def run(round_keys: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
        start, stop = whole_laps(iv, len(source))
        first_lap = scratch(LAP)
        for offset in range(start, stop, LAP):
            lap = pointer_to(source, offset), pointer_to(target, offset), iv, offset
            if offset == start:
                for at in range(0, LAP, WIDTH):
                    store(first_lap, at, two_rounds(read_register(lap, at), round_keys))
            difference = two_rounds(read_register(lap, 0), round_keys) ^ load(first_lap, 0, WIDTH)
            for at in range(0, LAP, STATE_SIZE):
                state = load(first_lap, at, STATE_SIZE) ^ difference
                write(lap, at, later_rounds(state, round_keys))
        origin, destination = pointer_to(source, 0), pointer_to(target, 0)
        for first, last in ((0, start), (stop, len(source))):
            done = without_carry(round_keys, origin, destination, iv, first, last) if first < last else last
            if done < last:
                in_full(round_keys, origin, destination, iv, done, last)

    return run
