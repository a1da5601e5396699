"""AES on the GPU, from one table of 256 words: 32 KiB once it is in every bank.

The table is that of row 0. The tables of the other rows are the same words rotated, and the last round's
S-box is recovered from them, so every lookup is one read of shared memory.
"""

from typing import Any

from cipherbench.crypto.kernels import aes
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.banks import Copy, GpuCipher, entry, fixed
from cipherbench.crypto.kernels.words import Array, Block, Word, rotate_left, rotate_right, u32, xor_blocks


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
def two_rounds(state: Block, round_keys: Array, number: int, one_round: Any, copy: Copy) -> Block:
    state = aes.add_round_key(one_round(state, copy, mix), round_keys, number)
    return aes.add_round_key(one_round(state, copy, mix), round_keys, number + 1)


@inline
def later_rounds(state: Block, round_keys: Array, one_round: Any, copy: Copy, last: aes.Lookup) -> Block:
    """Round 3 and all that follow it.

    They are written out, because the compiler for Blackwell cards leaves a loop of this length a loop, and
    must then keep the round keys in local memory.
    """
    rounds = len(round_keys) // 4 - 1
    state = two_rounds(state, round_keys, 3, one_round, copy)
    state = two_rounds(state, round_keys, 5, one_round, copy)
    state = two_rounds(state, round_keys, 7, one_round, copy)
    state = aes.add_round_key(one_round(state, copy, mix), round_keys, 9)
    if rounds >= 12:
        state = two_rounds(state, round_keys, 10, one_round, copy)
    if rounds == 14:
        state = two_rounds(state, round_keys, 12, one_round, copy)
    return aes.add_round_key(one_round(state, copy, last), round_keys, rounds)


@inline
def encrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    state = two_rounds(aes.add_round_key(block, round_keys, 0), round_keys, 1, aes.forward_round, copy)
    return later_rounds(state, round_keys, aes.forward_round, copy, substitute)


@inline
def decrypt_block(block: Block, round_keys: Array, copy: Copy) -> Block:
    state = two_rounds(aes.add_round_key(block, round_keys, 0), round_keys, 1, aes.inverse_round, copy)
    return later_rounds(state, round_keys, aes.inverse_round, copy, inverse_substitute)


@inline
def share_of_second_column(copy: Copy, column: Word) -> Block:
    """What the second column of a state adds to each column of the next. ShiftRows deals its rows out."""
    return mix(copy, 1, column), mix(copy, 0, column), mix(copy, 3, column), mix(copy, 2, column)


@inline
def encrypt_counter(counter: Block, round_keys: Array, copy: Copy, kept: Array) -> Block:
    """`encrypt_block` for a thread whose counters mostly differ from the one before in a single byte.

    A thread strides by a multiple of 256 blocks, so only the last byte but one of its counter moves.
    That byte reaches one lookup of round 1, in the second column, and through that column four lookups of
    round 2. The other 27 are made again only when another byte changes, so AES-128 takes 133 and not 160.

    `kept` has the counter's last word without the moving byte, and then the XOR of the steady lookups: one
    word for round 1, and four for round 2. The counter's first three words must not change.
    """
    state = aes.add_round_key(counter, round_keys, 0)
    moving_lookup = mix(copy, 2, state[3])
    steady_bytes = u32(counter[3] | u32(0x0000FF00))  # This is never 0, which is what `kept` starts with.
    if steady_bytes != kept[0]:
        first = aes.add_round_key(aes.forward_round(state, copy, mix), round_keys, 1)
        second = aes.add_round_key(aes.forward_round(first, copy, mix), round_keys, 2)
        kept[0], kept[1] = steady_bytes, first[1] ^ moving_lookup
        kept[2], kept[3], kept[4], kept[5] = xor_blocks(second, share_of_second_column(copy, first[1]))
    second_column = u32(kept[1] ^ moving_lookup)
    state = xor_blocks((kept[2], kept[3], kept[4], kept[5]), share_of_second_column(copy, second_column))
    return later_rounds(state, round_keys, aes.forward_round, copy, substitute)


ENCRYPT = GpuCipher(encrypt_block, fixed(aes.ENCRYPT_TABLES[0]), encrypt_counter=encrypt_counter)
DECRYPT = GpuCipher(decrypt_block, fixed(aes.DECRYPT_TABLES[0]))
