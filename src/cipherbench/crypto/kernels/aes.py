"""AES with lookup tables: FIPS 197, in the table form of section 5.2.1 of the Rijndael proposal.

The state is four words, one for each column, with row 0 in the most significant byte. SubBytes and MixColumns
are merged: `tables[row][x]` is what byte x in that row adds to its column. Decryption is the standard's
"equivalent inverse cipher" (5.3.5), which has the same shape with other tables and round keys.

Lookups depend on the key, so their timing leaks it. This code is for study and measurement.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cipherbench.crypto.kernels.buffers import in_one_register, load_word
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Array, Block, Word, byte, rotate_left, u32


def multiply(a: int, b: int) -> int:
    """The product in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1 (4.2)."""
    product = 0
    while b:
        if b & 1:
            product ^= a
        a = a << 1 ^ (0x11B if a & 0x80 else 0)
        b >>= 1
    return product


def _powers(base: int, count: int) -> list[int]:
    powers = [1]
    while len(powers) < count:
        powers.append(multiply(powers[-1], base))
    return powers


def _make_sbox() -> Array:
    """The inverse in the field, then the affine map (5.1.1)."""
    powers = _powers(3, 255)  # 3 generates the field, so the inverse of 3^i is 3^-i.
    inverses = {0: 0} | {power: powers[-exponent] for exponent, power in enumerate(powers)}
    sbox = np.full(256, 0x63, np.uint8)
    for x, inverse in inverses.items():
        for shift in range(5):
            sbox[x] ^= (inverse << shift | inverse >> (8 - shift)) & 0xFF
    return sbox


def _make_tables(sbox: Array, column: tuple[int, ...]) -> Array:
    """Four tables for `column`, the first of the mixing matrix, and the bare S-box for the last round."""
    products = np.array([[multiply(int(value), factor) for factor in column] for value in sbox], np.uint8)
    mixed = [np.roll(products, row, axis=1).view(">u4").ravel() for row in range(4)]
    return np.array([*mixed, sbox], np.uint32)


BLOCK_SIZE = 16
SBOX = _make_sbox()
INVERSE_SBOX = np.argsort(SBOX).astype(np.uint8)
ENCRYPT_TABLES = _make_tables(SBOX, (0x02, 0x01, 0x01, 0x03))
DECRYPT_TABLES = _make_tables(INVERSE_SBOX, (0x0E, 0x09, 0x0D, 0x0B))
RCON = np.array(_powers(2, 10), np.uint32) << 24

Lookup = Callable[[Array, int, Word], Word]


@inline
def mix(tables: Array, row: int, word: Word) -> Word:
    """SubBytes and MixColumns for the byte in one row of `word`."""
    return tables[row, byte(word, row)]


@inline
def substitute(tables: Array, row: int, word: Word) -> Word:
    """SubBytes alone, with the byte left in its row."""
    return u32(tables[4, byte(word, row)] << u32(24 - 8 * row))


@inline
def column(tables: Array, lookup: Lookup, row0: Word, row1: Word, row2: Word, row3: Word) -> Word:
    """A column of the next state, which takes each of its rows from the word given for it.

    The GPU passes a lookup that suits its own layout of the tables.
    """
    upper = lookup(tables, 0, row0) ^ lookup(tables, 1, row1)
    lower = lookup(tables, 2, row2) ^ lookup(tables, 3, row3)
    return u32(upper ^ lower)


@inline
def add_round_key(state: Block, round_keys: Array, number: int) -> Block:
    first = u32(4 * number)
    return (
        u32(state[0] ^ round_keys[first]),
        u32(state[1] ^ round_keys[first + u32(1)]),
        u32(state[2] ^ round_keys[first + u32(2)]),
        u32(state[3] ^ round_keys[first + u32(3)]),
    )


@inline
def forward_round(state: Block, tables: Array, lookup: Lookup) -> Block:
    """ShiftRows is the order of the arguments: row r comes from r columns to the right."""
    a, b, c, d = state
    return (
        column(tables, lookup, a, b, c, d),
        column(tables, lookup, b, c, d, a),
        column(tables, lookup, c, d, a, b),
        column(tables, lookup, d, a, b, c),
    )


@inline
def inverse_round(state: Block, tables: Array, lookup: Lookup) -> Block:
    """InvShiftRows: row r comes from r columns to the left."""
    a, b, c, d = state
    return (
        column(tables, lookup, a, d, c, b),
        column(tables, lookup, b, a, d, c),
        column(tables, lookup, c, b, a, d),
        column(tables, lookup, d, c, b, a),
    )


@inline
def cipher(block: Block, round_keys: Array, one_round: Any, tables: Array) -> Block:
    """Cipher (5.1) or EqInvCipher (5.3.5)."""
    rounds = len(round_keys) // 4 - 1
    state = add_round_key(block, round_keys, 0)
    for number in range(1, rounds):
        state = add_round_key(one_round(state, tables, mix), round_keys, number)
    return add_round_key(one_round(state, tables, substitute), round_keys, rounds)


@inline
def encrypt_block(block: Block, round_keys: Array) -> Block:
    return cipher(block, round_keys, forward_round, in_one_register(ENCRYPT_TABLES))


@inline
def decrypt_block(block: Block, round_keys: Array) -> Block:
    return cipher(block, round_keys, inverse_round, in_one_register(DECRYPT_TABLES))


@inline
def sub_word(word: Word) -> Word:
    return column(ENCRYPT_TABLES, substitute, word, word, word, word)


@inline
def inverse_mix_column(word: Word) -> Word:
    word = sub_word(word)  # The tables begin with the inverse S-box, which this cancels.
    return column(DECRYPT_TABLES, mix, word, word, word, word)


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    """KeyExpansion (5.2): four words for each round, in the order in which they are used."""
    key_words = len(key) // 4
    rounds = key_words + 6
    words = np.empty(4 * (rounds + 1), np.uint32)
    for i in range(key_words):
        words[i] = load_word(key, 4 * i)
    for i in range(key_words, len(words)):
        word = words[i - 1]
        if i % key_words == 0:
            word = u32(sub_word(rotate_left(word, 8)) ^ RCON[i // key_words - 1])
        elif key_words > 6 and i % key_words == 4:
            word = sub_word(word)
        words[i] = words[i - key_words] ^ word
    if not decrypt:
        return words

    backwards = np.empty_like(words)
    for number in range(rounds + 1):
        for i in range(4):
            word = words[4 * (rounds - number) + i]
            backwards[4 * number + i] = inverse_mix_column(word) if 0 < number < rounds else word
    return backwards
