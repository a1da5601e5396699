"""Bitsliced DES and 3DES on the GPU, for long messages. `simd/des.py` explains the technique.

A thread transposes 32 blocks into 64 slices, which stay in registers. The card's `LOP3` instruction is any
gate of three inputs, and there are no lookups. Blocks are loaded little-endian, so the standard's bit 1 is
slice 7.

The logic unit is the bottleneck and the multiplier is idle, so the multiplier adds the key: a key bit of 0
is x * 1 + 0, and one of 1 is x * -1 - 1, which is ~x. The table holds these two numbers for every key bit.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.instructions import gate, multiply_add, pick_bytes
from cipherbench.crypto.kernels.cuda.memory import (
    ROW_SIZE,
    load_row,
    load_words,
    room_at,
    store_row,
    swap_vector,
)
from cipherbench.crypto.kernels.cuda.modes import Message, Thread
from cipherbench.crypto.kernels.des_tables import IP, E, P
from cipherbench.crypto.kernels.des_ternary_circuits import s1, s2, s3, s4, s5, s6, s7, s8
from cipherbench.crypto.kernels.words import Array, Block, advance_counter, u32, u64, xor_blocks

SELECT = 0xCA
"""The gate that takes b where a is set, and c elsewhere."""

ROWS = 16
BOX_SIZE = 6 * 2 * 4
ROUND_SIZE = 8 * BOX_SIZE
TABLE_WORDS = 48 * ROUND_SIZE // 4

LEFT, RIGHT = 0, 1
HALVES = ((np.array(IP) - 1) ^ 7).reshape(2, 32)
"""The slice that holds each bit of each half."""
INPUTS = np.ascontiguousarray(HALVES[:, np.array(E) - 1])
"""The slice behind each of the S-boxes' 48 input bits, when f is applied to that half."""
OUTPUTS = np.ascontiguousarray(HALVES[:, np.argsort(P)])
"""The slice of that half to which each of the S-boxes' 32 output bits is added."""


def spread_key(schedule: Array) -> Array:
    """From the scalar kernel's round keys: two words, of which the first counts rounds, then the table."""
    rounds = len(schedule) // 2
    six_bits = schedule.astype(">u4").view(np.uint8).reshape(rounds, 2, 4).transpose(0, 2, 1)
    masks = -np.unpackbits(six_bits.reshape(-1, 1), axis=1)[:, 2:].astype(np.int32).ravel()
    words = np.zeros(2 + TABLE_WORDS, np.int32)
    words[0] = rounds
    words[2 : 2 + 2 * len(masks)] = np.column_stack([masks | 1, masks]).ravel()
    return words.view(np.uint32)


@inline
def exchange_bytes(slices: Array, distance: int, low: int, high: int) -> None:
    for pair in range(32):
        first = pair // distance * 2 * distance + pair % distance
        a, b = slices[first], slices[first + distance]
        slices[first], slices[first + distance] = pick_bytes(a, b, u32(low)), pick_bytes(a, b, u32(high))


@inline
def exchange_bits(slices: Array, distance: int, mask: int) -> None:
    for pair in range(32):
        first = pair // distance * 2 * distance + pair % distance
        a, b = slices[first], slices[first + distance]
        slices[first] = gate(SELECT, u32(mask), a, u32(b << u32(distance)))
        slices[first + distance] = gate(SELECT, u32(mask), u32(a >> u32(distance)), b)


@inline
def transpose(slices: Array) -> None:
    """Two matrices of 32 by 32 bits. Each step exchanges the corners of squares of half the size."""
    exchange_bytes(slices, 16, 0x5410, 0x7632)
    exchange_bytes(slices, 8, 0x6240, 0x7351)
    exchange_bits(slices, 4, 0x0F0F0F0F)
    exchange_bits(slices, 2, 0x33333333)
    exchange_bits(slices, 1, 0x55555555)


@inline
def keyed_inputs(slices: Array, keys: Array, first: int, half: int, bit: int) -> Block:
    """Two of the 48, since one load brings the numbers for two key bits."""
    key = load_words(keys, first + 8 * bit)
    return (
        multiply_add(slices[INPUTS[half, bit]], key[0], key[1]),
        multiply_add(slices[INPUTS[half, bit + 1]], key[2], key[3]),
    )


@inline
def apply_box(circuit: Any, box: int, slices: Array, keys: Array, first: int, half: int) -> None:
    b1, b2 = keyed_inputs(slices, keys, first, half, 6 * box)
    b3, b4 = keyed_inputs(slices, keys, first, half, 6 * box + 2)
    b5, b6 = keyed_inputs(slices, keys, first, half, 6 * box + 4)
    o1, o2, o3, o4 = circuit(gate, b1, b2, b3, b4, b5, b6)
    slices[OUTPUTS[1 - half, 4 * box]] ^= o1
    slices[OUTPUTS[1 - half, 4 * box + 1]] ^= o2
    slices[OUTPUTS[1 - half, 4 * box + 2]] ^= o3
    slices[OUTPUTS[1 - half, 4 * box + 3]] ^= o4


@inline
def one_round(slices: Array, keys: Array, first: int, half: int) -> None:
    """Add f of one half to the other. The round's key starts `first` bytes into the table."""
    apply_box(s1, 0, slices, keys, first, half)
    apply_box(s2, 1, slices, keys, first, half)
    apply_box(s3, 2, slices, keys, first, half)
    apply_box(s4, 3, slices, keys, first, half)
    apply_box(s5, 4, slices, keys, first, half)
    apply_box(s6, 5, slices, keys, first, half)
    apply_box(s7, 6, slices, keys, first, half)
    apply_box(s8, 7, slices, keys, first, half)


@inline
def encrypt_blocks(slices: Array, keys: Array, rounds: int) -> None:
    """The compiler cannot count these loops, so it leaves them small enough for the instruction cache."""
    transpose(slices)
    first, end = u32(0), u32(rounds * ROUND_SIZE)
    while first < end:
        while True:
            one_round(slices, keys, first, RIGHT)
            one_round(slices, keys, first + ROUND_SIZE, LEFT)
            first = u32(first + u32(2 * ROUND_SIZE))
            if u32(first % u32(16 * ROUND_SIZE)) == 0:
                break
        for index in range(0, 64, 2):  # The halves change places. IP took them from alternate bits.
            slices[index], slices[index + 1] = slices[index + 1], slices[index]
    transpose(slices)


@inline
def put_row(slices: Array, row: int, words: Block) -> None:
    slices[2 * row], slices[32 + 2 * row], slices[2 * row + 1], slices[33 + 2 * row] = words


@inline
def get_row(slices: Array, row: int) -> Block:
    return slices[2 * row], slices[32 + 2 * row], slices[2 * row + 1], slices[33 + 2 * row]


@inline
def ecb(message: Message, offset: int, rounds: Array, iv: Block, thread: Thread) -> None:
    (source, target, size), (_, keys, slices) = message, thread
    room = room_at(offset, size)
    for row in range(ROWS):
        put_row(slices, row, load_row(source, offset, row, room))
    encrypt_blocks(slices, keys, rounds[0])
    for row in range(ROWS):
        store_row(target, offset, row, room, get_row(slices, row))


@inline
def ctr(message: Message, offset: int, rounds: Array, iv: Block, thread: Thread) -> None:
    _, keys, slices = thread
    counter = advance_counter(iv, u64(offset) // u64(8))
    for row in range(ROWS):
        block = row * ROW_SIZE // 8
        put_row(
            slices, row, swap_vector(advance_counter(counter, block) + advance_counter(counter, block + 1))
        )
    encrypt_blocks(slices, keys, rounds[0])
    add_rows(message, offset, 0, slices)
    add_rows(message, offset, 4, slices)
    add_rows(message, offset, 8, slices)
    add_rows(message, offset, 12, slices)


@inline
def add_rows(message: Message, offset: int, first: int, slices: Array) -> None:
    """Four rows. Their loads come before their stores, so that they overlap. More would spill registers."""
    source, target, size = message
    room = room_at(offset, size)
    for index in range(4):
        row = first + index
        put_row(slices, row, xor_blocks(get_row(slices, row), load_row(source, offset, row, room)))
    for index in range(4):
        store_row(target, offset, first + index, room, get_row(slices, first + index))


MODES = {"ecb": ecb, "ctr": ctr}
