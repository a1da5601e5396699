"""The eight DES S-boxes as circuits of two-input gates, for bitsliced DES.

Generated, so do not edit. This command writes the file again:

    python tools/search_des_circuits.py --inputs two --seed 1 --population 128 --rebuilds 384

Each of b1 to b6 holds one input bit of many blocks, a block to a bit position, and each result holds one
output bit of the same blocks. Both run from the most significant bit, as in FIPS 46-3. The gates are ordered
so that few values are live at once.

A line is one gate and one vector instruction, `a & ~b` included.
"""

from typing import Any

from cipherbench.crypto.kernels.compiler import inline

Bits = Any
Outputs = tuple[Bits, Bits, Bits, Bits]


@inline
def s1(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """48 gates, with at most 14 values live."""
    x1 = b6 ^ b3
    x2 = b3 & ~b4
    x3 = x2 & ~b6
    x4 = b4 ^ b1
    x5 = x4 & ~x3
    x6 = x5 ^ x1
    x7 = x4 | b6
    x8 = b4 & ~x6
    x9 = x8 | b5
    x10 = x7 ^ x6
    x11 = x10 & b4
    x12 = x9 ^ b1
    x13 = x12 ^ x11
    x14 = x10 | b2
    x15 = x14 ^ x5
    x16 = x9 & ~x5
    x17 = x15 & ~x16
    x18 = x7 & x15
    x19 = b2 & ~x7
    x20 = x9 & ~x19
    x21 = x9 & b1
    x22 = x17 & ~x10
    x23 = x22 | b6
    x24 = x17 | b5
    x25 = x21 & x16
    x26 = x24 ^ x25
    x27 = x6 ^ b2
    x28 = x24 ^ x27
    x29 = x20 & ~x6
    x30 = x21 & ~x29
    x31 = x30 ^ x28
    x32 = x31 & ~x26
    x33 = x32 ^ x10
    x34 = b1 & ~x33
    x35 = x23 | x20
    x36 = x34 ^ x35
    x37 = x31 ^ x36
    x38 = ~x18
    x39 = x28 ^ x38
    x40 = x21 & ~x39
    x41 = x40 & ~x2
    x42 = x41 ^ x18
    x43 = x39 ^ x23
    x44 = b5 ^ x43
    x45 = x44 & ~x6
    x46 = x45 | x42
    x47 = x33 ^ x44
    x48 = x46 ^ x13
    return x48, x47, x39, x37


@inline
def s2(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """40 gates, with at most 11 values live."""
    x1 = b4 ^ b1
    x2 = b5 ^ b2
    x3 = x2 & ~b1
    x4 = b6 ^ b1
    x5 = x3 ^ b5
    x6 = x5 & ~x4
    x7 = b6 & ~x4
    x8 = x7 | x3
    x9 = x8 ^ x4
    x10 = x1 & ~b2
    x11 = x3 | x10
    x12 = x1 ^ x7
    x13 = x7 & ~b3
    x14 = x9 ^ x11
    x15 = b3 ^ x14
    x16 = x6 | x15
    x17 = x16 ^ x12
    x18 = x17 ^ x2
    x19 = x18 ^ x9
    x20 = x19 ^ b6
    x21 = x20 & x17
    x22 = x21 | b5
    x23 = x22 ^ x15
    x24 = ~x18
    x25 = x24 ^ x6
    x26 = x25 | b6
    x27 = x26 & ~b2
    x28 = x23 ^ x27
    x29 = x25 & ~x28
    x30 = b6 & ~x29
    x31 = x30 | b2
    x32 = x31 ^ x20
    x33 = x32 ^ x13
    x34 = x24 | x19
    x35 = b5 & ~x30
    x36 = x35 ^ x23
    x37 = x34 ^ x36
    x38 = x37 ^ x30
    x39 = x38 & x28
    x40 = x39 ^ x33
    return x24, x37, x40, x28


@inline
def s3(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """44 gates, with at most 14 values live."""
    x1 = b6 & ~b4
    x2 = x1 | b1
    x3 = x2 | b3
    x4 = b5 ^ b3
    x5 = x2 ^ x4
    x6 = x4 ^ b4
    x7 = b4 ^ b2
    x8 = b5 & ~x6
    x9 = x8 ^ x7
    x10 = x9 ^ b6
    x11 = x9 ^ b5
    x12 = b6 & ~x11
    x13 = x6 & ~x3
    x14 = x10 & ~x3
    x15 = x12 | x1
    x16 = x15 ^ x6
    x17 = x16 | x14
    x18 = x17 ^ x11
    x19 = x18 & ~x2
    x20 = x19 | b2
    x21 = b1 ^ x18
    x22 = x21 | b5
    x23 = x12 ^ x22
    x24 = x2 ^ b1
    x25 = x20 | x23
    x26 = x25 ^ x10
    x27 = x24 | x26
    x28 = x15 | x8
    x29 = x27 ^ x8
    x30 = x1 & ~x20
    x31 = x13 | x20
    x32 = x23 & x5
    x33 = x31 ^ x5
    x34 = ~x33
    x35 = x34 & ~x13
    x36 = x34 ^ x29
    x37 = x32 ^ x28
    x38 = x37 & b1
    x39 = x38 ^ x10
    x40 = x36 & ~x39
    x41 = x28 ^ x40
    x42 = x41 & b1
    x43 = x42 & ~x30
    x44 = x43 ^ x35
    return x36, x21, x44, x39


@inline
def s4(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """27 gates, with at most 8 values live."""
    x1 = b5 ^ b3
    x2 = x1 ^ b1
    x3 = x2 ^ b3
    x4 = x1 & ~b2
    x5 = b4 ^ x4
    x6 = b6 ^ b5
    x7 = x5 ^ x2
    x8 = x1 & ~x3
    x9 = x8 ^ x6
    x10 = x7 & ~x8
    x11 = x10 ^ b2
    x12 = x1 & ~x11
    x13 = x12 ^ x3
    x14 = x13 & x5
    x15 = x9 ^ x14
    x16 = x15 ^ b6
    x17 = x16 & ~x9
    x18 = x17 ^ x7
    x19 = x15 ^ x11
    x20 = x19 ^ x13
    x21 = x20 & x15
    x22 = ~x20
    x23 = x21 ^ x18
    x24 = x22 & ~x11
    x25 = x18 ^ x24
    x26 = x23 ^ x22
    x27 = x25 ^ x19
    return x23, x26, x25, x27


@inline
def s5(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """47 gates, with at most 14 values live."""
    x1 = b4 ^ b1
    x2 = b4 ^ b3
    x3 = x2 | b1
    x4 = x1 & ~b6
    x5 = x3 & ~x4
    x6 = x4 | b1
    x7 = x3 ^ b6
    x8 = b5 | b3
    x9 = x3 & ~b2
    x10 = x5 ^ b3
    x11 = x8 | b2
    x12 = x11 ^ x2
    x13 = b2 ^ b1
    x14 = x7 ^ x13
    x15 = x14 & x12
    x16 = x7 ^ b2
    x17 = x6 | x7
    x18 = x15 | x17
    x19 = x10 | b2
    x20 = x10 ^ x18
    x21 = x18 & ~b4
    x22 = x21 & x19
    x23 = x22 ^ x16
    x24 = x5 & ~x21
    x25 = x19 & ~b5
    x26 = x25 ^ x6
    x27 = x24 ^ x26
    x28 = x27 | x9
    x29 = x6 ^ x20
    x30 = x28 & ~x29
    x31 = x30 ^ x15
    x32 = x5 & ~x20
    x33 = x31 ^ b1
    x34 = x20 ^ x13
    x35 = x33 ^ x11
    x36 = b5 & ~x34
    x37 = x32 | b5
    x38 = b5 ^ x35
    x39 = x27 ^ x36
    x40 = x38 & ~x13
    x41 = x40 | x25
    x42 = x23 ^ x39
    x43 = x31 ^ x41
    x44 = ~x39
    x45 = x8 & x43
    x46 = x45 ^ x42
    x47 = x37 ^ x23
    return x46, x47, x44, x38


@inline
def s6(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """41 gates, with at most 13 values live."""
    x1 = b5 | b1
    x2 = b4 ^ b1
    x3 = x2 | b1
    x4 = b4 ^ b2
    x5 = x1 ^ x4
    x6 = x2 ^ b5
    x7 = x6 & ~b3
    x8 = x7 | b5
    x9 = b2 & ~b3
    x10 = x9 ^ x2
    x11 = b4 ^ b3
    x12 = x8 & ~b4
    x13 = x5 & b3
    x14 = x10 ^ x8
    x15 = x11 & ~x14
    x16 = x15 ^ x6
    x17 = x10 & ~x13
    x18 = x17 | x15
    x19 = x18 | x9
    x20 = b6 & ~x18
    x21 = x1 & ~x20
    x22 = x21 ^ x19
    x23 = x3 & ~x22
    x24 = x23 ^ x7
    x25 = x24 & ~x12
    x26 = ~b6
    x27 = x26 & ~x14
    x28 = x20 ^ x27
    x29 = x25 ^ x26
    x30 = x13 ^ x16
    x31 = x16 ^ x29
    x32 = x23 & ~x26
    x33 = x23 | x30
    x34 = x28 | x5
    x35 = x34 & ~x32
    x36 = x32 ^ x30
    x37 = x36 & ~x21
    x38 = x31 ^ b2
    x39 = x35 | x37
    x40 = x31 ^ x39
    x41 = x33 ^ x40
    return x28, x38, x41, x36


@inline
def s7(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """41 gates, with at most 12 values live."""
    x1 = b5 ^ b2
    x2 = x1 & b4
    x3 = x1 | b4
    x4 = x2 ^ b6
    x5 = b4 | b3
    x6 = x4 ^ b4
    x7 = b3 ^ x6
    x8 = b6 & ~x7
    x9 = x8 & b3
    x10 = x8 & b2
    x11 = x7 ^ b1
    x12 = x9 | x11
    x13 = x12 ^ b2
    x14 = b1 ^ x13
    x15 = x14 & ~x2
    x16 = x15 ^ x10
    x17 = b5 & ~b6
    x18 = x3 & b5
    x19 = b1 & ~x18
    x20 = x11 & b6
    x21 = x4 & ~x16
    x22 = x21 & x18
    x23 = x22 ^ x20
    x24 = x21 ^ x15
    x25 = x24 & ~x23
    x26 = x23 | x11
    x27 = x26 & ~x16
    x28 = x5 & ~x25
    x29 = x28 ^ x11
    x30 = x3 ^ x27
    x31 = x30 ^ x25
    x32 = x31 ^ x15
    x33 = x32 & x19
    x34 = x33 & x4
    x35 = x34 | x29
    x36 = x35 ^ x3
    x37 = x33 | x4
    x38 = x37 | x17
    x39 = x37 ^ x31
    x40 = x38 ^ x13
    x41 = ~x30
    return x39, x41, x40, x36


@inline
def s8(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> Outputs:
    """37 gates, with at most 12 values live."""
    x1 = b5 | b4
    x2 = x1 & b1
    x3 = x1 ^ b3
    x4 = x2 ^ b2
    x5 = b1 ^ x4
    x6 = x3 ^ b1
    x7 = x3 & ~b2
    x8 = b5 ^ x7
    x9 = x6 | b5
    x10 = x8 & x9
    x11 = x10 | x6
    x12 = x11 ^ b4
    x13 = x12 ^ x5
    x14 = x5 & ~b6
    x15 = x10 ^ b6
    x16 = x13 ^ x15
    x17 = x16 & ~x12
    x18 = x8 & ~x17
    x19 = x14 | x18
    x20 = x19 ^ x6
    x21 = x19 ^ b3
    x22 = x2 & ~b6
    x23 = x12 ^ x22
    x24 = x23 ^ x20
    x25 = x24 & x22
    x26 = x25 ^ x16
    x27 = b6 & ~x24
    x28 = x27 & ~x21
    x29 = b2 & ~x28
    x30 = x29 ^ x23
    x31 = ~x26
    x32 = x31 ^ x24
    x33 = x32 & ~x21
    x34 = x33 | x10
    x35 = x34 & x13
    x36 = x35 ^ x20
    x37 = ~x36
    return x32, x31, x30, x37
