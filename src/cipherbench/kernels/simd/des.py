"""Bitsliced DES and 3DES, after Biham, "A Fast New DES Implementation in Software", 1997.

A batch has as many blocks as a register has bits. It is transposed into 64 slices, where slice n holds bit n
of every block. Each S-box is then a circuit of logic gates that works on all blocks at once, and IP, E and P
cost nothing: they only say which slice to read or write. Nothing depends on a secret address or branch.

Blocks are loaded little-endian, so the standard's bit 1, the top bit of the first byte, is slice 7. Each
bit of a round key is a word of all ones or all zeros.
"""

from typing import Any

import numpy as np

from cipherbench.kernels import des, triple_des
from cipherbench.kernels.compiler import inline, splice
from cipherbench.kernels.des_tables import IP, E, P
from cipherbench.kernels.simd.des_circuits import s1, s2, s3, s4, s5, s6, s7, s8
from cipherbench.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.kernels.simd.pointers import Pointer, scratch
from cipherbench.kernels.simd.transpose import COARSE, FINE, three_steps
from cipherbench.kernels.simd.vectors import REGISTER, Vector, load, repeat, store
from cipherbench.kernels.words import Array, byte, u32

BATCH_SIZE = 64 * REGISTER
TECHNIQUE = f"bitsliced, {8 * REGISTER} blocks at once"

LEFT, RIGHT = 0, 1
HALVES = ((np.array(IP) - 1) ^ 7).reshape(2, 32)
"""The slice that holds each bit of each half."""
INPUTS = np.ascontiguousarray(HALVES[:, np.array(E) - 1])
"""The slice behind each of the S-boxes' 48 input bits, when f is applied to that half."""
OUTPUTS = np.ascontiguousarray(HALVES[:, np.argsort(P)])
"""The slice of that half to which each of the S-boxes' 32 output bits is added."""


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    packed = des.expand_key(key, decrypt) if len(key) == 8 else triple_des.expand_key(key, decrypt)
    rounds = len(packed) // 2
    masks = np.empty(48 * rounds, np.uint32)
    for number in range(rounds):
        for box in range(8):
            six_bits = byte(packed[2 * number + box % 2], box // 2)
            for bit in range(6):
                masks[48 * number + 6 * box + bit] = u32(0xFFFFFFFF) * (six_bits >> (5 - bit) & 1)
    return masks


@inline
def get_slice(slices: Pointer, index: int) -> Vector:
    return load(slices, index * REGISTER, REGISTER)


@inline
def set_slice(slices: Pointer, index: int, value: Vector) -> None:
    store(slices, index * REGISTER, value)


@inline
def get_swapped_slice(slices: Pointer, index: int) -> Vector:
    """The halves change places after the last round. IP took them from alternate bits, so neighbours swap."""
    return get_slice(slices, index ^ 1)


@inline
def keyed_input(slices: Pointer, round_keys: Array, number: int, half: int, bit: int) -> Vector:
    return get_slice(slices, INPUTS[half, bit]) ^ repeat(round_keys[u32(48 * number + bit)], REGISTER)


@inline
def apply_box(circuit: Any, box: int, slices: Pointer, round_keys: Array, number: int, half: int) -> None:
    outputs = circuit(
        keyed_input(slices, round_keys, number, half, 6 * box),
        keyed_input(slices, round_keys, number, half, 6 * box + 1),
        keyed_input(slices, round_keys, number, half, 6 * box + 2),
        keyed_input(slices, round_keys, number, half, 6 * box + 3),
        keyed_input(slices, round_keys, number, half, 6 * box + 4),
        keyed_input(slices, round_keys, number, half, 6 * box + 5),
    )
    for bit, output in enumerate(outputs):
        index = OUTPUTS[1 - half, 4 * box + bit]
        set_slice(slices, index, get_slice(slices, index) ^ output)


@inline
def one_round(slices: Pointer, round_keys: Array, number: int, half: int) -> None:
    """Add f of one half to the other."""
    apply_box(s1, 0, slices, round_keys, number, half)
    apply_box(s2, 1, slices, round_keys, number, half)
    apply_box(s3, 2, slices, round_keys, number, half)
    apply_box(s4, 3, slices, round_keys, number, half)
    apply_box(s5, 4, slices, round_keys, number, half)
    apply_box(s6, 5, slices, round_keys, number, half)
    apply_box(s7, 6, slices, round_keys, number, half)
    apply_box(s8, 7, slices, round_keys, number, half)


def batched(key_size: int, decrypt: bool) -> Batched:
    """The direction, and whether this is DES or 3DES, lie in the round keys alone."""
    return Batched("des", des.BLOCK_SIZE, REGISTER, BATCH_SIZE, _build)


def _build(read: Read, write: Write) -> BatchFunction:
    @inline
    def read_row(batch: Batch, row: int) -> Vector:
        return read(batch, row * REGISTER)

    @inline
    def write_row(batch: Batch, row: int, blocks: Vector) -> None:
        write(batch, row * REGISTER, blocks)

    @splice
    def run_batch(round_keys: Array, batch: Batch) -> None:
        slices = scratch(BATCH_SIZE)
        for group in range(8):
            three_steps(read_row, batch, set_slice, slices, group, COARSE)
        for group in range(8):
            three_steps(get_slice, slices, set_slice, slices, 8 * group, FINE)

        # The halves take turns. Each pass of 3DES starts with the half that ended the one before.
        for number in range(len(round_keys) // 48):
            if (number + number // des.ROUNDS) % 2 == 0:
                one_round(slices, round_keys, number, RIGHT)
            else:
                one_round(slices, round_keys, number, LEFT)

        for group in range(8):
            three_steps(get_swapped_slice, slices, set_slice, slices, 8 * group, FINE)
        for group in range(8):
            three_steps(get_slice, slices, write_row, batch, group, COARSE)

    return run_batch
