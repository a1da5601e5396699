"""The AEGIS family, with tags of 128 bits: RFC 10032.

In an update, each block of the state is the key for one round of AES on the block before it. AEGIS-128X and
AEGIS-256X are two or four states of AEGIS-128L or AEGIS-256 side by side, which is their *degree*. So here a
"block" is a vector with that block of each state, and the two older ciphers are those of degree 1.

The round keys are the key.
"""

from typing import Any, NamedTuple

import numpy as np

from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd.instructions import AES_NAME, forward_round
from cipherbench.crypto.kernels.simd.jobs import Job, Sealing, message_of, settle_tag
from cipherbench.crypto.kernels.simd.pointers import (
    Pointer,
    copy,
    first_bytes,
    load_first,
    pointer_to,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import (
    Vector,
    block_numbers,
    load,
    repeat,
    resize,
    store,
    xor_of_blocks,
)
from cipherbench.crypto.kernels.words import Array, u64

CONSTANTS = np.frombuffer(
    bytes.fromhex("000101020305080d1522375990e97962db3d18556dc22ff12011314273b528dd"), np.uint8
).copy()
TECHNIQUE = f"{AES_NAME}, the state in registers"

State = Any
Blocks = Any
"""The message of one update: two blocks in AEGIS-128L, and one in AEGIS-256."""


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    words = np.empty(len(key) // 4, np.uint32)
    copy(pointer_to(words, 0), pointer_to(key, 0), len(key))
    return words


@inline
def with_message(before: Vector, block: Vector, message: Vector) -> Vector:
    """The update of a block that takes the message. The XORs come last, so the block waits for no round."""
    return forward_round(before, message ^ message) ^ block ^ message


@inline
def update_128(state: State, message: Blocks) -> State:
    s0, s1, s2, s3, s4, s5, s6, s7 = state
    return (
        with_message(s7, s0, message[0]),
        forward_round(s0, s1),
        forward_round(s1, s2),
        forward_round(s2, s3),
        with_message(s3, s4, message[1]),
        forward_round(s4, s5),
        forward_round(s5, s6),
        forward_round(s6, s7),
    )


@inline
def start_128(key: Blocks, nonce: Blocks, constants: Blocks, context: Vector) -> State:
    (k,), (n,), (c0, c1) = key, nonce, constants
    state = k ^ n, c1, c0, c1, k ^ n, k ^ c0, k ^ c1, k ^ c0
    for _ in range(10):
        s0, s1, s2, s3, s4, s5, s6, s7 = state
        state = update_128((s0, s1, s2, s3 ^ context, s4, s5, s6, s7 ^ context), (n, k))
    return state


@inline
def keystream_128(state: State) -> Blocks:
    _, s1, s2, s3, _, s5, s6, s7 = state
    return s6 ^ s1 ^ s2 & s3, s2 ^ s5 ^ s6 & s7


@inline
def tag_128(state: State, lengths: Vector) -> Vector:
    block = state[2] ^ lengths
    for _ in range(7):
        state = update_128(state, (block, block))
    s0, s1, s2, s3, s4, s5, s6, _ = state
    return xor_of_blocks(s0 ^ s1 ^ s2 ^ s3 ^ s4 ^ s5 ^ s6)


@inline
def update_256(state: State, message: Blocks) -> State:
    s0, s1, s2, s3, s4, s5 = state
    return (
        with_message(s5, s0, message[0]),
        forward_round(s0, s1),
        forward_round(s1, s2),
        forward_round(s2, s3),
        forward_round(s3, s4),
        forward_round(s4, s5),
    )


@inline
def start_256(key: Blocks, nonce: Blocks, constants: Blocks, context: Vector) -> State:
    (k0, k1), (n0, n1), (c0, c1) = key, nonce, constants
    state = k0 ^ n0, k1 ^ n1, c1, c0, k0 ^ c0, k1 ^ c1
    for _ in range(4):
        for block in (k0, k1, k0 ^ n0, k1 ^ n1):
            s0, s1, s2, s3, s4, s5 = state
            state = update_256((s0, s1, s2, s3 ^ context, s4, s5 ^ context), (block,))
    return state


@inline
def keystream_256(state: State) -> Blocks:
    _, s1, s2, s3, s4, s5 = state
    return (s1 ^ s4 ^ s5 ^ s2 & s3,)


@inline
def tag_256(state: State, lengths: Vector) -> Vector:
    block = state[3] ^ lengths
    for _ in range(7):
        state = update_256(state, (block,))
    s0, s1, s2, s3, s4, s5 = state
    return xor_of_blocks(s0 ^ s1 ^ s2 ^ s3 ^ s4 ^ s5)


class Variant(NamedTuple):
    blocks: int
    """Of the message, in one update."""
    start: Any
    update: Any
    keystream: Any
    tag: Any


BY_KEY_SIZE = {
    16: Variant(2, start_128, update_128, keystream_128, tag_128),
    32: Variant(1, start_256, update_256, keystream_256, tag_256),
}


def rate_of(key_size: int, degree: int) -> int:
    """The bytes of the message in one update."""
    return BY_KEY_SIZE[key_size].blocks * 16 * degree


def _for_each(count: int, step: Any) -> Any:
    """A function that returns the tuple of `step(index, *arguments)`, for one index or two."""

    @inline
    def for_one(arguments: Any) -> Blocks:
        return (step(0, *arguments),)

    @inline
    def for_two(arguments: Any) -> Blocks:
        return step(0, *arguments), step(1, *arguments)

    return for_one if count == 1 else for_two


def sealing(key_size: int, decrypt: bool, degree: int) -> Sealing:
    blocks, start, update, keystream, tag = BY_KEY_SIZE[key_size]
    width, rate = 16 * degree, rate_of(key_size, degree)

    @inline
    def for_every_state(index: int, pointer: Pointer) -> Vector:
        return repeat(load(pointer, 16 * index, 16), width)

    @inline
    def whole_aad(index: int, aad: Pointer) -> Vector:
        return load(aad, width * index, width)

    @inline
    def last_aad(index: int, aad: Pointer, left: int) -> Vector:
        return load_first(pointer_to(aad, width * index), max(left - width * index, 0), width)

    @inline
    def whole_block(index: int, source: Pointer, target: Pointer, keystream: Blocks) -> Vector:
        """Encrypt or decrypt a block, and return its plaintext."""
        given = load(source, width * index, width)
        result = given ^ keystream[index]
        store(target, width * index, result)
        return result if decrypt else given

    @inline
    def last_block(index: int, source: Pointer, target: Pointer, keystream: Blocks, left: int) -> Vector:
        """The same for what is left, which may be nothing. The plaintext is padded with zeros."""
        count = max(left - width * index, 0)
        given = load_first(pointer_to(source, width * index), count, width)
        result = given ^ keystream[index] & resize(first_bytes(count), width)
        store_first(pointer_to(target, width * index), count, result)
        return result if decrypt else given

    read_key, read_constants = _for_each(key_size // 16, for_every_state), _for_each(2, for_every_state)
    read_aad, read_last_aad = _for_each(blocks, whole_aad), _for_each(blocks, last_aad)
    run_blocks, run_last_blocks = _for_each(blocks, whole_block), _for_each(blocks, last_block)

    @inline
    def seal(round_keys: Array, job: Job) -> Vector:
        source, target, size = message_of(job)
        key, nonce = read_key((pointer_to(round_keys, 0),)), read_key((pointer_to(job.iv, 0),))
        # The first byte of a state's context is its number, and the second is the number of the last state.
        context = block_numbers(16, width) ^ repeat((u64(degree - 1 << 8), u64(0)), 16)
        state = start(key, nonce, read_constants((pointer_to(CONSTANTS, 0),)), context)

        aad_size, left = job.aad_size, job.aad_size % rate
        for offset in range(0, aad_size - left, rate):
            state = update(state, read_aad((pointer_to(job.aad, offset),)))
        if left:
            state = update(state, read_last_aad((pointer_to(job.aad, aad_size - left), left)))

        left = size % rate
        for offset in range(0, size - left, rate):
            places = pointer_to(source, offset), pointer_to(target, offset)
            state = update(state, run_blocks((places[0], places[1], keystream(state))))
        if left:
            places = pointer_to(source, size - left), pointer_to(target, size - left)
            state = update(state, run_last_blocks((places[0], places[1], keystream(state), left)))
        return tag(state, repeat((u64(8 * aad_size), u64(8 * size)), 16))

    @splice
    def run(round_keys: Array, jobs: Array) -> None:
        for job in jobs:
            settle_tag(job, seal(round_keys, job))

    return run
