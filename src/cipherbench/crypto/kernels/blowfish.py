"""Blowfish: Schneier, "Description of a New Variable-Length Key, 64-Bit Block Cipher (Blowfish)", 1993.

A block is two big-endian words. The round keys are the 18 words of the array P, followed by the four S-boxes
of 256 words, which depend on the key too. Decryption is encryption with P backwards.
"""

from collections.abc import Callable

import numpy as np

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Array, Block, Word, byte, u32

BLOCK_SIZE = 8
ROUNDS = 16
P_WORDS = ROUNDS + 2
KEY_WORDS = P_WORDS + 4 * 256

Lookup = Callable[[Array, int, Word], Word]


def _arctan_of_inverse(x: int, one: int) -> int:
    """arctan(1/x) by its series, in fixed point where `one` stands for 1."""
    total, power, odd = 0, one // x, 1
    while power:
        total += power // odd if odd % 4 == 1 else -(power // odd)
        power, odd = power // (x * x), odd + 2
    return total


def _fraction_of_pi(words: int) -> Array:
    """By Machin's formula, with 32 further bits to absorb the rounding."""
    one = 1 << 32 * (words + 1)
    pi = 16 * _arctan_of_inverse(5, one) - 4 * _arctan_of_inverse(239, one)
    return np.frombuffer((pi % one >> 32).to_bytes(4 * words), ">u4").astype(np.uint32)


PI = _fraction_of_pi(KEY_WORDS)


@inline
def substitute(round_keys: Array, box: int, word: Word) -> Word:
    """One S-box, on its byte of `word`."""
    return round_keys[np.uint64(P_WORDS + 256 * box) + np.uint64(byte(word, box))]


@inline
def feistel(half: Word, tables: Array, lookup: Lookup) -> Word:
    """The function F."""
    mixed = u32(lookup(tables, 0, half) + lookup(tables, 1, half)) ^ lookup(tables, 2, half)
    return u32(u32(mixed) + lookup(tables, 3, half))


@inline
def cipher(block: Block, p: Array, tables: Array, lookup: Lookup) -> Block:
    """The halves take turns instead of changing places. The GPU passes a lookup for its own table layout."""
    left, right = u32(block[0] ^ p[0]), block[1]
    for number in range(1, ROUNDS, 2):
        right = u32(u32(right ^ p[number]) ^ feistel(left, tables, lookup))
        left = u32(u32(left ^ p[number + 1]) ^ feistel(right, tables, lookup))
    return u32(right ^ p[ROUNDS + 1]), left


@inline
def encrypt_block(block: Block, round_keys: Array) -> Block:
    return cipher(block, round_keys, round_keys, substitute)


decrypt_block = encrypt_block


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    """Start from pi, add the key to P, and replace every word by encrypting a block 521 times over."""
    words = PI.copy()
    for index in range(4 * P_WORDS):
        words[index // 4] ^= key[index % len(key)] << (24 - 8 * (index % 4))
    block = u32(0), u32(0)
    for index in range(0, KEY_WORDS, 2):
        block = encrypt_block(block, words)
        words[index], words[index + 1] = block
    if decrypt:
        for index in range(P_WORDS // 2):
            words[index], words[P_WORDS - 1 - index] = words[P_WORDS - 1 - index], words[index]
    return words
