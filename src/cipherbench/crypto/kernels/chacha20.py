"""ChaCha20: RFC 8439.

The state is sixteen little-endian words: four of constants, eight of key, a block counter and three of nonce.
The "round keys" are its first twelve, and the IV is its last four.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels.buffers import load_128, load_word, store_block
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.words import Array, Word, i32, rotate_left, swap_bytes, u32, xor_blocks

BLOCK_SIZE = 64
DOUBLE_ROUNDS = 10
CONSTANTS = np.frombuffer(b"expand 32-byte k", "<u4").copy()

State = Any


@inline
def quarter_round(a: Word, b: Word, c: Word, d: Word) -> tuple[Word, Word, Word, Word]:
    a = u32(a + b)
    d = rotate_left(u32(d ^ a), 16)
    c = u32(c + d)
    b = rotate_left(u32(b ^ c), 12)
    a = u32(a + b)
    d = rotate_left(u32(d ^ a), 8)
    c = u32(c + d)
    b = rotate_left(u32(b ^ c), 7)
    return a, b, c, d


@inline
def rounds(state: State, quarter_round: Any) -> State:
    """The twenty rounds (2.3): columns, then diagonals. The vector kernel passes its own quarter round."""
    x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15 = state
    for _ in range(i32(DOUBLE_ROUNDS)):  # A GPU would count a 64-bit number in two steps.
        x0, x4, x8, x12 = quarter_round(x0, x4, x8, x12)
        x1, x5, x9, x13 = quarter_round(x1, x5, x9, x13)
        x2, x6, x10, x14 = quarter_round(x2, x6, x10, x14)
        x3, x7, x11, x15 = quarter_round(x3, x7, x11, x15)
        x0, x5, x10, x15 = quarter_round(x0, x5, x10, x15)
        x1, x6, x11, x12 = quarter_round(x1, x6, x11, x12)
        x2, x7, x8, x13 = quarter_round(x2, x7, x8, x13)
        x3, x4, x9, x14 = quarter_round(x3, x4, x9, x14)
    return x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15


@inline
def load_little(buffer: bytes | memoryview, index: int) -> Word:
    return swap_bytes(load_word(buffer, 4 * index))


@inline
def initial_state(k: Array, iv: bytes, block_number: int) -> State:
    counter = u32(load_little(iv, 0) + block_number)
    nonce = load_little(iv, 1), load_little(iv, 2), load_little(iv, 3)
    return (k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7], k[8], k[9], k[10], k[11], counter) + nonce  # noqa: RUF005


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    words = np.empty(12, np.uint32)
    for index in range(12):
        words[index] = CONSTANTS[index] if index < 4 else load_little(key, index - 4)
    return words


@inline
def add_row(source: memoryview, target: memoryview, offset: int, mixed: State, initial: State) -> None:
    """XOR sixteen bytes of the message with one row of the keystream."""
    sums = (
        u32(mixed[0] + initial[0]),
        u32(mixed[1] + initial[1]),
        u32(mixed[2] + initial[2]),
        u32(mixed[3] + initial[3]),
    )
    keystream = swap_bytes(sums[0]), swap_bytes(sums[1]), swap_bytes(sums[2]), swap_bytes(sums[3])
    store_block(target, offset, xor_blocks(load_128(source, offset), keystream))


@splice
def apply_keystream(words: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
    for offset in range(0, len(source), BLOCK_SIZE):
        mixed = rounds(initial_state(words, iv, offset // BLOCK_SIZE), quarter_round)
        state = initial_state(words, iv, offset // BLOCK_SIZE)
        if offset + BLOCK_SIZE <= len(source):
            add_row(source, target, offset, mixed[:4], state[:4])
            add_row(source, target, offset + 16, mixed[4:8], state[4:8])
            add_row(source, target, offset + 32, mixed[8:12], state[8:12])
            add_row(source, target, offset + 48, mixed[12:], state[12:])
        else:
            for i in range(len(source) - offset):
                word = mixed[i // 4] + state[i // 4]
                target[offset + i] = source[offset + i] ^ (word >> 8 * (i % 4) & 0xFF)
