"""Loops that keep one kind of unit of the processor as busy as it can be.

Only in a chain does a step wait for the one before, and only the loads touch memory. Each probe is a call,
with the number of steps that the call makes, where a step works on one register.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.extending import intrinsic

from cipherbench.crypto.kernels.compiler import inline, target
from cipherbench.crypto.kernels.simd import instructions
from cipherbench.crypto.kernels.simd.pointers import pointer_to
from cipherbench.crypto.kernels.simd.vectors import (
    REGISTER,
    Vector,
    as_lanes,
    by_parts,
    call,
    lane,
    llvm_vector,
    load_in_order,
    repeat,
    rotate_left,
    store_in_order,
)

REGISTERS, UNROLLED, LOOPS = 4, 8, 4000
STREAM_STEP = 4 * REGISTER
Call = Callable[[], object]


class Probe(NamedTuple):
    call: Call
    steps: int


@intrinsic
def _opaque(_: Any, vector: Any) -> Any:
    """No instruction, but the compiler must have the value in registers, and then forgets what it is."""
    constraints = "=v,0" if target()[0] == "x86_64" else "=w,0"

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        binding.initialize_native_asmparser()

        def one_register(part: Any) -> Any:
            return builder.asm(ir.FunctionType(part.type, [part.type]), "", constraints, [part], True)

        return by_parts(builder, vector.size // REGISTERS, one_register, args[0])

    return vector(vector), build


@functools.cache
def vector_probe(step: Callable[[Vector, Vector], Vector], width: int = REGISTER) -> Probe:
    size = REGISTERS * width

    @njit
    def run(seed: int) -> None:
        state, key = repeat(seed, size), repeat(seed + 1, size)
        for _ in range(LOOPS):
            for _ in range(UNROLLED):
                state = _opaque(state)
                _opaque(step(state, key))

    run(1)
    return Probe(functools.partial(run, 1), LOOPS * UNROLLED * REGISTERS)


@inline
def logic(state: Vector, key: Vector) -> Vector:
    return state ^ key


@inline
def aes_round(state: Vector, key: Vector) -> Vector:
    return instructions.forward_round(state, key)


@functools.cache
def gcm_step(rounds: int) -> Callable[[Vector, Vector], Vector]:
    """So many rounds of AES and three carry-less multiplications, which may share the processor's ports."""

    @inline
    def step(state: Vector, key: Vector) -> Vector:
        for number in range(rounds):
            state = _opaque(state)
            _opaque(instructions.forward_round(state, key))
            if number < 3:
                _opaque(instructions.carryless(state, 0, key, 0))
        return state

    return step


@functools.cache
def chain_probe() -> Probe:
    """Rounds of AES, each of which waits for the one before."""

    @njit
    def run(seed: int) -> int:
        state = key = repeat(seed, 16)
        for _ in range(LOOPS * UNROLLED):
            state = instructions.forward_round(state, key)
        return lane(state, 0)

    run(1)
    return Probe(functools.partial(run, 1), LOOPS * UNROLLED)


@inline
def rc6_half_round(state: Vector, key: Vector) -> Vector:
    """A product, two rotations, an XOR and three additions."""
    word, other = as_lanes(state, 4), as_lanes(key, 4)
    mixed = rotate_left(word * (word + word + 1), 5)
    return rotate_left(mixed ^ other, word) + other


@inline
def chacha20_quarter_round(state: Vector, key: Vector) -> Vector:
    """Four each of additions or subtractions, XORs and rotations."""
    word, other = as_lanes(state, 4), as_lanes(key, 4)
    _opaque(rotate_left(_opaque(word + other) ^ other, 16))
    _opaque(rotate_left(_opaque(word + word) ^ other, 12))
    _opaque(rotate_left(_opaque(word - other) ^ other, 8))
    return rotate_left(_opaque(other - word) ^ other, 7)


@intrinsic
def _permute(_: Any, table: Any, indices: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def one_register(*operands: Any) -> Any:
            low, high = (builder.bitcast(operand, llvm_vector(REGISTER, 1)) for operand in operands)
            return call(builder, "llvm.x86.avx512.vpermi2var.qi.512", low, high, high)

        return builder.bitcast(by_parts(builder, REGISTER, one_register, *args), args[0].type)

    return table(table, indices), build


@inline
def byte_permutation(state: Vector, key: Vector) -> Vector:
    """64 lookups among 128 bytes, by AVX-512 VBMI."""
    return _permute(state, key)


@intrinsic
def _load_and_drop(_: Any, pointer: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        binding.initialize_native_asmparser()
        word = ir.IntType(32)
        loaded = builder.load(builder.bitcast(builder.gep(args[0], [args[1]]), word.as_pointer()))
        builder.asm(ir.FunctionType(ir.VoidType(), [word]), "", "r,~{memory}", [loaded], True)

    return types.void(pointer, types.intp), build


@functools.cache
def load_probe() -> Probe:
    """Words from the first-level cache into general registers."""
    words = 48

    @njit
    def run(table: Any) -> None:
        start = pointer_to(table, 0)
        for _ in range(LOOPS):
            for index in range(words):
                _load_and_drop(start, 20 * index)  # Spread out, as a table's lookups are.

    table = np.zeros(5 * words, np.uint32)
    run(table)
    return Probe(functools.partial(run, table), LOOPS * words)


@njit
def _copy_in_streams(source: Any, out: Any, streams: int) -> None:
    origin, destination, length = pointer_to(source, 0), pointer_to(out, 0), len(source) // streams
    for offset in range(0, length - STREAM_STEP + 1, STREAM_STEP):
        for start in range(offset, streams * length, length):
            store_in_order(destination, start, ~load_in_order(origin, start, STREAM_STEP))


def copy(source: memoryview, out: memoryview, streams: int) -> Call:
    """Move a message to the other buffer, in so many streams of vectors or, with 0, as NumPy does."""
    origin, destination = np.asarray(source), np.asarray(out)[: len(source)]
    if streams:
        return functools.partial(_copy_in_streams, origin, destination, streams)
    return functools.partial(np.copyto, destination, origin)
