"""Blowfish with its lookups done in registers, by the byte permutations of AVX-512 VBMI.

A word is four planes, most significant first. A plane is a vector that holds that byte of every block. An
S-box is four planes of 256 bytes too, so a lookup is a permutation of a plane of the box by a plane of the
word. Two instructions do that for 64 blocks, and no address depends on a secret.

The round keys are those of the scalar kernel, then the planes of the S-boxes, and then a word of four equal
bytes for each byte of P.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from cipherbench.crypto.kernels import blowfish
from cipherbench.crypto.kernels.blowfish import KEY_WORDS, P_WORDS, ROUNDS
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd.lanes import gather_bytes, scatter_bytes
from cipherbench.crypto.kernels.simd.modes import Batch, Batched, BatchFunction, Read, Write
from cipherbench.crypto.kernels.simd.pointers import aligned_words, pointer_to
from cipherbench.crypto.kernels.simd.vectors import Vector, as_lanes, by_parts, call, llvm_vector, repeat
from cipherbench.crypto.kernels.words import Array, byte

REGISTER = 64
WIDTH = 2 * REGISTER
"""Each part of an S-box that is loaded then serves two registers."""
TECHNIQUE = f"byte planes and VBMI permutations, {WIDTH} blocks at once"

BOX_PLANES = -(-KEY_WORDS // 16) * 16
P_PLANES = BOX_PLANES + 4 * 256
"""Where these start in the round keys, in words."""

Planes = Any


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    words = blowfish.expand_key(key, decrypt)
    round_keys = aligned_words(P_PLANES + 4 * P_WORDS)
    planes = pointer_to(round_keys, 4 * BOX_PLANES)
    for index in range(KEY_WORDS):
        round_keys[index] = words[index]
    for plane in range(4):
        for box in range(4):
            for entry in range(256):
                planes[256 * (4 * box + plane) + entry] = byte(words[P_WORDS + 256 * box + entry], plane)
        for number in range(P_WORDS):
            round_keys[P_PLANES + 4 * number + plane] = 0x01010101 * byte(words[number], plane)
    return round_keys


def _permute(builder: Any, indices: Any, low: Any, high: Any, mask: Any) -> Any:
    """Replace the indices under a mask, and keep the rest. From its own intrinsic, LLVM makes a blend too."""
    binding.initialize_native_asmparser()
    # LLVM 15 puts only an integer in a mask register. Given a vector of bits, it ends the process.
    operands = indices, low, high, builder.bitcast(mask, ir.IntType(REGISTER))
    signature = ir.FunctionType(indices.type, [operand.type for operand in operands])
    return builder.asm(signature, "vpermi2b $3, $2, $0 {$4}", "=v,0,v,v,^Yk", operands, side_effect=False)


@intrinsic
def look_up(_: Any, table: Any, offset: Any, indices: Any) -> Any:
    """Each byte replaced by its entry among the 256 bytes at `offset` in `table`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = llvm_vector(REGISTER, 1)
        first = builder.bitcast(builder.gep(args[0], [args[1]]), kind.as_pointer())
        quarters = [builder.load(builder.gep(first, [ir.IntType(32)(i)]), align=1) for i in range(4)]

        def one_register(index: Any) -> Any:
            # Each instruction chooses among 128 entries, for the bytes whose top bit says so.
            upper = builder.icmp_signed("<", index, ir.Constant(kind, None))
            half_done = _permute(builder, index, quarters[2], quarters[3], upper)
            return _permute(builder, half_done, quarters[0], quarters[1], builder.not_(upper))

        return by_parts(builder, REGISTER, one_register, args[2])

    return indices(table, types.intp, indices), build


@inline
def substitute(round_keys: Array, box: int, word: Planes) -> Planes:
    """One S-box, on its byte of `word`."""
    planes, x = pointer_to(round_keys, 4 * (BOX_PLANES + 256 * box)), word[box]
    return look_up(planes, 0, x), look_up(planes, 256, x), look_up(planes, 512, x), look_up(planes, 768, x)


@intrinsic
def carry(_: Any, a: Any, b: Any, total: Any) -> Any:
    """1 in each byte whose sum carried: the top bit of `a & b | (a | b) & ~total`, in two instructions."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, in_bytes = llvm_vector(REGISTER), llvm_vector(REGISTER, 1)
        truth_table = ir.IntType(32)(0xF0 & 0xCC | (0xF0 | 0xCC) & ~0xAA)
        top_bit_to_bottom = builder.bitcast(ir.Constant(words, 0x80 << 56), in_bytes)  # A matrix of bits.

        def one_register(*operands: Any) -> Any:
            as_words = (builder.bitcast(operand, words) for operand in operands)
            carries = call(builder, "llvm.x86.avx512.pternlog.q.512", *as_words, truth_table)
            arguments = builder.bitcast(carries, in_bytes), top_bit_to_bottom, ir.IntType(8)(0)
            return call(builder, "llvm.x86.vgf2p8affineqb.512", *arguments)

        return by_parts(builder, REGISTER, one_register, *args)

    return a(a, a, a), build


@inline
def add(a: Planes, b: Planes) -> Planes:
    sum3 = a[3] + b[3]
    sum2 = a[2] + b[2] + carry(a[3], b[3], sum3)
    sum1 = a[1] + b[1] + carry(a[2], b[2], sum2)
    return a[0] + b[0] + carry(a[1], b[1], sum1), sum1, sum2, sum3


@inline
def xor(a: Planes, b: Planes) -> Planes:
    return a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]


@inline
def feistel(half: Planes, round_keys: Array) -> Planes:
    """The function F."""
    mixed = add(substitute(round_keys, 0, half), substitute(round_keys, 1, half))
    return add(xor(mixed, substitute(round_keys, 2, half)), substitute(round_keys, 3, half))


@inline
def spread(round_keys: Array, index: int) -> Vector:
    return as_lanes(repeat(round_keys[np.uint64(P_PLANES + index)], WIDTH), 1)


@inline
def p(k: Array, number: int) -> Planes:
    first = 4 * number
    return spread(k, first), spread(k, first + 1), spread(k, first + 2), spread(k, first + 3)


def batched(key_size: int, decrypt: bool) -> Batched:
    """The direction lies in the round keys alone."""
    return Batched(
        "blowfish", blowfish.BLOCK_SIZE, WIDTH, 8 * WIDTH, _build, blowfish.encrypt_block, short=176
    )


def _build(read: Read, write: Write) -> BatchFunction:
    @inline
    def row(batch: Batch, index: int) -> Vector:
        return as_lanes(read(batch, index * WIDTH), 1)

    @inline
    def four_rows(batch: Batch, first: int) -> Any:
        return row(batch, first), row(batch, first + 1), row(batch, first + 2), row(batch, first + 3)

    @splice
    def run_batch(round_keys: Array, batch: Batch) -> None:
        planes = gather_bytes(four_rows(batch, 0) + four_rows(batch, 4))
        left, right = xor(planes[:4], p(round_keys, 0)), planes[4:]
        for number in range(1, ROUNDS + 1):
            left, right = xor(xor(right, p(round_keys, number)), feistel(left, round_keys)), left
        planes = xor(right, p(round_keys, ROUNDS + 1)) + left
        for index, blocks in enumerate(scatter_bytes(planes)):
            write(batch, index * WIDTH, as_lanes(blocks, 8))

    return run_batch
