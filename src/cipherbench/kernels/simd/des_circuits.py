"""The eight DES S-boxes as Boolean circuits, for bitsliced DES.

Generated, so do not edit. This command writes the file again:

    python tools/search_des_circuits.py --seed 1 --population 1 --moves 1000000

Each argument holds one input bit of many blocks, a block to a bit position, and each result holds one output
bit of the same blocks. Both run from the most significant bit, as in FIPS 46-3. A line is one gate and one
vector instruction, `a & ~b` included. The gates are ordered so that few values are live at once.
"""

from typing import Any

from cipherbench.kernels.compiler import inline

Bits = Any


@inline
def s1(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """64 gates, with at most 19 values live."""
    x1 = b3 ^ b6
    x2 = b4 & ~x1
    x3 = x2 ^ b6
    x4 = b4 & ~x3
    x5 = x4 | b6
    x6 = b5 & ~x1
    x7 = b4 | x6
    x8 = b5 & ~x7
    x9 = x4 | x8
    x10 = x1 ^ x9
    x11 = b4 | b2
    x12 = x11 & ~x5
    x13 = x12 ^ x1
    x14 = x12 ^ x8
    x15 = x13 & b2
    x16 = x15 ^ x10
    x17 = b2 & ~x3
    x18 = x15 ^ x17
    x19 = b6 & ~x18
    x20 = ~x16
    x21 = x18 ^ b5
    x22 = x21 & ~b4
    x23 = x20 | x22
    x24 = x23 ^ x19
    x25 = x24 & x21
    x26 = b2 ^ x25
    x27 = x26 ^ x14
    x28 = x27 | b5
    x29 = b1 & ~x27
    x30 = x29 ^ x6
    x31 = x24 & ~x20
    x32 = x31 & ~x3
    x33 = x32 ^ x30
    x34 = x33 | x24
    x35 = x18 ^ x34
    x36 = x31 | b1
    x37 = x23 ^ x33
    x38 = x37 & ~x3
    x39 = x35 & x36
    x40 = x26 | x1
    x41 = x36 ^ x23
    x42 = x38 & x36
    x43 = x40 & ~x42
    x44 = x39 ^ x1
    x45 = x44 & ~x21
    x46 = x45 & ~x38
    x47 = x46 ^ b4
    x48 = b1 & ~x45
    x49 = x43 ^ x48
    x50 = x49 ^ x7
    x51 = x20 ^ x50
    x52 = x39 ^ x21
    x53 = x21 & ~x6
    x54 = x48 & ~x28
    x55 = x54 ^ x53
    x56 = x28 & ~x41
    x57 = x55 ^ x56
    x58 = x47 ^ x51
    x59 = x11 ^ x57
    x60 = x51 ^ x52
    x61 = x58 | x15
    x62 = x47 ^ x13
    x63 = x61 & ~b1
    x64 = x63 ^ x62
    return x37, x64, x60, x59


@inline
def s2(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """66 gates, with at most 18 values live."""
    x1 = b6 & ~b4
    x2 = b3 | b2
    x3 = x2 ^ b1
    x4 = x1 ^ x3
    x5 = b5 & ~x1
    x6 = ~b3
    x7 = x4 & ~b1
    x8 = x3 | b3
    x9 = x6 & x5
    x10 = x7 | b4
    x11 = b5 & ~x9
    x12 = x11 | b6
    x13 = b2 & ~x6
    x14 = x9 ^ x4
    x15 = b5 & ~x10
    x16 = x13 ^ x15
    x17 = x16 | b2
    x18 = b4 & ~x17
    x19 = x18 | b2
    x20 = x18 | x16
    x21 = x20 & ~x13
    x22 = x6 ^ x8
    x23 = x22 ^ b5
    x24 = x21 ^ x23
    x25 = x12 | x23
    x26 = x18 ^ x12
    x27 = x26 ^ b4
    x28 = x16 ^ x27
    x29 = x24 | x4
    x30 = x25 & ~b5
    x31 = x14 ^ x30
    x32 = x31 & x26
    x33 = x19 & ~x32
    x34 = x20 & ~x31
    x35 = x29 ^ x8
    x36 = x18 | b6
    x37 = b3 & ~x35
    x38 = x34 | b6
    x39 = x35 & b5
    x40 = x38 | x28
    x41 = x40 ^ b6
    x42 = x39 ^ x8
    x43 = x38 ^ x14
    x44 = x38 | x42
    x45 = x44 ^ x31
    x46 = x25 & ~x43
    x47 = x46 ^ x39
    x48 = x28 ^ x47
    x49 = x33 ^ x48
    x50 = x45 ^ x36
    x51 = x50 ^ x37
    x52 = x51 & ~b5
    x53 = x52 ^ x17
    x54 = x22 & ~x49
    x55 = x54 ^ x25
    x56 = x51 & ~x10
    x57 = x56 | x6
    x58 = x57 ^ x46
    x59 = x56 & ~x53
    x60 = x41 ^ x24
    x61 = x60 & ~x59
    x62 = x42 ^ x41
    x63 = x62 | x55
    x64 = x45 ^ x53
    x65 = x63 ^ x58
    x66 = x64 ^ x65
    return x49, x50, x61, x66


@inline
def s3(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """55 gates, with at most 18 values live."""
    x1 = b6 ^ b3
    x2 = ~b5
    x3 = x2 | b1
    x4 = x3 & b4
    x5 = x2 & b3
    x6 = x1 ^ b2
    x7 = x5 ^ x6
    x8 = b2 ^ b1
    x9 = x5 ^ b6
    x10 = x8 ^ x9
    x11 = x8 & ~x1
    x12 = x11 ^ b2
    x13 = x12 & x5
    x14 = b3 & ~x11
    x15 = x13 ^ x7
    x16 = x15 & ~x1
    x17 = b1 | x15
    x18 = x17 ^ x14
    x19 = b6 & b1
    x20 = x11 ^ x19
    x21 = x18 & x19
    x22 = x4 | x21
    x23 = x20 & b1
    x24 = b6 & ~x23
    x25 = x24 ^ x15
    x26 = x23 & ~b5
    x27 = b6 | b5
    x28 = x26 ^ x22
    x29 = x28 ^ x7
    x30 = x18 | b1
    x31 = x20 ^ b3
    x32 = x12 | x31
    x33 = x27 & ~x20
    x34 = b5 & ~x32
    x35 = x30 | x34
    x36 = x33 ^ x34
    x37 = x36 ^ x13
    x38 = x37 ^ x8
    x39 = x32 ^ x8
    x40 = x22 ^ x38
    x41 = x2 ^ x25
    x42 = x31 & ~x41
    x43 = x33 | x42
    x44 = x40 ^ x2
    x45 = x44 ^ b3
    x46 = x45 & ~x16
    x47 = x41 ^ x39
    x48 = b4 ^ x27
    x49 = x43 & ~x48
    x50 = x46 | b4
    x51 = x35 & b4
    x52 = x50 ^ x40
    x53 = x52 ^ x18
    x54 = x51 ^ x47
    x55 = x49 ^ x10
    return x54, x55, x53, x29


@inline
def s4(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """70 gates, with at most 20 values live."""
    x1 = b6 & ~b1
    x2 = b6 & b4
    x3 = b6 ^ b3
    x4 = x2 ^ x1
    x5 = b4 & ~x4
    x6 = x2 ^ b1
    x7 = x4 | x6
    x8 = x7 & ~x5
    x9 = b2 & x8
    x10 = x3 ^ x9
    x11 = x10 ^ x7
    x12 = x11 | b3
    x13 = x12 ^ x5
    x14 = x13 & ~x4
    x15 = x3 ^ x14
    x16 = x13 | b2
    x17 = b1 & ~x14
    x18 = b2 & ~x15
    x19 = x1 ^ x18
    x20 = b3 & ~x19
    x21 = x20 ^ b1
    x22 = x12 & ~x21
    x23 = x22 ^ x5
    x24 = x19 & ~x10
    x25 = x23 | x24
    x26 = x10 & x1
    x27 = x25 ^ x26
    x28 = x27 & b5
    x29 = x28 ^ x16
    x30 = x29 ^ x2
    x31 = x6 ^ b6
    x32 = x31 & ~x29
    x33 = x32 & ~b4
    x34 = x10 ^ x1
    x35 = b5 ^ x34
    x36 = x30 & x4
    x37 = ~x18
    x38 = x30 ^ x37
    x39 = x38 & ~b1
    x40 = x39 ^ b6
    x41 = b3 & ~x17
    x42 = x36 ^ x41
    x43 = b2 & ~x41
    x44 = x40 ^ x43
    x45 = x40 & b2
    x46 = x17 & ~x45
    x47 = x46 ^ x44
    x48 = b5 | x47
    x49 = x48 & ~x6
    x50 = x49 ^ x20
    x51 = x45 ^ x23
    x52 = x51 ^ x19
    x53 = x51 | x18
    x54 = x50 & ~b2
    x55 = x52 ^ x45
    x56 = x55 & ~b3
    x57 = x35 ^ x10
    x58 = x48 ^ x52
    x59 = x58 | x57
    x60 = x59 ^ x40
    x61 = x53 ^ x39
    x62 = x12 & ~x56
    x63 = x53 ^ x60
    x64 = x62 ^ x61
    x65 = x54 ^ x64
    x66 = x63 & ~x42
    x67 = x66 ^ x35
    x68 = x33 ^ x65
    x69 = x57 ^ x68
    x70 = x67 ^ x37
    return x69, x58, x70, x38


@inline
def s5(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """73 gates, with at most 20 values live."""
    x1 = b2 & ~b3
    x2 = x1 | b4
    x3 = b4 ^ b2
    x4 = b2 & ~b1
    x5 = x3 & b1
    x6 = x1 ^ x4
    x7 = b1 & ~x1
    x8 = x6 ^ x5
    x9 = x8 ^ x7
    x10 = x2 ^ b3
    x11 = x10 & ~b2
    x12 = x11 ^ x9
    x13 = x12 & ~x9
    x14 = x12 & x3
    x15 = x13 ^ x5
    x16 = b5 ^ b1
    x17 = x16 & b2
    x18 = x13 | x17
    x19 = x16 | x6
    x20 = x19 | b3
    x21 = x20 | x8
    x22 = x21 ^ b1
    x23 = x18 | x19
    x24 = x23 & b6
    x25 = b6 & ~x22
    x26 = x8 ^ b3
    x27 = x18 & b3
    x28 = x27 | x25
    x29 = x12 & ~b6
    x30 = x15 & ~x29
    x31 = b5 & ~x24
    x32 = x31 ^ x28
    x33 = x10 ^ x32
    x34 = x18 ^ x29
    x35 = x34 ^ x26
    x36 = b5 ^ x35
    x37 = x36 ^ b3
    x38 = x33 ^ x18
    x39 = x38 & ~x36
    x40 = x39 | x31
    x41 = x24 ^ x40
    x42 = x41 | x14
    x43 = x42 ^ b4
    x44 = x30 ^ x16
    x45 = x30 ^ b6
    x46 = x44 | b5
    x47 = x46 ^ x43
    x48 = x47 ^ x37
    x49 = x17 & ~x26
    x50 = b6 & x26
    x51 = x47 | b6
    x52 = x18 & ~x1
    x53 = x51 & ~x49
    x54 = x53 & b5
    x55 = x54 ^ b1
    x56 = x55 ^ x52
    x57 = x53 ^ x12
    x58 = x57 | b5
    x59 = ~x41
    x60 = x33 ^ x58
    x61 = x56 & x59
    x62 = x56 | x44
    x63 = x59 ^ x18
    x64 = x62 & ~x6
    x65 = x63 ^ x48
    x66 = x64 ^ x65
    x67 = x66 ^ x54
    x68 = x50 ^ x67
    x69 = x61 ^ x12
    x70 = x68 ^ x2
    x71 = x69 ^ x45
    x72 = x62 ^ x71
    x73 = x49 ^ x70
    return x48, x72, x73, x60


@inline
def s6(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """58 gates, with at most 17 values live."""
    x1 = b6 & b1
    x2 = b4 & ~b6
    x3 = b2 & ~x2
    x4 = x2 ^ b3
    x5 = x4 & ~x1
    x6 = b1 ^ b3
    x7 = x6 & ~x3
    x8 = b5 & ~x7
    x9 = x7 ^ b4
    x10 = x9 & b5
    x11 = x1 | b2
    x12 = x10 ^ x11
    x13 = x11 & b1
    x14 = x6 ^ b6
    x15 = x3 ^ b6
    x16 = x12 ^ x3
    x17 = x12 ^ b1
    x18 = b1 & ~x15
    x19 = x9 & x18
    x20 = x5 & ~x18
    x21 = x19 | b3
    x22 = x21 ^ b5
    x23 = x5 | x22
    x24 = b4 ^ b2
    x25 = x24 ^ x23
    x26 = b2 & ~x25
    x27 = x26 ^ x6
    x28 = x13 ^ b5
    x29 = x28 ^ x1
    x30 = x28 | x27
    x31 = x13 ^ x15
    x32 = x31 & ~x24
    x33 = x32 ^ x15
    x34 = x24 ^ x33
    x35 = x30 & b3
    x36 = x33 ^ x29
    x37 = x8 | x36
    x38 = x30 & ~x20
    x39 = x35 ^ x38
    x40 = x35 | x17
    x41 = x40 ^ x37
    x42 = x41 & ~x29
    x43 = x19 | x31
    x44 = x42 & x20
    x45 = b4 & ~x44
    x46 = x14 | x43
    x47 = x46 & ~x39
    x48 = x39 ^ x16
    x49 = x17 & ~x47
    x50 = x49 | x22
    x51 = x47 ^ x41
    x52 = x50 ^ x45
    x53 = x31 ^ x52
    x54 = x34 ^ x14
    x55 = ~x53
    x56 = x14 ^ x51
    x57 = ~x56
    x58 = x42 ^ x54
    return x57, x55, x58, x48


@inline
def s7(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """52 gates, with at most 16 values live."""
    x1 = b5 & ~b4
    x2 = b1 & ~x1
    x3 = b4 ^ b2
    x4 = x3 ^ b5
    x5 = b4 & ~x4
    x6 = b4 ^ b1
    x7 = x1 ^ x4
    x8 = x7 | b3
    x9 = x6 ^ x8
    x10 = x9 ^ b5
    x11 = x6 ^ b3
    x12 = x11 & ~x9
    x13 = b1 | x5
    x14 = b2 & ~b1
    x15 = x13 ^ x14
    x16 = x15 & ~x12
    x17 = x16 & b3
    x18 = x17 ^ x2
    x19 = x18 & x7
    x20 = x19 ^ b2
    x21 = x20 | x11
    x22 = x19 ^ x21
    x23 = x22 | x7
    x24 = x20 | x3
    x25 = x24 & b1
    x26 = x24 & b3
    x27 = x13 ^ b6
    x28 = x17 ^ x27
    x29 = x26 ^ x28
    x30 = x22 ^ x27
    x31 = x16 & x30
    x32 = x31 ^ b2
    x33 = x20 & ~x27
    x34 = x29 & ~x18
    x35 = x34 ^ x13
    x36 = x34 & ~x5
    x37 = x35 ^ x4
    x38 = x3 & ~x5
    x39 = x37 ^ x32
    x40 = x37 ^ x23
    x41 = b6 & ~x33
    x42 = ~x39
    x43 = x10 ^ x41
    x44 = x42 ^ x36
    x45 = x23 ^ x42
    x46 = b6 | x45
    x47 = x10 & ~x25
    x48 = x46 ^ x38
    x49 = x43 ^ x47
    x50 = ~x48
    x51 = x49 & ~x29
    x52 = x51 ^ x50
    return x40, x44, x52, x43


@inline
def s8(b1: Bits, b2: Bits, b3: Bits, b4: Bits, b5: Bits, b6: Bits) -> tuple[Bits, Bits, Bits, Bits]:
    """59 gates, with at most 20 values live."""
    x1 = ~b6
    x2 = b6 ^ b2
    x3 = b6 & ~b3
    x4 = x2 & x3
    x5 = x4 | b3
    x6 = x5 ^ b1
    x7 = x4 | b1
    x8 = x3 ^ x6
    x9 = x1 & ~x8
    x10 = x9 | b2
    x11 = x10 & b4
    x12 = x9 ^ x5
    x13 = x12 & ~b6
    x14 = x13 | x10
    x15 = x8 ^ x2
    x16 = x14 & x8
    x17 = x16 | x2
    x18 = x16 ^ x12
    x19 = x18 | x1
    x20 = b4 & ~x12
    x21 = b5 ^ b4
    x22 = x17 & b4
    x23 = x7 ^ x21
    x24 = x19 & ~x23
    x25 = x18 ^ x24
    x26 = x7 ^ x22
    x27 = b2 & ~x26
    x28 = b5 & ~x27
    x29 = x28 ^ x9
    x30 = x29 & ~b1
    x31 = x30 ^ x3
    x32 = x26 ^ x13
    x33 = x32 ^ x17
    x34 = x33 ^ x11
    x35 = x32 ^ x29
    x36 = x34 | x14
    x37 = x36 & ~x21
    x38 = b5 & ~x13
    x39 = b5 & ~x31
    x40 = x37 ^ x20
    x41 = x25 & ~b5
    x42 = x41 ^ x20
    x43 = x42 | x38
    x44 = x43 ^ x15
    x45 = x44 ^ x25
    x46 = x45 & ~x22
    x47 = x44 ^ x23
    x48 = x39 ^ b3
    x49 = x48 ^ x34
    x50 = x40 ^ x48
    x51 = x47 | b2
    x52 = x35 ^ x19
    x53 = x19 & x51
    x54 = x45 ^ b6
    x55 = x39 & ~x46
    x56 = x53 & ~x55
    x57 = x47 & x38
    x58 = x56 ^ x50
    x59 = x57 ^ x52
    return x59, x49, x54, x58
