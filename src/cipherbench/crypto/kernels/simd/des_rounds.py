"""The rounds of DES on bit slices. IP, E and P cost nothing: they only say which slice to read or write.

Blocks are loaded little-endian, so the standard's bit 1, the top bit of the first byte, is slice 7. IP makes
the even slices the left half and the odd ones the right, so a half is a pointer to its first slice.
`des_keys` says how the key is added.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels import des_ternary_circuits
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.des_tables import IP, P
from cipherbench.crypto.kernels.simd import des_circuits
from cipherbench.crypto.kernels.simd.des_keys import HALF
from cipherbench.crypto.kernels.simd.instructions import HAS_GATE, gate
from cipherbench.crypto.kernels.simd.pointers import Pointer
from cipherbench.crypto.kernels.simd.transpose import get_slice, set_slice
from cipherbench.crypto.kernels.simd.vectors import REGISTER, Vector, repeat
from cipherbench.crypto.kernels.words import Array

CIRCUITS = des_ternary_circuits if HAS_GATE else des_circuits
GATES = "three-input" if HAS_GATE else "two-input"

SLICE_OF_BIT = (np.array(IP[:HALF]) - 1) ^ 7
"""The slice that holds each bit of a half, counted from that half's first."""
BIT_OF_OUTPUT = np.argsort(P)
"""The bit of a half to which each of the S-boxes' 32 outputs is added."""


def _circuit(box: int) -> Any:
    circuit = getattr(CIRCUITS, f"s{box}")

    @inline
    def with_gate(b1: Vector, b2: Vector, b3: Vector, b4: Vector, b5: Vector, b6: Vector) -> Any:
        return circuit(gate, b1, b2, b3, b4, b5, b6)

    return with_gate if HAS_GATE else circuit


s1, s2, s3, s4, s5, s6, s7, s8 = map(_circuit, range(1, 9))


@inline
def get_bit(half: Pointer, bit: int) -> Vector:
    return get_slice(half, SLICE_OF_BIT[bit % HALF])


@inline
def key_bit(masks: Array, index: int) -> Vector:
    return repeat(masks[np.uintp(index)], REGISTER)


@inline
def apply_box(circuit: Any, box: int, source: Pointer, target: Pointer, masks: Array, start: int) -> None:
    first, outer_masks = 4 * box, start + HALF + 2 * box
    outputs = circuit(
        get_bit(source, first - 1) ^ key_bit(masks, outer_masks),
        get_bit(source, first),
        get_bit(source, first + 1),
        get_bit(source, first + 2),
        get_bit(source, first + 3),
        get_bit(source, first + 4) ^ key_bit(masks, outer_masks + 1),
    )
    for index, output in enumerate(outputs):
        bit = BIT_OF_OUTPUT[first + index]
        set_slice(target, SLICE_OF_BIT[bit], get_bit(target, bit) ^ output ^ key_bit(masks, start + bit))


@splice
def one_round(source: Pointer, target: Pointer, masks: Array, start: int) -> None:
    """Add f of one half to the other, with the masks from `start`."""
    apply_box(s1, 0, source, target, masks, start)
    apply_box(s2, 1, source, target, masks, start)
    apply_box(s3, 2, source, target, masks, start)
    apply_box(s4, 3, source, target, masks, start)
    apply_box(s5, 4, source, target, masks, start)
    apply_box(s6, 5, source, target, masks, start)
    apply_box(s7, 6, source, target, masks, start)
    apply_box(s8, 7, source, target, masks, start)


@inline
def add_key(half: Pointer, masks: Array, start: int) -> None:
    for bit in range(HALF):
        set_slice(half, SLICE_OF_BIT[bit], get_bit(half, bit) ^ key_bit(masks, start + bit))
