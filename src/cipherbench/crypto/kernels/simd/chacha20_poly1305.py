"""ChaCha20-Poly1305: RFC 8439, 2.8.

A message's whole batches go through the rounds with a step of Poly1305 beside each double round. That leaves
loose blocks: block 0, which is Poly1305's key, and those after the last whole batch. The loose blocks of
several messages share the lanes, so a short message costs its own blocks and not a batch.
"""

from typing import Any

from cipherbench.crypto.kernels.chacha20 import BLOCK_SIZE, DOUBLE_ROUNDS, load_little
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd import chacha20, poly1305
from cipherbench.crypto.kernels.simd.chacha20 import (
    BATCH_SIZE,
    LANES,
    RUN_SIZE,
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

STEPS = BATCH_SIZE // STEP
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
    for offset in range(size - size % BATCH_SIZE, size, BLOCK_SIZE):
        count += 1
        store(rows, 16 * count, repeat((u32(offset // BLOCK_SIZE + 1), a, b, c), 16))
    return count + 1


@inline
def words(rows: Pointer, index: int) -> Vector:
    return as_lanes(load(rows, index * REGISTER, REGISTER), 4)


@splice
def make_loose(round_keys: Array, rows: Pointer, count: int, loose: Pointer) -> None:
    for first in range(0, count, LANES):
        some = pointer_to(rows, 16 * first)
        initial = start(round_keys, transpose(words(some, 0), words(some, 1), words(some, 2), words(some, 3)))
        for run, keystream in enumerate(keystream_of(double_rounds(initial, DOUBLE_ROUNDS), initial)):
            store(loose, first * BLOCK_SIZE + run * RUN_SIZE, keystream)


def sealing(key_size: int, decrypt: bool) -> Sealing:
    lag = 0 if decrypt else BATCH_SIZE  # Encryption authenticates the batch that it wrote before.

    @splice
    def whole_batches(round_keys: Array, job: Job, h: poly1305.Number, r: poly1305.Number) -> poly1305.Number:
        source, target, size = message_of(job)
        ciphertext, whole, nonce = source if decrypt else target, size - size % BATCH_SIZE, nonce_of(job)
        total, factor = poly1305.enter(h, r)
        shared = chacha20.columns(start(round_keys, chacha20.counting(0, nonce)))
        for offset in range(0, whole, BATCH_SIZE):
            initial = start(round_keys, chacha20.counting(offset // BLOCK_SIZE + 1, nonce))
            state, steps = first_double_round(initial, shared), STEPS if offset >= lag else 0
            for step in range(steps):
                total = poly1305.step(total, factor, pointer_to(ciphertext, offset - lag + step * STEP))
                state = double_rounds(state, 1)
            state = double_rounds(state, DOUBLE_ROUNDS - 1 - steps)
            chacha20.add_keystream(pointer_to(source, offset), pointer_to(target, offset), state, initial)
        for at in range(whole - lag, whole, STEP):
            total = poly1305.step(total, factor, pointer_to(ciphertext, at))
        return poly1305.leave(total, r)

    @splice
    def seal(round_keys: Array, job: Job, loose: Pointer) -> Pointer:
        """Returns where the next job's loose blocks start."""
        source, target, size = message_of(job)
        key, left, r = loose, size % BATCH_SIZE, poly1305.clamped(loose)
        h = poly1305.absorb((u64(0), u64(0), u64(0)), r, pointer_to(job.aad, 0), job.aad_size)
        if size > left:
            h = whole_batches(round_keys, job, h, r)

        source, target = pointer_to(source, size - left), pointer_to(target, size - left)
        if decrypt:
            h = poly1305.absorb(h, r, source, left)
        for at in range(0, left, BLOCK_SIZE):
            loose = pointer_to(loose, BLOCK_SIZE)
            result = load_first(pointer_to(source, at), left - at, BLOCK_SIZE) ^ load(loose, 0, BLOCK_SIZE)
            store_first(pointer_to(target, at), left - at, result)
        if not decrypt:
            h = poly1305.absorb(h, r, target, left)
        h = poly1305.add_block(h, r, repeat((u64(job.aad_size), u64(size)), 16))
        settle_tag(job, poly1305.tag(h, r, key))
        return pointer_to(loose, BLOCK_SIZE)

    @splice
    def run(round_keys: Array, jobs: Array) -> None:
        rows, room, stop = scratch(ROWS_SIZE), scratch(LOOSE_SIZE), 0
        while stop < len(jobs):
            first, count, loose = stop, 0, room
            while stop < len(jobs) and count + LANES < MOST_LOOSE:
                count, stop = list_loose(jobs[stop], rows, count), stop + 1
            make_loose(round_keys, rows, count, loose)
            for index in range(first, stop):
                loose = seal(round_keys, jobs[index], loose)

    return run
