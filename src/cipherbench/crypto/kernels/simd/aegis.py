"""AEGIS-128L and AEGIS-256, with tags of 128 bits: the CFRG's "The AEGIS Family of Authenticated Encryption".

In an update, each block of the state is the key for one round of AES on the block before it. The state of
AEGIS-128L is two halves that do the same, so a vector holds blocks i and i + 4. The round keys are the key.
"""

from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd.instructions import AES_NAME, forward_round
from cipherbench.crypto.kernels.simd.jobs import Job, Sealing, message_of, settle_tag
from cipherbench.crypto.kernels.simd.lanes import joined, picker
from cipherbench.crypto.kernels.simd.pointers import (
    Pointer,
    copy,
    first_bytes,
    load_first,
    pointer_to,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import Vector, load, repeat, resize, store, xor_of_blocks
from cipherbench.crypto.kernels.words import Array, u64

CONSTANTS = np.frombuffer(
    bytes.fromhex("000101020305080d1522375990e97962db3d18556dc22ff12011314273b528dd"), np.uint8
).copy()
TECHNIQUE = f"{AES_NAME}, the state in registers"

State = Any

crossed = picker(16, lambda count: [1, 0])


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    words = np.empty(len(key) // 4, np.uint32)
    copy(pointer_to(words, 0), pointer_to(key, 0), len(key))
    return words


@inline
def two_blocks(pointer: Pointer) -> tuple[Vector, Vector]:
    return load(pointer, 0, 16), load(pointer, 16, 16)


@inline
def update_128l(state: State, message: Vector) -> State:
    a, b, c, d = state
    return (
        forward_round(crossed(d, d), a) ^ message,
        forward_round(a, b),
        forward_round(b, c),
        forward_round(c, d),
    )


@inline
def start_128l(keys: Pointer, iv: Pointer) -> State:
    key, nonce, (c0, c1) = load(keys, 0, 16), load(iv, 0, 16), two_blocks(pointer_to(CONSTANTS, 0))
    state = joined(key ^ nonce, key ^ nonce), joined(c1, key ^ c0), joined(c0, key ^ c1), joined(c1, key ^ c0)
    for _ in range(10):
        state = update_128l(state, joined(nonce, key))
    return state


@inline
def keystream_128l(state: State) -> Vector:
    _, b, c, d = state
    return b ^ crossed(c, c) ^ c & d


@inline
def tag_128l(state: State, lengths: Vector) -> Vector:
    block = repeat(resize(state[2], 16) ^ lengths, 32)
    for _ in range(7):
        state = update_128l(state, block)
    a, b, c, d = state
    return xor_of_blocks(a ^ b ^ c) ^ resize(d, 16)


@inline
def update_256(state: State, message: Vector) -> State:
    a, b, c, d, e, f = state
    first = forward_round(f, a) ^ message
    return (
        first,
        forward_round(a, b),
        forward_round(b, c),
        forward_round(c, d),
        forward_round(d, e),
        forward_round(e, f),
    )


@inline
def start_256(keys: Pointer, iv: Pointer) -> State:
    (k0, k1), (n0, n1), (c0, c1) = two_blocks(keys), two_blocks(iv), two_blocks(pointer_to(CONSTANTS, 0))
    state = k0 ^ n0, k1 ^ n1, c1, c0, k0 ^ c0, k1 ^ c1
    for _ in range(4):
        for block in (k0, k1, k0 ^ n0, k1 ^ n1):
            state = update_256(state, block)
    return state


@inline
def keystream_256(state: State) -> Vector:
    _, b, c, d, e, f = state
    return b ^ e ^ f ^ c & d


@inline
def tag_256(state: State, lengths: Vector) -> Vector:
    block = state[3] ^ lengths
    for _ in range(7):
        state = update_256(state, block)
    a, b, c, d, e, f = state
    return a ^ b ^ c ^ d ^ e ^ f


class Variant(NamedTuple):
    rate: int
    """The bytes of an update."""
    start: Any
    update: Any
    keystream: Any
    tag: Any


BY_KEY_SIZE = {
    16: Variant(32, start_128l, update_128l, keystream_128l, tag_128l),
    32: Variant(16, start_256, update_256, keystream_256, tag_256),
}


def sealing(key_size: int, decrypt: bool) -> Sealing:
    rate, start, update, keystream, tag = BY_KEY_SIZE[key_size]

    @inline
    def seal(round_keys: Array, job: Job) -> Vector:
        source, target, size = message_of(job)
        state = start(pointer_to(round_keys, 0), pointer_to(job.iv, 0))
        for offset in range(0, job.aad_size, rate):
            state = update(state, load_first(pointer_to(job.aad, offset), job.aad_size - offset, rate))
        left = size % rate
        for offset in range(0, size - left, rate):
            given = load(source, offset, rate)
            result = given ^ keystream(state)
            store(target, offset, result)
            state = update(state, result if decrypt else given)
        if left:
            given = load_first(pointer_to(source, size - left), left, rate)
            result = given ^ keystream(state) & resize(first_bytes(left), rate)
            store_first(pointer_to(target, size - left), left, result)
            state = update(state, result if decrypt else given)
        return tag(state, repeat((u64(8 * job.aad_size), u64(8 * size)), 16))

    @splice
    def run(round_keys: Array, jobs: Array) -> None:
        for job in jobs:
            settle_tag(job, seal(round_keys, job))

    return run
