"""DES with lookup tables: FIPS 46-3.

A block is two words, with the standard's bit 1 as the most significant bit of the first. Each S-box is merged
with the permutation P: `SP[box][x]` is the box's output with its four bits already where P sends them.
Decryption is encryption with the round keys in the opposite order.

A round key is two words. The bytes of the first hold the six key bits of S1, S3, S5 and S7, and those of the
second the bits of S2, S4, S6 and S8.
"""

from collections.abc import Callable

import numpy as np

from cipherbench.crypto.kernels import des_tables
from cipherbench.crypto.kernels.buffers import load_64
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.des_tables import LEFT_SHIFTS, P, permute, sbox
from cipherbench.crypto.kernels.words import (
    Array,
    Block,
    Word,
    byte,
    join_words,
    rotate_left,
    rotate_right,
    u32,
)

BLOCK_SIZE = 8
ROUNDS = 16
SP = np.array(
    [[permute(sbox(box, x) << (28 - 4 * box), 32, P) for x in range(64)] for box in range(8)], np.uint32
)
PC1 = np.array(des_tables.PC1)
PC2 = np.array(des_tables.PC2)

Lookup = Callable[[Array, int, Word], Word]


@inline
def substitute(tables: Array, box: int, word: Word) -> Word:
    """One S-box and P. The box's six bits are its byte of `word`."""
    return tables[box, byte(word, box // 2)]


@inline
def four_boxes(tables: Array, lookup: Lookup, first: int, word: Word) -> Word:
    """Every other S-box from `first`, each on the low six bits of one byte of `word`."""
    word = u32(word & u32(0x3F3F3F3F))
    upper = lookup(tables, first, word) | lookup(tables, first + 2, word)
    lower = lookup(tables, first + 4, word) | lookup(tables, first + 6, word)
    return u32(upper ^ lower)


@inline
def feistel(half: Word, round_keys: Array, number: int, tables: Array, lookup: Lookup) -> Word:
    """The cipher function f. Two rotations do the work of E, by bringing each box's six bits into a byte."""
    first = u32(2 * number)
    odd_boxes = u32(rotate_right(half, 3) ^ round_keys[first])
    even_boxes = u32(rotate_left(half, 1) ^ round_keys[first + u32(1)])
    return u32(four_boxes(tables, lookup, 0, odd_boxes) | four_boxes(tables, lookup, 1, even_boxes))


@inline
def swap_bits(a: Word, b: Word, shift: int, mask: int) -> Block:
    """Exchange the bits of `b` under `mask` with the bits of `a` that lie `shift` places higher."""
    difference = u32((a >> u32(shift) ^ b) & u32(mask))
    return u32(a ^ difference << u32(shift)), u32(b ^ difference)


@inline
def initial_permutation(block: Block) -> Block:
    """IP transposes the block as an 8 by 8 matrix of bits, and reorders it: five exchanges do that."""
    left, right = block
    left, right = swap_bits(left, right, 4, 0x0F0F0F0F)
    left, right = swap_bits(left, right, 16, 0x0000FFFF)
    right, left = swap_bits(right, left, 2, 0x33333333)
    right, left = swap_bits(right, left, 8, 0x00FF00FF)
    return swap_bits(left, right, 1, 0x55555555)


@inline
def final_permutation(left: Word, right: Word) -> Block:
    """The inverse of IP: the same exchanges, last first."""
    left, right = swap_bits(left, right, 1, 0x55555555)
    right, left = swap_bits(right, left, 8, 0x00FF00FF)
    right, left = swap_bits(right, left, 2, 0x33333333)
    left, right = swap_bits(left, right, 16, 0x0000FFFF)
    return swap_bits(left, right, 4, 0x0F0F0F0F)


@inline
def one_pass(halves: Block, round_keys: Array, first: int, tables: Array, lookup: Lookup) -> Block:
    """Sixteen rounds, from number `first`. The halves take turns instead of changing places."""
    left, right = halves
    for pair in range(ROUNDS // 2):
        left = u32(left ^ feistel(right, round_keys, first + 2 * pair, tables, lookup))
        right = u32(right ^ feistel(left, round_keys, first + 2 * pair + 1, tables, lookup))
    return right, left


@inline
def cipher(block: Block, round_keys: Array, tables: Array, lookup: Lookup) -> Block:
    """The GPU passes a lookup for its own table layout.

    Given the round keys of 3DES, it makes three passes. Between them the permutations would cancel.
    """
    halves = initial_permutation(block)
    for first in range(0, len(round_keys) // 2, ROUNDS):
        halves = one_pass(halves, round_keys, first, tables, lookup)
    return final_permutation(halves[0], halves[1])


@inline
def encrypt_block(block: Block, round_keys: Array) -> Block:
    return cipher(block, round_keys, SP, substitute)


decrypt_block = encrypt_block


@inline
def choose_bits(value: int, width: int, table: Array) -> int:
    """A permuted choice: the bits of a `width`-bit value that `table` names."""
    result = 0
    for bit in table:
        result = result << 1 | (value >> (width - bit) & 1)
    return result


@inline
def rotate_28(half: int, bits: int) -> int:
    return (half << bits | half >> (28 - bits)) & 0xFFFFFFF


@inline
def schedule(key: Block, decrypt: bool) -> Array:
    """The key schedule KS (appendix 1), in the order of use. PC1 leaves out the parity bits."""
    halves = choose_bits(int(np.int64(join_words(key[0], key[1]))), 64, PC1)
    c, d = halves >> 28, halves & 0xFFFFFFF
    round_keys = np.zeros(2 * ROUNDS, np.uint32)
    for number in range(ROUNDS):
        c, d = rotate_28(c, LEFT_SHIFTS[number]), rotate_28(d, LEFT_SHIFTS[number])
        bits = choose_bits(c << 28 | d, 56, PC2)
        first = 2 * (ROUNDS - 1 - number if decrypt else number)
        for box in range(8):
            round_keys[first + box % 2] |= (bits >> (42 - 6 * box) & 63) << (24 - 8 * (box // 2))
    return round_keys


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    return schedule(load_64(key, 0), decrypt)
