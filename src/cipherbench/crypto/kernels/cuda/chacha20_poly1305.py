"""ChaCha20-Poly1305 on the GPU: RFC 8439, 2.8. The arithmetic is that of `kernels/poly1305.py`.

Each message has its own r, so a thread makes the powers that it needs by squaring.
"""

from cipherbench.crypto.kernels import poly1305
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import chacha20
from cipherbench.crypto.kernels.cuda.authenticators import MASK, ONE_TIME_KEY, SIZES, SUMS, Authenticator
from cipherbench.crypto.kernels.cuda.banks import Copy
from cipherbench.crypto.kernels.cuda.memory import add_atomically, load_words
from cipherbench.crypto.kernels.cuda.modes import FourVectors, Thread
from cipherbench.crypto.kernels.cuda.spans import Span, load_numbers
from cipherbench.crypto.kernels.poly1305 import Number, multiply, multiply_add, number_of_block
from cipherbench.crypto.kernels.words import Array, Block, u32, u64


@inline
def keystream(number: int, k: Array, nonce: Block) -> FourVectors:
    """The message starts at block 1."""
    return chacha20.keystream(u32(u32(number) + u32(1)), k, (u32(0), nonce[0], nonce[1], nonce[2]))


@inline
def secrets(nonce: Block, k: Array, copy: Copy) -> tuple[Block, Block]:
    """s and r, from block 0 (2.6)."""
    r, s, _, _ = chacha20.keystream(0, k, (u32(0), nonce[0], nonce[1], nonce[2]))
    return s, r


@inline
def _r_of(record: Span, key_table: Array) -> Number:
    return poly1305.clamped(load_words(record.memory, record.start + ONE_TIME_KEY))


@inline
def _factor(r: Number, exponent: int) -> Number:
    while exponent > 1:
        r = multiply(r, r)
        exponent >>= 1
    return r


@inline
def _absorb(total: Number, factor: Number, words: Block, thread: Thread) -> Number:
    return multiply_add(total, factor, number_of_block(words))


@inline
def _times_power(total: Number, r: Number, exponent: int) -> Number:
    while exponent:
        if exponent & 1:
            total = multiply(total, r)
        r = multiply(r, r)
        exponent >>= 1
    return total


@inline
def _add_to_record(record: Span, total: Number) -> None:
    for index, limb in enumerate(total):
        add_atomically(record.memory, record.start + SUMS + 8 * index, limb)


@inline
def _tag(record: Span, r: Number) -> Block:
    memory, sums = record.memory, record.start + SUMS
    (t0, t1), (t2, t3) = load_numbers(memory, sums), load_numbers(memory, sums + 16)
    t4, _ = load_numbers(memory, sums + 32)
    total = poly1305.carried((u64(t0), u64(t1), u64(t2), u64(t3), u64(t4)))
    lengths = number_of_block(load_words(memory, record.start + SIZES))
    return poly1305.tag(multiply_add(lengths, r, total), load_words(memory, record.start + MASK))


POLY1305 = Authenticator(
    "poly1305", poly1305.ZERO, _r_of, _factor, _absorb, _times_power, poly1305.add, _add_to_record, _tag
)
