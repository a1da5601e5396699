"""The eight DES S-boxes as circuits of three-input gates, for bitsliced DES.

Generated, so do not edit. This command writes the file again:

    python tools/search_des_circuits.py --inputs three --seed 1 --population 16 --rebuilds 120

Each of b1 to b6 holds one input bit of many blocks, a block to a bit position, and each result holds one
output bit of the same blocks. Both run from the most significant bit, as in FIPS 46-3. The gates are ordered
so that few values are live at once.

The caller brings `gate(function, a, b, c)` for its own kind of word. Each bit of its result is
bit 4a + 2b + c of `function`: the instruction `vpternlog` of AVX-512, or `LOP3` of an NVIDIA GPU.
"""

from typing import Any

from cipherbench.crypto.kernels.compiler import inline

Bits = Any
Outputs = tuple[Bits, Bits, Bits, Bits]


@inline
def s1(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """25 gates, with at most 13 values live."""
    x1 = gate(0x54, b3, b4, b5)
    x2 = gate(0x63, b1, b4, x1)
    x3 = gate(0xE1, b3, b5, x2)
    x4 = gate(0x2A, b1, x1, x3)
    x5 = gate(0x56, b6, x2, x4)
    x6 = gate(0xA3, x1, x2, x5)
    x7 = gate(0x85, b1, b2, x5)
    x8 = gate(0x79, b2, x2, x7)
    x9 = gate(0xC5, b2, x5, x6)
    x10 = gate(0xB4, b5, x9, x8)
    x11 = gate(0x2E, b2, x6, x10)
    x12 = gate(0xD7, b4, b6, x10)
    x13 = gate(0x9A, b3, x4, x11)
    x14 = gate(0x96, b1, b6, x13)
    x15 = gate(0xD6, b3, x5, x14)
    x16 = gate(0xA6, x3, x7, x14)
    x17 = gate(0x3A, x3, x15, x12)
    x18 = gate(0x96, b1, b2, x17)
    x19 = gate(0xF4, b6, x4, x18)
    x20 = gate(0x06, b2, b5, x19)
    x21 = gate(0x4B, b6, x16, x20)
    x22 = gate(0xA0, b5, x18, x21)
    x23 = gate(0xE4, x4, x9, x20)
    x24 = gate(0x6B, x9, x16, x22)
    x25 = gate(0x96, b2, x18, x24)
    return x16, x18, x23, x25


@inline
def s2(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """23 gates, with at most 13 values live."""
    x1 = gate(0x82, b3, b4, b5)
    x2 = gate(0x6B, b2, b6, x1)
    x3 = gate(0x16, b4, b5, b6)
    x4 = gate(0x69, b1, b2, x3)
    x5 = gate(0x8D, b1, b5, b6)
    x6 = gate(0x72, b5, x5, x3)
    x7 = gate(0x6A, b1, b2, b5)
    x8 = gate(0x7E, b1, b6, x7)
    x9 = gate(0xB4, b3, b6, x4)
    x10 = gate(0x3A, x8, x2, x9)
    x11 = gate(0x96, b4, x5, x10)
    x12 = gate(0x6E, x9, x7, x11)
    x13 = gate(0x7C, b6, x6, x12)
    x14 = gate(0x72, b3, x9, x8)
    x15 = gate(0x5E, x6, x2, x11)
    x16 = gate(0xE2, x4, x2, x14)
    x17 = gate(0x96, x14, x15, x13)
    x18 = gate(0x53, b2, x15, x17)
    x19 = gate(0x4E, b4, x2, x18)
    x20 = gate(0x9A, b5, x19, x17)
    x21 = gate(0xF4, b3, x10, x20)
    x22 = gate(0xAE, x8, x11, x21)
    x23 = gate(0x96, b2, x13, x22)
    return x20, x16, x23, x11


@inline
def s3(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """22 gates, with at most 14 values live."""
    x1 = gate(0x1B, b3, b4, b5)
    x2 = gate(0x96, b2, b6, x1)
    x3 = gate(0x86, b1, b2, b4)
    x4 = gate(0x6A, b2, b3, b4)
    x5 = gate(0xEB, b6, x1, x2)
    x6 = gate(0x69, b2, b3, x5)
    x7 = gate(0x39, x3, x2, x6)
    x8 = gate(0xF4, b1, x1, x7)
    x9 = gate(0xDF, b5, b6, x6)
    x10 = gate(0x96, b5, b6, x4)
    x11 = gate(0x68, x10, x8, x9)
    x12 = gate(0xB0, b4, b6, x10)
    x13 = gate(0x42, b5, x12, x3)
    x14 = gate(0x5E, x10, x13, x6)
    x15 = gate(0x3E, b3, x2, x13)
    x16 = gate(0xE4, b5, x15, x5)
    x17 = gate(0xDA, b3, x10, x16)
    x18 = gate(0xA2, b4, x4, x17)
    x19 = gate(0x16, x12, x7, x16)
    x20 = gate(0x63, b1, x2, x19)
    x21 = gate(0x69, b1, x12, x15)
    x22 = gate(0xA3, x21, x14, x18)
    return x11, x21, x22, x20


@inline
def s4(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """16 gates, with at most 10 values live."""
    x1 = gate(0x81, b3, b4, b5)
    x2 = gate(0x69, b1, b3, x1)
    x3 = gate(0x8E, b3, b4, b5)
    x4 = gate(0x69, b2, b4, b5)
    x5 = gate(0x9A, x4, x1, x2)
    x6 = gate(0x82, b5, x3, x5)
    x7 = gate(0x1E, b2, x2, x6)
    x8 = gate(0x1B, b3, x1, x7)
    x9 = gate(0x6A, b4, x4, x8)
    x10 = gate(0x96, b6, x4, x9)
    x11 = gate(0x4B, x2, x9, x10)
    x12 = gate(0x56, b5, x6, x11)
    x13 = gate(0x4D, b6, x4, x7)
    x14 = gate(0x96, x4, x10, x12)
    x15 = gate(0x96, x6, x13, x14)
    x16 = gate(0x96, x7, x10, x15)
    return x15, x16, x14, x12


@inline
def s5(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """24 gates, with at most 14 values live."""
    x1 = gate(0x79, b2, b3, b5)
    x2 = gate(0x67, b1, b3, b6)
    x3 = gate(0xB6, b2, b5, x2)
    x4 = gate(0x3A, b4, x1, x3)
    x5 = gate(0x49, b1, b3, b5)
    x6 = gate(0x92, b2, b3, x4)
    x7 = gate(0xD3, b1, b5, x3)
    x8 = gate(0xB5, b5, x2, x7)
    x9 = gate(0x9E, b1, x5, x4)
    x10 = gate(0x0E, b4, x2, x9)
    x11 = gate(0x7C, b2, x10, x8)
    x12 = gate(0x96, b6, x5, x11)
    x13 = gate(0xD8, b5, x9, x12)
    x14 = gate(0xE3, b4, b6, x12)
    x15 = gate(0x1B, b5, b6, x13)
    x16 = gate(0xE6, b2, x2, x15)
    x17 = gate(0xC6, b1, x4, x16)
    x18 = gate(0xD8, x6, x13, x17)
    x19 = gate(0x9A, b1, b2, x18)
    x20 = gate(0xB9, b5, x3, x19)
    x21 = gate(0x7C, x10, x11, x19)
    x22 = gate(0x96, x7, x20, x14)
    x23 = gate(0xB8, x7, x22, x21)
    x24 = gate(0x96, x12, x17, x23)
    return x24, x12, x17, x22


@inline
def s6(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """24 gates, with at most 13 values live."""
    x1 = gate(0x69, b1, b4, b6)
    x2 = gate(0xC5, b1, b5, x1)
    x3 = gate(0x60, b6, x2, b6)
    x4 = gate(0x91, b3, b5, x3)
    x5 = gate(0x8D, b3, x1, x3)
    x6 = gate(0x94, b3, x1, x4)
    x7 = gate(0x21, b1, b3, b3)
    x8 = gate(0xA6, b2, x5, x6)
    x9 = gate(0x3A, x1, x2, x8)
    x10 = gate(0x3A, b6, x1, x9)
    x11 = gate(0x1A, b4, x8, x10)
    x12 = gate(0x56, b2, x7, x10)
    x13 = gate(0xB5, x1, x7, x10)
    x14 = gate(0x94, b6, x6, x11)
    x15 = gate(0x36, b5, x12, x14)
    x16 = gate(0xBE, b1, b2, x8)
    x17 = gate(0x56, x4, x15, x16)
    x18 = gate(0xD2, b2, b6, x17)
    x19 = gate(0x20, b2, x1, x18)
    x20 = gate(0x1A, b1, x11, x19)
    x21 = gate(0xAC, b5, x12, x20)
    x22 = gate(0x96, x5, x21, x13)
    x23 = gate(0x57, x8, x12, x15)
    x24 = gate(0x96, x23, x18, x22)
    return x8, x24, x22, x15


@inline
def s7(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """24 gates, with at most 15 values live."""
    x1 = gate(0x4B, b2, b4, b5)
    x2 = gate(0x2D, b1, b3, x1)
    x3 = gate(0xB7, b3, x1, x2)
    x4 = gate(0x96, b4, b5, x2)
    x5 = gate(0x92, b3, b6, x3)
    x6 = gate(0x1B, b1, b6, x5)
    x7 = gate(0x6B, x2, x4, x6)
    x8 = gate(0xEA, b3, x1, x7)
    x9 = gate(0x21, b3, x2, x8)
    x10 = gate(0xE2, b2, x1, x9)
    x11 = gate(0x1B, x5, x7, x10)
    x12 = gate(0x9C, b6, x4, x10)
    x13 = gate(0x9B, b3, x1, x12)
    x14 = gate(0xC6, x4, x5, x13)
    x15 = gate(0xE8, b1, b4, x14)
    x16 = gate(0x2C, b4, x10, x13)
    x17 = gate(0xA6, b5, x8, x14)
    x18 = gate(0x98, x3, x16, x17)
    x19 = gate(0xA3, x8, x9, x15)
    x20 = gate(0x6A, x8, x12, x15)
    x21 = gate(0x3A, b2, x11, x20)
    x22 = gate(0xB3, x11, x13, x21)
    x23 = gate(0x5C, b6, x22, x19)
    x24 = gate(0x6C, b5, x23, x18)
    return x21, x24, x17, x12


@inline
def s8(gate: Any, b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """21 gates, with at most 11 values live."""
    x1 = gate(0xD0, b1, b2, b3)
    x2 = gate(0xD7, b1, b5, x1)
    x3 = gate(0x1A, b2, b4, x2)
    x4 = gate(0x16, b4, b5, x3)
    x5 = gate(0x96, b1, b3, x4)
    x6 = gate(0xC6, b3, b4, b5)
    x7 = gate(0x2E, b1, b6, x6)
    x8 = gate(0x2B, b2, b5, x5)
    x9 = gate(0x96, b4, x7, x8)
    x10 = gate(0x96, b1, b6, x9)
    x11 = gate(0x56, x1, x7, x10)
    x12 = gate(0xC1, b1, b2, x5)
    x13 = gate(0xAF, x2, x9, x12)
    x14 = gate(0x76, b6, x6, x9)
    x15 = gate(0x69, b5, x14, x13)
    x16 = gate(0xC6, b5, x11, x15)
    x17 = gate(0xA7, b2, x9, x16)
    x18 = gate(0x6A, x13, x15, x17)
    x19 = gate(0x6A, b1, x14, x18)
    x20 = gate(0x9C, b6, x5, x17)
    x21 = gate(0x36, b6, x5, x19)
    return x21, x11, x15, x20
