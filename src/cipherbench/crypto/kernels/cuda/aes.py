"""AES on the GPU, from one table of 256 words: 32 KiB once it is in every bank.

The table is that of row 0. The tables of the other rows are the same words rotated, and the last round's
S-box is recovered from them, so every lookup is one read of shared memory. Where a card has the room, CTR has
all four tables and rotates nothing.
"""

from collections.abc import Callable
from typing import Any

from cipherbench.crypto.kernels import aes
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import (
    Copy,
    CounterFunction,
    GpuCipher,
    Table,
    entry,
    entry_address,
    fixed,
)
from cipherbench.crypto.kernels.cuda.memory import shared_word
from cipherbench.crypto.kernels.words import (
    Array,
    Block,
    Word,
    byte,
    rotate_left,
    rotate_right,
    u32,
    xor_blocks,
)

Round = Callable[[Block, Copy], Block]

_ROW_0 = aes.ENCRYPT_TABLES[0]


@inline
def _constant_word(index: Word) -> Word:
    """Each function that names an array gets its own copy in constant memory, so only this one does."""
    return _ROW_0[index]


@inline
def _table_entry(key_table: Array, index: int) -> Word:
    """The tables of all four rows, one after another."""
    return rotate_right(_constant_word(u32(index & 0xFF)), 8 * (index >> 8))


@inline
def mix(copy: Copy, row: int, word: Word) -> Word:
    return rotate_right(entry(copy, word, row), 8 * row)


@inline
def substitute(copy: Copy, row: int, word: Word) -> Word:
    """An entry is S(x) times (2, 1, 1, 3), so its two middle bytes are S(x) itself."""
    word = entry(copy, word, row)
    if row == 0:
        word = u32(word << u32(8))
    if row == 3:
        word = u32(word >> u32(8))
    return u32(word & u32(0xFF000000) >> u32(8 * row))


@inline
def inverse_substitute(copy: Copy, row: int, word: Word) -> Word:
    """An entry is the inverse S-box times (e, 9, d, b), and these four factors add up to 1."""
    word = entry(copy, word, row)
    word = u32(word ^ rotate_left(word, 16))
    word = u32(word ^ rotate_left(word, 8))
    return u32(word & u32(0xFF000000) >> u32(8 * row))


@inline
def mix_by_four_tables(copy: Copy, row: int, word: Word) -> Word:
    """`mix` with no rotation, from `FOUR_TABLES`."""
    shared, _, step = copy
    return shared_word(shared, u32(entry_address(copy, word, row) + u32(256 * row) * step))


def _round(one_round: Any, lookup: aes.Lookup) -> Round:
    @inline
    def with_lookup(state: Block, copy: Copy) -> Block:
        return one_round(state, copy, lookup)

    return with_lookup


forward, last_forward = _round(aes.forward_round, mix), _round(aes.forward_round, substitute)
inverse, last_inverse = _round(aes.inverse_round, mix), _round(aes.inverse_round, inverse_substitute)
forward_by_four_tables = _round(aes.forward_round, mix_by_four_tables)


@inline
def two_rounds(state: Block, round_keys: Array, number: int, one_round: Round, copy: Copy) -> Block:
    state = aes.add_round_key(one_round(state, copy), round_keys, number)
    return aes.add_round_key(one_round(state, copy), round_keys, number + 1)


@inline
def later_rounds(state: Block, round_keys: Array, one_round: Round, last_round: Round, copy: Copy) -> Block:
    """Round 3 and all that follow it.

    They are written out, because the compiler for Blackwell cards leaves a loop of this length a loop, and
    must then keep the round keys in local memory.
    """
    rounds = len(round_keys) // 4 - 1
    state = two_rounds(state, round_keys, 3, one_round, copy)
    state = two_rounds(state, round_keys, 5, one_round, copy)
    state = two_rounds(state, round_keys, 7, one_round, copy)
    state = aes.add_round_key(one_round(state, copy), round_keys, 9)
    if rounds >= 12:
        state = two_rounds(state, round_keys, 10, one_round, copy)
    if rounds == 14:
        state = two_rounds(state, round_keys, 12, one_round, copy)
    return aes.add_round_key(last_round(state, copy), round_keys, rounds)


@inline
def encrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    state = two_rounds(aes.add_round_key(block, round_keys, 0), round_keys, 1, forward, copy)
    return later_rounds(state, round_keys, forward, last_forward, copy)


@inline
def decrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    state = two_rounds(aes.add_round_key(block, round_keys, 0), round_keys, 1, inverse, copy)
    return later_rounds(state, round_keys, inverse, last_inverse, copy)


@inline
def mix_alike(row: int, word: Word) -> Word:
    """`mix` for a byte that is the same in all lanes of a warp, or has two values among them.

    Such a lookup can read the table where it came from, in constant memory, and leave shared memory to the
    lookups that need it.
    """
    return rotate_right(_constant_word(byte(word, row)), 8 * row)


@inline
def share_of_second_column(column: Word) -> Block:
    """What the second column of a state adds to each column of the next. ShiftRows deals its rows out."""
    return mix_alike(1, column), mix_alike(0, column), mix_alike(3, column), mix_alike(2, column)


@inline
def two_rounds_from_memory(counter: Block, round_keys: Array, copy: Copy, kept: Array) -> Block:
    """The first two rounds, for a thread whose counters mostly differ from the one before in a single byte.

    A thread strides by a multiple of 256 blocks, so only the last byte but one of its counter moves.
    That byte reaches one lookup of round 1, in the second column, and through that column four lookups of
    round 2. The lanes of a warp have neighbouring counters, which agree in that byte. The other 27 lookups
    are made again only when another byte changes, so AES-128 reads shared memory 128 times and not 160.

    `kept` has the counter's last word without the moving byte, and then the XOR of the steady lookups: one
    word for round 1, and four for round 2. The counter's first three words may change only by a carry.
    """
    state = aes.add_round_key(counter, round_keys, 0)
    moving_lookup = mix_alike(2, state[3])
    steady_bytes = u32(counter[3] | u32(0x0000FF00))  # This is never 0, which is what `kept` starts with.
    if steady_bytes != kept[0]:
        first = aes.add_round_key(forward(state, copy), round_keys, 1)
        second = aes.add_round_key(forward(first, copy), round_keys, 2)
        kept[0], kept[1] = steady_bytes, first[1] ^ moving_lookup
        kept[2], kept[3], kept[4], kept[5] = xor_blocks(second, share_of_second_column(first[1]))
    second_column = u32(kept[1] ^ moving_lookup)
    return xor_blocks((kept[2], kept[3], kept[4], kept[5]), share_of_second_column(second_column))


def _for_counters(one_round: Round) -> CounterFunction:
    @inline
    def encrypt_counter(counter: Block, round_keys: Array, copy: Copy, kept: Array, strides: bool) -> Block:
        if strides:
            state = two_rounds_from_memory(counter, round_keys, copy, kept)
        else:
            state = two_rounds(aes.add_round_key(counter, round_keys, 0), round_keys, 1, one_round, copy)
        return later_rounds(state, round_keys, one_round, last_forward, copy)

    return encrypt_counter


FOUR_TABLES = GpuCipher(
    encrypt_block, Table(4 * 256, _table_entry), encrypt_counter=_for_counters(forward_by_four_tables)
)
"""A table for each row takes 128 KiB, and saves a fifth of the instructions of CTR."""
ENCRYPT = GpuCipher(
    encrypt_block, Table(256, _table_entry), encrypt_counter=_for_counters(forward), roomier=FOUR_TABLES
)
DECRYPT = GpuCipher(decrypt_block, fixed(aes.DECRYPT_TABLES[0]))
