"""ChaCha20 on vectors. Each of the sixteen words of the state is a vector, with a block in every lane.

Blocks are dealt to the lanes in the order in which transposing will hand them back, so that the keystream
comes out in runs of whole blocks.
"""

from typing import Any

import numpy as np

from cipherbench.crypto.kernels import chacha20
from cipherbench.crypto.kernels.chacha20 import BLOCK_SIZE, DOUBLE_ROUNDS, load_little
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.simd.instructions import as_it_is
from cipherbench.crypto.kernels.simd.lanes import GROUP, interleave_groups, joined, picker, transpose
from cipherbench.crypto.kernels.simd.modes import PREFETCH_DISTANCE, Batch, by_length, over_span
from cipherbench.crypto.kernels.simd.pointers import CACHE_LINE, Pointer, pointer_to, prefetch
from cipherbench.crypto.kernels.simd.vectors import (
    REGISTER,
    Vector,
    as_lanes,
    load,
    load_in_order,
    repeat,
    rotate_left,
    store_in_order,
)
from cipherbench.crypto.kernels.words import Array, Word, u32

LANES = REGISTER // 4
GROUPS = LANES // GROUP
BATCH_SIZE = LANES * BLOCK_SIZE
IN_PAIRS = REGISTER == 64
"""AVX-512 has the registers for two states. Eight chains of steps keep a processor busier than four do."""
STRIDE = 2 * BATCH_SIZE if IN_PAIRS else BATCH_SIZE
RUN_SIZE = GROUPS * BLOCK_SIZE
BLOCK_OF_LANE = np.array([lane % GROUP * GROUPS + lane // GROUP for lane in range(LANES)], np.uint32)
TECHNIQUE = f"{STRIDE // BLOCK_SIZE} blocks in 32-bit lanes"

Row = Any
"""Four vectors: a row of the state."""
State = Any

expand_key = chacha20.expand_key


@inline
def add(x: Row, y: Row) -> Row:
    return x[0] + y[0], x[1] + y[1], x[2] + y[2], x[3] + y[3]


@inline
def mix(x: Row, y: Row, bits: int) -> Row:
    a, b, c, d = x[0] ^ y[0], x[1] ^ y[1], x[2] ^ y[2], x[3] ^ y[3]
    a, b, c, d = rotate_left(a, bits), rotate_left(b, bits), rotate_left(c, bits), rotate_left(d, bits)
    return as_it_is(a), as_it_is(b), as_it_is(c), as_it_is(d)


@inline
def columns(state: State) -> State:
    """Four quarter rounds in step. In turn, each would be a chain too long for the processor to see past."""
    a, b, c, d = state
    a = add(a, b)
    d = mix(d, a, 16)
    c = add(c, d)
    b = mix(b, c, 12)
    a = add(a, b)
    d = mix(d, a, 8)
    c = add(c, d)
    b = mix(b, c, 7)
    return a, b, c, d


@inline
def diagonals(state: State) -> State:
    """They are the columns of rotated rows. That only renames registers."""
    a, b, c, d = state
    a, b, c, d = columns((a, b[1:] + b[:1], c[2:] + c[:2], d[3:] + d[:3]))
    return a, b[3:] + b[:3], c[2:] + c[:2], d[1:] + d[:1]


@inline
def first_double_round(initial: State, shared: State) -> State:
    """Only the first column holds the counter. The others are in `shared`, from any batch of the message."""
    a, b, c, d = columns(initial)
    w, x, y, z = shared
    return diagonals((a[:1] + w[1:], b[:1] + x[1:], c[:1] + y[1:], d[:1] + z[1:]))


@inline
def double_rounds(state: State, count: int) -> State:
    for _ in range(count):
        state = diagonals(columns(state))
    return state


@inline
def spread(word: Word) -> Vector:
    return as_lanes(repeat(word, REGISTER), 4)


@inline
def spread_row(words: Array, first: int) -> Row:
    return spread(words[first]), spread(words[first + 1]), spread(words[first + 2]), spread(words[first + 3])


@inline
def start(round_keys: Array, last_row: Row) -> State:
    return spread_row(round_keys, 0), spread_row(round_keys, 4), spread_row(round_keys, 8), last_row


@inline
def counting(first: int, nonce: Any) -> Row:
    """The last row of a batch of one message."""
    counters = spread(u32(first)) + as_lanes(load(pointer_to(BLOCK_OF_LANE, 0), 0, REGISTER), 4)
    return counters, spread(nonce[0]), spread(nonce[1]), spread(nonce[2])


@inline
def finish_row(mixed: Row, initial: Row) -> Any:
    a, b, c, d = add(mixed, initial)
    return transpose(a, b, c, d)


@inline
def run_of(a: Row, b: Row, c: Row, d: Row, run: int) -> Vector:
    return as_lanes(interleave_groups(a[run], b[run], c[run], d[run]), 8)


@inline
def keystream_of(mixed: State, initial: State) -> Any:
    """A batch's four runs."""
    a, b = finish_row(mixed[0], initial[0]), finish_row(mixed[1], initial[1])
    c, d = finish_row(mixed[2], initial[2]), finish_row(mixed[3], initial[3])
    return run_of(a, b, c, d, 0), run_of(a, b, c, d, 1), run_of(a, b, c, d, 2), run_of(a, b, c, d, 3)


@inline
def add_keystream(source: Pointer, target: Pointer, mixed: State, initial: State) -> None:
    for run, keystream in enumerate(keystream_of(mixed, initial)):
        store_in_order(target, run * RUN_SIZE, load_in_order(source, run * RUN_SIZE, RUN_SIZE) ^ keystream)


def _for_each_word(function: Any) -> Any:
    """A function that applies this one to the words at each place of two states."""

    @inline
    def on_rows(x: Row, y: Row) -> Row:
        return function(x[0], y[0]), function(x[1], y[1]), function(x[2], y[2]), function(x[3], y[3])

    @inline
    def on_states(x: State, y: State) -> State:
        return on_rows(x[0], y[0]), on_rows(x[1], y[1]), on_rows(x[2], y[2]), on_rows(x[3], y[3])

    return on_states


side_by_side = _for_each_word(joined)
_first_half = _for_each_word(picker(4, lambda count: range(count // 2)))
_second_half = _for_each_word(picker(4, lambda count: range(count // 2, count)))


@inline
def start_batch(round_keys: Array, counter: int, nonce: Any) -> State:
    return start(round_keys, counting(counter, nonce))


@inline
def start_pair(round_keys: Array, counter: int, nonce: Any) -> State:
    """Two batches as one state, whose vectors take two registers each."""
    return side_by_side(
        start_batch(round_keys, counter, nonce), start_batch(round_keys, counter + LANES, nonce)
    )


@inline
def halves(pair: State) -> tuple[State, State]:
    return _first_half(pair, pair), _second_half(pair, pair)


@inline
def add_pair(source: Pointer, target: Pointer, mixed: State, initial: State) -> None:
    (first, second), (first_initial, second_initial) = halves(mixed), halves(initial)
    add_keystream(source, target, first, first_initial)
    add_keystream(pointer_to(source, BATCH_SIZE), pointer_to(target, BATCH_SIZE), second, second_initial)


# A stride is what the loop over a long message takes at once: a pair of batches, or else one.
start_stride, add_stride = (start_pair, add_pair) if IN_PAIRS else (start_batch, add_keystream)


@splice
def run_batch(prepared: Any, batch: Batch) -> None:
    (round_keys, counter, nonce), (source, target, _, offset) = prepared, batch
    initial = start_batch(round_keys, counter + offset // BLOCK_SIZE, nonce)
    add_keystream(source, target, double_rounds(initial, DOUBLE_ROUNDS), initial)


last_batches = over_span(run_batch, BATCH_SIZE, prefetching=False)


@splice
def by_batches(round_keys: Array, message: memoryview, result: memoryview, iv: bytes) -> None:
    counter, nonce = load_little(iv, 0), (load_little(iv, 1), load_little(iv, 2), load_little(iv, 3))
    source, target, whole = pointer_to(message, 0), pointer_to(result, 0), len(message) & -STRIDE
    if whole:
        shared = columns(start_stride(round_keys, 0, nonce))
        for offset in range(0, whole, STRIDE):
            for line in range(PREFETCH_DISTANCE, PREFETCH_DISTANCE + STRIDE, CACHE_LINE):
                prefetch(source, offset + line)
            initial = start_stride(round_keys, counter + offset // BLOCK_SIZE, nonce)
            mixed = double_rounds(first_double_round(initial, shared), DOUBLE_ROUNDS - 1)
            add_stride(pointer_to(source, offset), pointer_to(target, offset), mixed, initial)
    last_batches((round_keys, counter, nonce), source, target, iv, whole, len(message))


apply_keystream = by_length(BLOCK_SIZE, chacha20.apply_keystream, by_batches)
