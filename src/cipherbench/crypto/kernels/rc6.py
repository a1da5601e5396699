"""RC6-32/20: Rivest, Robshaw, Sidney and Yin, "The RC6 Block Cipher", version 1.1, 1998.

The registers A, B, C and D are little-endian words. The round keys are the array S, in the same order for
both directions. There are no tables: the rotations depend on the data.
"""

import numpy as np

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Array, Block, Word, rotate_left, rotate_right, swap_bytes, u32

BLOCK_SIZE = 16
ROUNDS = 20
KEY_WORDS = 2 * ROUNDS + 4
P32, Q32 = 0xB7E15163, 0x9E3779B9  # From the fractions of e and of the golden ratio.


@inline
def scramble(word: Word) -> Word:
    """x(2x + 1), rotated so that its best-mixed bits come lowest, where they will count a rotation."""
    return rotate_left(u32(word * u32(word + word + u32(1))), 5)


@inline
def swap_block(block: Block) -> Block:
    return swap_bytes(block[0]), swap_bytes(block[1]), swap_bytes(block[2]), swap_bytes(block[3])


@inline
def encrypt_block(block: Block, s: Array) -> Block:
    a, b, c, d = swap_block(block)
    b, d = u32(b + s[0]), u32(d + s[1])
    for i in range(1, ROUNDS + 1):
        t, u = scramble(b), scramble(d)
        a = u32(rotate_left(u32(a ^ t), u) + s[2 * i])
        c = u32(rotate_left(u32(c ^ u), t) + s[2 * i + 1])
        a, b, c, d = b, c, d, a
    return swap_block((u32(a + s[KEY_WORDS - 2]), b, u32(c + s[KEY_WORDS - 1]), d))


@inline
def decrypt_block(block: Block, s: Array) -> Block:
    a, b, c, d = swap_block(block)
    a, c = u32(a - s[KEY_WORDS - 2]), u32(c - s[KEY_WORDS - 1])
    for i in range(ROUNDS, 0, -1):
        a, b, c, d = d, a, b, c
        t, u = scramble(b), scramble(d)
        a = u32(rotate_right(u32(a - s[2 * i]), u) ^ t)
        c = u32(rotate_right(u32(c - s[2 * i + 1]), t) ^ u)
    return swap_block((a, u32(b - s[0]), c, u32(d - s[1])))


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    key_words = np.zeros((len(key) + 3) // 4, np.uint32)
    for index in range(len(key)):
        key_words[index // 4] |= key[index] << 8 * (index % 4)
    s = np.empty(KEY_WORDS, np.uint32)
    for i in range(KEY_WORDS):
        s[i] = P32 + i * Q32

    a = b = u32(0)
    for step in range(3 * max(len(key_words), KEY_WORDS)):
        i, j = step % KEY_WORDS, step % len(key_words)
        a = s[i] = rotate_left(u32(s[i] + a + b), 3)
        b = key_words[j] = rotate_left(u32(key_words[j] + a + b), u32(a + b))
    return s
