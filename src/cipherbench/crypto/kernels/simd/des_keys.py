"""The round keys of DES and 3DES, in the form in which the bitsliced rounds take them.

A key bit is a mask: a word of all ones or all zeros. The standard adds 48 of them in each round. Here a half
is stored with 32 of them added already: for each bit, the key bit of the S-box that has it among its middle
four inputs. Its next key goes in along with the output of f, in one three-way XOR. That leaves 16 XORs, for
the two outer inputs of each box, which come with the neighbouring box's key bit instead of their own.

The array holds the round keys of `kernels.des`, for short messages, and then the masks:

    for each pass:  32 that give its first half the first round's key
                    for each round: 32 that change the key of the half written, and 16 for the outer inputs
    at the end:     32 that take the last round's key off
"""

import numpy as np

from cipherbench.crypto.kernels import des, triple_des
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.des import ROUNDS
from cipherbench.crypto.kernels.words import Array, Block, Word, rotate_left, rotate_right, u32

HALF = 32
ROUND_MASKS = HALF + 16
PACKED_WORDS = 2 * ROUNDS
"""Of a pass."""
PASS_MASKS = HALF + ROUNDS * ROUND_MASKS

# Where in a half, from the least significant bit, each mask is found.
EVERY_BIT = np.arange(HALF, dtype=np.uint32)[::-1].copy()
OUTER_BITS = EVERY_BIT[[(4 * box + step) % HALF for box in range(8) for step in (-1, 4)]]


@inline
def passes(round_keys: Array) -> int:
    return 1 if len(round_keys) == PACKED_WORDS + PASS_MASKS + HALF else 3


@inline
def encrypt_block(block: Block, round_keys: Array) -> Block:
    return des.encrypt_block(block, round_keys[: PACKED_WORDS * passes(round_keys)])


@inline
def over_the_half(packed: Array, number: int) -> tuple[Word, Word]:
    """The key bits of the odd boxes and of the even boxes, each at the bit of the half that it meets."""
    return rotate_left(packed[2 * number], 3), rotate_right(packed[2 * number + 1], 1)


@inline
def stored_key(packed: Array, first: int, number: int) -> Word:
    """What is added to the half that round `number` of a pass reads. Outside the pass, nothing."""
    if not 0 <= number < ROUNDS:
        return u32(0)
    odd_boxes, even_boxes = over_the_half(packed, first + number)
    return u32(odd_boxes & u32(0xF0F0F0F0) | even_boxes & u32(0x0F0F0F0F))


@inline
def append_masks(masks: Array, end: int, word: Word, places: Array) -> int:
    for index in range(len(places)):
        masks[np.uintp(end + index)] = u32(0xFFFFFFFF) * (word >> places[index] & u32(1))
    return end + len(places)


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    packed = des.expand_key(key, decrypt) if len(key) == 8 else triple_des.expand_key(key, decrypt)
    end, rounds = len(packed), len(packed) // 2
    masks = np.empty(end + rounds // ROUNDS * PASS_MASKS + HALF, np.uint32)
    for index in range(end):
        masks[index] = packed[index]
    left_over = u32(0)
    for first in range(0, rounds, ROUNDS):
        end = append_masks(masks, end, u32(left_over ^ stored_key(packed, first, 0)), EVERY_BIT)
        for number in range(ROUNDS):
            change = stored_key(packed, first, number - 1) ^ stored_key(packed, first, number + 1)
            end = append_masks(masks, end, u32(change), EVERY_BIT)
            odd_boxes, even_boxes = over_the_half(packed, first + number)
            end = append_masks(masks, end, u32(odd_boxes ^ even_boxes), OUTER_BITS)
        left_over = stored_key(packed, first, ROUNDS - 1)
    append_masks(masks, end, left_over, EVERY_BIT)
    return masks
