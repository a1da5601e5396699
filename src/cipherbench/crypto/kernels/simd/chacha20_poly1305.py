"""ChaCha20-Poly1305: RFC 8439, 2.8.

A message's whole strides go through the rounds with steps of Poly1305 beside each double round. That leaves
loose blocks: block 0, which is Poly1305's key, and those after the last whole stride. The loose blocks of
several messages share the lanes, so a short message costs its own blocks and not a batch.
"""

from typing import Any

from cipherbench.crypto.kernels.chacha20 import BLOCK_SIZE, DOUBLE_ROUNDS, load_little
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd import chacha20, poly1305
from cipherbench.crypto.kernels.simd.chacha20 import (
    IN_PAIRS,
    LANES,
    RUN_SIZE,
    STRIDE,
    double_rounds,
    first_double_round,
    keystream_of,
    start,
)
from cipherbench.crypto.kernels.simd.jobs import Job, Sealing, message_of, settle_tag
from cipherbench.crypto.kernels.simd.lanes import transpose
from cipherbench.crypto.kernels.simd.pointers import Pointer, load_first, pointer_to, scratch, store_first
from cipherbench.crypto.kernels.simd.poly1305 import STEP
from cipherbench.crypto.kernels.simd.vectors import REGISTER, Vector, as_lanes, load, repeat, store
from cipherbench.crypto.kernels.words import Array, u32, u64

HASHING_ROUNDS = 8
"""So many double rounds of a stride each have a share of its hashing beside them."""
SHARE = STRIDE // HASHING_ROUNDS
MOST_LOOSE = 128
ROWS_SIZE, LOOSE_SIZE = 16 * MOST_LOOSE, BLOCK_SIZE * MOST_LOOSE
TECHNIQUE = f"{chacha20.TECHNIQUE}, {poly1305.TECHNIQUE}"

expand_key = chacha20.expand_key


@inline
def nonce_of(job: Job) -> Any:
    return load_little(job.iv, 0), load_little(job.iv, 1), load_little(job.iv, 2)


@inline
def list_loose(job: Job, rows: Pointer, count: int) -> int:
    """Add the state's last row, which is the counter and the nonce, for each of the job's loose blocks."""
    size, (a, b, c) = message_of(job)[2], nonce_of(job)
    store(rows, 16 * count, repeat((u32(0), a, b, c), 16))
    for offset in range(size - size % STRIDE, size, BLOCK_SIZE):
        count += 1
        store(rows, 16 * count, repeat((u32(offset // BLOCK_SIZE + 1), a, b, c), 16))
    return count + 1


@inline
def words(rows: Pointer, index: int) -> Vector:
    return as_lanes(load(rows, index * REGISTER, REGISTER), 4)


@inline
def start_loose(round_keys: Array, rows: Pointer, first: int) -> chacha20.State:
    some = pointer_to(rows, 16 * first)
    return start(round_keys, transpose(words(some, 0), words(some, 1), words(some, 2), words(some, 3)))


@inline
def store_loose(loose: Pointer, first: int, mixed: chacha20.State, initial: chacha20.State) -> None:
    for run, keystream in enumerate(keystream_of(mixed, initial)):
        store(loose, first * BLOCK_SIZE + run * RUN_SIZE, keystream)


@splice
def make_loose(round_keys: Array, rows: Pointer, count: int, loose: Pointer) -> None:
    first = 0
    while IN_PAIRS and count - first > LANES:
        one, other = start_loose(round_keys, rows, first), start_loose(round_keys, rows, first + LANES)
        mixed = chacha20.halves(double_rounds(chacha20.side_by_side(one, other), DOUBLE_ROUNDS))
        store_loose(loose, first, mixed[0], one)
        store_loose(loose, first + LANES, mixed[1], other)
        first += 2 * LANES
    while first < count:
        initial = start_loose(round_keys, rows, first)
        store_loose(loose, first, double_rounds(initial, DOUBLE_ROUNDS), initial)
        first += LANES


def sealing(key_size: int, decrypt: bool) -> Sealing:
    lag = 0 if decrypt else STRIDE  # Encryption authenticates the stride that it wrote before.

    @splice
    def whole_strides(round_keys: Array, job: Job, h: poly1305.Number, r: poly1305.Number) -> poly1305.Number:
        source, target, size = message_of(job)
        ciphertext, whole, nonce = source if decrypt else target, size - size % STRIDE, nonce_of(job)
        total, factor = poly1305.enter(h, r)
        shared = chacha20.columns(chacha20.start_stride(round_keys, 0, nonce))
        for offset in range(0, whole, STRIDE):
            initial = chacha20.start_stride(round_keys, offset // BLOCK_SIZE + 1, nonce)
            state, shares = first_double_round(initial, shared), HASHING_ROUNDS if offset >= lag else 0
            for share in range(shares):
                for at in range(0, SHARE, STEP):
                    total = poly1305.step(
                        total, factor, pointer_to(ciphertext, offset - lag + share * SHARE + at)
                    )
                state = double_rounds(state, 1)
            state = double_rounds(state, DOUBLE_ROUNDS - 1 - shares)
            chacha20.add_stride(pointer_to(source, offset), pointer_to(target, offset), state, initial)
        for at in range(whole - lag, whole, STEP):
            total = poly1305.step(total, factor, pointer_to(ciphertext, at))
        return poly1305.leave(total, factor)

    @splice
    def seal(round_keys: Array, job: Job, loose: Pointer) -> Pointer:
        """Returns where the next job's loose blocks start."""
        source, target, size = message_of(job)
        key, left, r = loose, size % STRIDE, poly1305.clamped(loose)
        h = poly1305.absorb_any((u64(0), u64(0), u64(0)), r, pointer_to(job.aad, 0), job.aad_size)
        if size > left:
            h = whole_strides(round_keys, job, h, r)

        source, target = pointer_to(source, size - left), pointer_to(target, size - left)
        if decrypt:
            h = poly1305.absorb_any(h, r, source, left)
        for at in range(0, left, BLOCK_SIZE):
            loose = pointer_to(loose, BLOCK_SIZE)
            keystream = load(loose, 0, BLOCK_SIZE)
            if at + BLOCK_SIZE <= left:  # Poly1305 would have to wait for a store that has a mask.
                store(target, at, load(source, at, BLOCK_SIZE) ^ keystream)
            else:
                result = load_first(pointer_to(source, at), left - at, BLOCK_SIZE) ^ keystream
                store_first(pointer_to(target, at), left - at, result)
        if not decrypt:
            h = poly1305.absorb_any(h, r, target, left)
        h = poly1305.add_block(h, r, repeat((u64(job.aad_size), u64(size)), 16))
        settle_tag(job, poly1305.tag(h, r, key))
        return pointer_to(loose, BLOCK_SIZE)

    @splice
    def run(round_keys: Array, jobs: Array) -> None:
        rows, room, stop = scratch(ROWS_SIZE), scratch(LOOSE_SIZE), 0
        while stop < len(jobs):
            first, count, loose = stop, 0, room
            while stop < len(jobs) and count + STRIDE // BLOCK_SIZE < MOST_LOOSE:
                count, stop = list_loose(jobs[stop], rows, count), stop + 1
            make_loose(round_keys, rows, count, loose)
            for index in range(first, stop):
                loose = seal(round_keys, jobs[index], loose)

    return run
