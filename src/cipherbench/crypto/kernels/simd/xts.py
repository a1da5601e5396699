"""AES-XTS: IEEE 1619 and NIST SP 800-38E. A message is one data unit, and the IV is its tweak.

A block's mask is the one before it times x, in little-endian GF(2^128). There x^128 is x^7 + x^2 + x + 1,
and the same holds of x^2 and of x^4. A register of masks is therefore the XOR of those 121, 126, 127 and 128
before it, and a ring of 128 registers goes on without shifts.

The round keys are the data's and then the tweak's.
"""

from cipherbench.crypto.kernels.compiler import Kernel, inline, splice
from cipherbench.crypto.kernels.simd import aes
from cipherbench.crypto.kernels.simd.aes import STATE_SIZE, WIDTH
from cipherbench.crypto.kernels.simd.lanes import swap_halves
from cipherbench.crypto.kernels.simd.pointers import (
    Pointer,
    first_bytes,
    load_first,
    pointer_to,
    scratch,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import (
    Vector,
    block_numbers,
    load,
    load_in_order,
    repeat,
    resize,
    store,
    store_in_order,
)
from cipherbench.crypto.kernels.words import Array, u64

BLOCKS = STATE_SIZE // 16
RING = 128 * WIDTH
MIRRORED = 8 * WIDTH
"""The start of the ring is repeated after its end."""
RING_ROOM = RING + MIRRORED


@inline
def times_x(masks: Vector, power: int | Vector) -> Vector:
    """What leaves the top of a block comes back times x^7 + x^2 + x + 1. `power` is at most 56.

    It may be a vector, with each block's own power in both of its halves.
    """
    carries = swap_halves(masks, masks) >> 1 >> (power ^ 63)  # That is 64 - power, which may be a whole lane.
    top = carries & repeat((~u64(0), u64(0)), 16)
    return masks << power ^ carries ^ top << 1 ^ top << 2 ^ top << 7


@inline
def fill(ring: Pointer, mask: Vector, size: int) -> None:
    """The masks for `size` bytes or a few more: those of one register, of one state, and of the rest."""
    first = times_x(repeat(mask, WIDTH), block_numbers(8, WIDTH) >> 1)
    store(ring, 0, first)
    for at in range(WIDTH, min(size, STATE_SIZE), WIDTH):
        store(ring, at, times_x(first, at // 16))
    if size > STATE_SIZE:
        masks = load(ring, 0, STATE_SIZE)
        for at in range(STATE_SIZE, size, STATE_SIZE):
            masks = times_x(masks, BLOCKS)
            store(ring, at, masks)


@inline
def take(ring: Pointer, at: int) -> Vector:
    """The masks at a place in the ring, which then gets those of the next time round."""
    masks = load(ring, at, STATE_SIZE)
    later = masks ^ load(ring, at + WIDTH, STATE_SIZE) ^ load(ring, at + 2 * WIDTH, STATE_SIZE)
    later = later ^ load(ring, at + 7 * WIDTH, STATE_SIZE)
    store(ring, at, later)
    if at < MIRRORED:
        store(ring, RING + at, later)
    return masks


def kernel(key_size: int, decrypt: bool) -> Kernel:
    """`key_size` is that of one of the two keys."""
    cipher, encrypt = aes.rounds_from(0, key_size, decrypt), aes.rounds_from(0, key_size)
    tweak_keys = 16 * (aes.count_rounds(key_size) + 1)

    @inline
    def masked(round_keys: Array, blocks: Vector, masks: Vector) -> Vector:
        return cipher(blocks ^ masks, round_keys) ^ masks

    @inline
    def steal(round_keys: Array, source: Pointer, target: Pointer, extra: int, mask: Vector) -> None:
        """The last whole block, and `extra` bytes that are filled up from its result (5.3.2 and 5.4.2)."""
        first, second = (times_x(mask, 1), mask) if decrypt else (mask, times_x(mask, 1))
        result, end = (
            masked(round_keys, load(source, 0, 16), first),
            load_first(pointer_to(source, 16), extra, 16),
        )
        store_first(pointer_to(target, 16), extra, result)
        store(target, 0, masked(round_keys, end | result & ~resize(first_bytes(extra), 16), second))

    @splice
    def run(round_keys: Array, message: memoryview, result: memoryview, iv: bytes) -> None:
        source, target, ring = pointer_to(message, 0), pointer_to(result, 0), scratch(RING_ROOM)
        extra = len(message) % 16
        size = len(message) - extra - (16 if extra else 0)
        if size < 0:
            return
        mask = encrypt(load(pointer_to(iv, 0), 0, 16), pointer_to(round_keys, tweak_keys))
        fill(ring, mask, min(size + extra, RING))

        left = size % STATE_SIZE
        for offset in range(0, size - left, STATE_SIZE):
            masks = take(ring, offset % RING) if size + extra > RING else load(ring, offset, STATE_SIZE)
            store_in_order(
                target, offset, masked(round_keys, load_in_order(source, offset, STATE_SIZE), masks)
            )
        for offset in range(size - left, size, WIDTH):
            blocks = load_first(pointer_to(source, offset), size - offset, WIDTH)
            blocks = masked(round_keys, blocks, load(ring, offset % RING, WIDTH))
            store_first(pointer_to(target, offset), size - offset, blocks)
        if extra:
            steal(
                round_keys,
                pointer_to(source, size),
                pointer_to(target, size),
                extra,
                load(ring, size % RING, 16),
            )

    return run
