"""What a thread of `rows.py` does with one tile of a message: read it, run the cipher, write it and hash it.

A tile has one vector or four for each thread of the team. A thread's vectors lie a team's width apart.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import modes
from cipherbench.crypto.kernels.cuda.authenticators import Total
from cipherbench.crypto.kernels.cuda.banks import Copy, CounterFunction, GpuCipher, own_copy
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE, swap_vector
from cipherbench.crypto.kernels.cuda.modes import FourVectors, Keystream, Thread, traded
from cipherbench.crypto.kernels.cuda.spans import Part, load_at, load_whole, store_at, store_whole
from cipherbench.crypto.kernels.words import Array, Block, i32, i64, u32, u64, xor_blocks

LONG_STRIDE = 256
"""A team of this size lets AES keep most lookups of its first two rounds."""


class Segment(NamedTuple):
    """The part of a message that one team takes, and what its threads need to know for that."""

    source: Part
    target: Part
    """It is longer than the source if the kernel pads, and shorter if it drops padding."""
    offset: int
    """Where it starts in its message."""
    team: int
    padding: int
    """The value of each byte beyond the source."""
    iv: Block
    factor: Any


Transform = Callable[[Block, int, Segment, Array, Thread], Block]
"""`transform(words, offset, segment, round_keys, thread)` encrypts the vector at `offset` in the message."""
Absorb = Callable[[Total, Any, Block, Any], Total]
Process = Callable[[Total, Segment, int, Array, Thread], Total]
"""`process(total, segment, at, round_keys, thread)` has its first vector `at` bytes into the segment."""


def block_mode(cipher: GpuCipher, mode: str, block_size: int, copies: int) -> Transform:
    """ECB or CTR. Each row has its own counter, which may carry anywhere."""
    if mode == "ctr":
        piece = modes.ctr(cipher.transform, block_size, carries=True)
    else:
        piece = modes.ecb(cipher.transform, block_size)
    if block_size < VECTOR_SIZE:
        piece = _with_short_iv(modes.in_turn(piece))

    @inline
    def transform(words: Block, offset: int, segment: Segment, round_keys: Array, thread: Thread) -> Block:
        copy = own_copy(thread[1], thread[0], copies)
        return swap_vector(piece(swap_vector(words), offset, round_keys, segment.iv, copy))

    return transform


def _with_short_iv(pair: modes.PieceFunction) -> modes.PieceFunction:
    @inline
    def piece(vector: Block, offset: int, round_keys: Array, iv: Block, copy: Copy) -> Block:
        return pair(vector, offset, round_keys, iv[:2], copy)

    return piece


def remembering_ctr(
    encrypt_counter: CounterFunction, counter_at: Callable[[Block, int], Block], copies: int
) -> Transform:
    """As `modes.remembering_ctr`. `counter_at(iv, block)` is the counter for a block of the message."""

    @inline
    def transform(words: Block, offset: int, segment: Segment, round_keys: Array, thread: Thread) -> Block:
        number, shared, kept = thread
        counter = counter_at(segment.iv, u64(offset) // u64(VECTOR_SIZE))
        copy = own_copy(shared, number, copies)
        keystream = encrypt_counter(counter, round_keys, copy, kept, segment.team == LONG_STRIDE)
        return xor_blocks(words, swap_vector(keystream))

    return transform


@inline
def unchanged(words: Block, offset: int, segment: Segment, round_keys: Array, thread: Thread) -> Block:
    return words


def one_vector(transform: Transform, absorb: Absorb, decrypt: bool = False) -> Process:
    """`decrypt` says which side is the ciphertext, and so is hashed."""

    @inline
    def process(total: Total, segment: Segment, at: int, round_keys: Array, thread: Thread) -> Total:
        if at >= segment.target.size:
            return total
        given = load_at(segment.source, at, segment.padding)
        result = transform(given, segment.offset + at, segment, round_keys, thread)
        stored = store_at(segment.target, at, result)
        return absorb(total, segment.factor, given if decrypt else stored, thread)

    return process


def only_hashing(absorb: Absorb) -> Process:
    """For associated data. The target is not written, and only gives the size."""

    @inline
    def process(total: Total, segment: Segment, at: int, round_keys: Array, thread: Thread) -> Total:
        if at >= segment.target.size:
            return total
        return absorb(total, segment.factor, load_at(segment.source, at, 0), thread)

    return process


@inline
def _load_four(source: Part, places: tuple[int, ...], load: Any) -> FourVectors:
    a, b, c, d = places
    return load(source, a, 0), load(source, b, 0), load(source, c, 0), load(source, d, 0)


def _storing_four(absorb: Absorb, decrypt: bool, all_whole: bool) -> Callable[..., Total]:
    store = store_whole if all_whole else store_at

    @inline
    def store_one(total: Total, segment: Segment, at: int, given: Block, keystream: Block) -> Total:
        if not all_whole and at >= segment.target.size:
            return total
        stored = store(segment.target, at, xor_blocks(given, keystream))
        return absorb(total, segment.factor, given if decrypt else stored, None)

    @inline
    def store_four(total: Total, segment: Segment, places: Any, given: Any, keystream: Any) -> Total:
        total = store_one(total, segment, places[0], given[0], keystream[0])
        total = store_one(total, segment, places[1], given[1], keystream[1])
        total = store_one(total, segment, places[2], given[2], keystream[2])
        return store_one(total, segment, places[3], given[3], keystream[3])

    return store_four


def four_vectors(keystream: Keystream, absorb: Absorb, decrypt: bool = False) -> Process:
    """For a stream cipher with blocks of 64 bytes. A thread makes one block, and trades with its team.

    All but the last tile of an aligned row have four whole vectors, so those are moved with a single check.
    """
    store_whole_four = _storing_four(absorb, decrypt, all_whole=True)
    store_any_four = _storing_four(absorb, decrypt, all_whole=False)

    @inline
    def process(total: Total, segment: Segment, at: int, round_keys: Array, thread: Thread) -> Total:
        width = i32(VECTOR_SIZE * segment.team)
        places = i32(at), i32(at + width), i32(at + 2 * width), i32(at + 3 * width)
        if places[3] < segment.source.whole:
            given = _load_four(segment.source, places, load_whole)
        else:
            given = _load_four(segment.source, places, load_at)

        member = u32(u32(thread[0]) & u32(segment.team - 1))
        tile_offset = u64(segment.offset + at - VECTOR_SIZE * i64(member))
        block = keystream(u32(u32(tile_offset // u64(4 * VECTOR_SIZE)) + member), round_keys, segment.iv)
        own_keystream = traded(block, thread, segment.team)

        if places[3] < segment.target.whole:
            return store_whole_four(total, segment, places, given, own_keystream)
        return store_any_four(total, segment, places, given, own_keystream)

    return process
