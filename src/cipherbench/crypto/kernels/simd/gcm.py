"""AES-GCM: NIST SP 800-38D, with a nonce of 12 bytes.

GHASH is a polynomial in H. With the powers of H kept, a stride of blocks takes independent carry-less
multiplications and one reduction, and these run between the rounds of AES. A block's bytes are reversed, and
the field is then that of POLYVAL (RFC 8452, appendix A), which reduces by two more multiplications.

The round keys are those of AES, the powers of H in falling order, zeros, and the powers with their halves
folded together.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cipherbench.crypto.kernels.buffers import load_word
from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.ghash import POLYNOMIAL, times_x
from cipherbench.crypto.kernels.simd import aes, instructions
from cipherbench.crypto.kernels.simd.aes import LAP, WIDTH, round_key, two_rounds
from cipherbench.crypto.kernels.simd.instructions import (
    as_it_is,
    carryless,
    forward_round,
    last_forward_round,
)
from cipherbench.crypto.kernels.simd.jobs import Job, Sealing, message_of, settle_tag
from cipherbench.crypto.kernels.simd.lanes import PIECE, joined, swap_halves, transposed
from cipherbench.crypto.kernels.simd.pointers import (
    Pointer,
    aligned_words,
    first_bytes,
    load_first,
    pointer_to,
    scratch,
    store_first,
)
from cipherbench.crypto.kernels.simd.vectors import (
    Vector,
    block_numbers,
    lane,
    load,
    load_in_order,
    repeat,
    resize,
    reverse_bytes,
    split,
    store,
    store_in_order,
    xor_of_blocks,
)
from cipherbench.crypto.kernels.words import Array, join_words, u64

REGISTERS = 8
STRIDE = REGISTERS * WIDTH
POWERS_END = 320 + STRIDE
"""In the round keys. There are more powers than a stride has blocks, since the block of lengths needs one."""
SHORT = min(256, STRIDE)
LONG_TAIL = STRIDE // 2
"""What is left after the whole strides is a long tail if it has more bytes than this."""
FOLDED = POWERS_END + SHORT + PIECE
FIRST_COUNTERS = np.frombuffer(
    b"".join((2 + block).to_bytes(16) for block in range(LAP // 16)), np.uint8
).copy()
TECHNIQUE = f"{instructions.CARRYLESS_NAME} between the rounds, one reduction for {STRIDE // 16} blocks"

Sums = Any
"""The low, middle and high parts of products, not yet reduced."""


@inline
def fold(blocks: Vector) -> Vector:
    return blocks ^ swap_halves(blocks, blocks)


@inline
def no_sums() -> Sums:
    zeros = repeat(u64(0), WIDTH)
    return zeros, zeros, zeros


@inline
def add_product(sums: Sums, a: Vector, b: Vector) -> Sums:
    low, middle, high = sums
    middle = middle ^ carryless(a, 0, b, 1) ^ carryless(a, 1, b, 0)
    return low ^ carryless(a, 0, b, 0), middle, high ^ carryless(a, 1, b, 1)


@inline
def reduce_each(sums: Sums) -> Vector:
    low, middle, high = sums
    polynomial = repeat(POLYNOMIAL, 16)
    middle = middle ^ swap_halves(low, low) ^ carryless(low, 0, polynomial, 0)
    return high ^ swap_halves(middle, middle) ^ carryless(middle, 0, polynomial, 0)


@inline
def reduce(sums: Sums) -> Vector:
    """The total of all blocks, in the first block of a register of zeros."""
    return resize(xor_of_blocks(reduce_each(sums)), WIDTH)


@inline
def powers_for(round_keys: Array, size: int) -> Pointer:
    """Those that multiply the blocks of `size` bytes: the last block's is H."""
    return pointer_to(round_keys, POWERS_END - (size + 15 & -16))


@inline
def absorb(round_keys: Array, digest: Vector, data: Pointer, size: int) -> Vector:
    """GHASH (6.4) of bytes that are padded with zeros, from `digest` on."""
    for offset in range(0, size, STRIDE):
        sums, left = no_sums(), min(size - offset, STRIDE)
        for at in range(0, left, WIDTH):
            blocks = reverse_bytes(load_first(pointer_to(data, offset + at), left - at, WIDTH), 16)
            sums = add_product(sums, blocks ^ digest, load(powers_for(round_keys, left), at, WIDTH))
            digest = repeat(u64(0), WIDTH)
        digest = reduce(sums)
    return digest


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    round_keys, words = aligned_words((FOLDED + STRIDE) // 4), aes.expand_key(key, False)
    for index, word in enumerate(words):
        round_keys[index] = word
    last, state = len(words) // 4 - 1, round_key(words, 0)
    for number in range(1, last):
        state = forward_round(state, round_key(words, number))
    h = reverse_bytes(last_forward_round(state, round_key(words, last)), 16)

    power = h = resize(repeat(times_x(lane(h, 0), lane(h, 1)), 16), WIDTH)  # This is POLYVAL's key.
    for size in range(16, WIDTH + 16, 16):
        store(powers_for(round_keys, size), 0, resize(power, 16))
        power = reduce(add_product(no_sums(), power, h))
    # Each further register of powers is the one before it, times the highest power of the first.
    powers, factor = load(powers_for(round_keys, WIDTH), 0, WIDTH), load(powers_for(round_keys, WIDTH), 0, 16)
    for size in range(2 * WIDTH, STRIDE + 2 * WIDTH, WIDTH):
        powers = reduce_each(add_product(no_sums(), powers, factor))
        store(powers_for(round_keys, size), 0, powers)
    store(pointer_to(round_keys, 0), FOLDED, fold(load(powers_for(round_keys, STRIDE), 0, STRIDE)))
    return round_keys


@inline
def nonce_of(job: Job) -> Vector:
    """Reversed, with a counter of 0."""
    high = join_words(load_word(job.iv, 0), load_word(job.iv, 4))
    return repeat((join_words(load_word(job.iv, 8), 0), high), 16)


@inline
def lengths_of(job: Job) -> Vector:
    return repeat((u64(8 * message_of(job)[2]), u64(8 * job.aad_size)), 16)


@inline
def hash_of_aad(round_keys: Array, job: Job) -> Vector:
    return absorb(round_keys, repeat(u64(0), WIDTH), pointer_to(job.aad, 0), job.aad_size)


@inline
def counters(nonce: Vector, offset: int, numbers: Vector) -> Vector:
    """The counter blocks from `offset` in the message. The tag's is one block before its start."""
    return reverse_bytes(numbers + (nonce + repeat((u64(offset // 16 + 2), u64(0)), 16)), 16)


@inline
def after_two_rounds(round_keys: Array, nonce: Vector, offset: int, size: int, lap: Pointer) -> Vector:
    """A stride of counters. As in `aes`, each lap is the first one XORed with a block, kept after it."""
    at = offset % LAP
    if offset < LAP:
        state = two_rounds(
            load(pointer_to(FIRST_COUNTERS, 0), at, STRIDE) ^ reverse_bytes(nonce, 16), round_keys
        )
        if size > LAP:
            store(lap, at, state)
        return state
    if at == 0:
        difference = two_rounds(counters(nonce, offset, block_numbers(16, 16)), round_keys) ^ load(lap, 0, 16)
        store(lap, LAP, difference)
        # The counters start at 2, so the last two blocks belong to the next lap.
        strays = two_rounds(counters(nonce, offset + LAP - 32, block_numbers(16, 32)), round_keys)
        store(lap, LAP - 32, strays ^ difference)
    return load(lap, at, STRIDE) ^ load(lap, LAP, 16)


LAP_ROOM = LAP + 16


def four_at_once(key_size: int, decrypt: bool) -> Callable[[Array, Any], None]:
    """Short messages, each with one lane of GHASH, so that they share the work that a tag takes."""
    encrypt = aes.rounds_from(0, key_size)

    @inline
    def take_piece(round_keys: Array, job: Job, nonce: Vector, offset: int) -> Any:
        """Its ciphertext, and the powers for that. A message that has ended gives zeros."""
        source, target, size = message_of(job)
        left = max(size - offset, 0)
        keystream = encrypt(counters(nonce, offset, block_numbers(16, PIECE)), round_keys)
        given = load_first(pointer_to(source, offset), left, PIECE)
        result = given ^ keystream & first_bytes(left)
        store_first(pointer_to(target, offset), left, result)
        return reverse_bytes(given if decrypt else result, 16), load(
            powers_for(round_keys, size + 16), offset, PIECE
        )

    @inline
    def run(round_keys: Array, four: Any) -> None:
        a, b, c, d = four
        nonces = nonce_of(a), nonce_of(b), nonce_of(c), nonce_of(d)
        digests, zeros = scratch(PIECE), repeat(u64(0), PIECE)
        digest = zeros
        if a.aad_size | b.aad_size | c.aad_size | d.aad_size:
            for index, job in enumerate(four):
                store(digests, 16 * index, resize(hash_of_aad(round_keys, job), 16))
            digest = load(digests, 0, PIECE)
        lengths = joined(joined(lengths_of(a), lengths_of(b)), joined(lengths_of(c), lengths_of(d)))
        sums = add_product((zeros, zeros, zeros), lengths, load(powers_for(round_keys, 16), 0, 16))
        for offset in range(0, max(longest_of(four), 1), PIECE):
            w, x = take_piece(round_keys, a, nonces[0], offset), take_piece(round_keys, b, nonces[1], offset)
            y, z = take_piece(round_keys, c, nonces[2], offset), take_piece(round_keys, d, nonces[3], offset)
            blocks, powers = transposed(w[0], x[0], y[0], z[0]), transposed(w[1], x[1], y[1], z[1])
            for row in range(4):
                sums, digest = add_product(sums, blocks[row] ^ digest, powers[row]), zeros
        first = joined(joined(nonces[0], nonces[1]), joined(nonces[2], nonces[3])) + repeat(
            (u64(1), u64(0)), 16
        )
        tags = reverse_bytes(reduce_each(sums), 16) ^ encrypt(reverse_bytes(first, 16), round_keys)
        for index, tag in enumerate(split(tags, 16)):
            settle_tag(four[index], tag)

    return run


@inline
def longest_of(four: Any) -> int:
    return max(message_of(four[0])[2], message_of(four[1])[2], message_of(four[2])[2], message_of(four[3])[2])


def sealing(key_size: int, decrypt: bool) -> Sealing:
    last = aes.count_rounds(key_size)
    encrypt, later_rounds = aes.rounds_from(0, key_size), aes.rounds_from(3, key_size)
    seal_four = four_at_once(key_size, decrypt)
    lag = 0 if decrypt else STRIDE  # Encryption hashes the stride that it wrote before.

    @inline
    def rounds_and_hash(round_keys: Array, state: Vector, digest: Vector, ciphertext: Pointer) -> Any:
        """By Karatsuba's method: the product of the folded halves holds the middle part, and both others."""
        (low, folded, high), powers = no_sums(), powers_for(round_keys, STRIDE)
        for step in range(last - 2):
            if step < REGISTERS:
                at = (step + 1) % REGISTERS * WIDTH  # The first is last, since it waits for the digest.
                blocks, power = reverse_bytes(load(ciphertext, at, WIDTH), 16), load(powers, at, WIDTH)
                blocks = blocks if at else blocks ^ digest
                low, high = low ^ carryless(blocks, 0, power, 0), high ^ carryless(blocks, 1, power, 1)
                folded = folded ^ carryless(
                    fold(blocks), 0, load(pointer_to(round_keys, FOLDED), at, WIDTH), 0
                )
                if step % 2:  # Or LLVM would leave all the XORs to the end, and run out of registers.
                    low, folded, high = as_it_is(low), as_it_is(folded), as_it_is(high)
            if step + 3 < last:
                state = forward_round(state, round_key(round_keys, step + 3))
        return last_forward_round(state, round_key(round_keys, last)), reduce(
            (low, low ^ folded ^ high, high)
        )

    @splice
    def seal(round_keys: Array, job: Job) -> Vector:
        source, target, size = message_of(job)
        ciphertext, whole, lap = source if decrypt else target, size - size % STRIDE, scratch(LAP_ROOM)
        nonce, digest = nonce_of(job), hash_of_aad(round_keys, job)

        tag_mask = encrypt(counters(nonce, -16, block_numbers(16, 16)), round_keys)

        # A stride of keystream takes hardly longer than one register, so a long tail gets a whole one.
        has_long_tail, tail_keystream = size - whole > LONG_TAIL, scratch(STRIDE)
        for offset in range(0, size if has_long_tail else whole, STRIDE):
            state = after_two_rounds(round_keys, nonce, offset, size, lap)
            if lag <= offset < whole + lag:
                keystream, digest = rounds_and_hash(
                    round_keys, state, digest, pointer_to(ciphertext, offset - lag)
                )
            else:
                keystream = later_rounds(state, round_keys)
            if offset < whole:
                store_in_order(target, offset, load_in_order(source, offset, STRIDE) ^ keystream)
            else:
                store(tail_keystream, 0, keystream)
        if whole and not has_long_tail:
            digest = absorb(round_keys, digest, pointer_to(ciphertext, whole - lag), lag)

        # What is left and the block of lengths share a reduction.
        sums, powers = no_sums(), powers_for(round_keys, size - whole + 16)
        for offset in range(whole, size, WIDTH):
            if has_long_tail:
                keystream = load(tail_keystream, offset - whole, WIDTH)
            else:
                keystream = encrypt(counters(nonce, offset, block_numbers(16, WIDTH)), round_keys)
            given = load_first(pointer_to(source, offset), size - offset, WIDTH)
            result = given ^ keystream & resize(first_bytes(size - offset), WIDTH)
            store_first(pointer_to(target, offset), size - offset, result)
            blocks = reverse_bytes(given if decrypt else result, 16)
            sums = add_product(sums, blocks ^ digest, load(powers, offset - whole, WIDTH))
            digest = repeat(u64(0), WIDTH)
        lengths = resize(lengths_of(job), WIDTH)
        digest = reduce(add_product(sums, lengths ^ digest, load(powers_for(round_keys, 16), 0, WIDTH)))
        return reverse_bytes(resize(digest, 16), 16) ^ tag_mask

    @splice
    def run(round_keys: Array, jobs: Array) -> None:
        for first in range(0, len(jobs), 4):
            if first + 4 <= len(jobs):
                four = jobs[first], jobs[first + 1], jobs[first + 2], jobs[first + 3]
                if longest_of(four) <= SHORT:
                    seal_four(round_keys, four)
                    continue
            for index in range(first, min(first + 4, len(jobs))):
                tag = seal(round_keys, jobs[index])
                settle_tag(jobs[index], tag)

    return run
