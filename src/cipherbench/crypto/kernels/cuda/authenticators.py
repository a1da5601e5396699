"""How many threads hash one message: what GHASH and Poly1305 have in common on the GPU.

Each is a polynomial in its key. Its blocks are those of the associated data, those of the ciphertext, and one
with their lengths. The last is multiplied by the key, the one before it by the key squared, and so on. These
terms can be added in any order:

1. A thread takes every n-th block of a segment, by Horner's rule with the key to the power of n.
2. It multiplies its total by the power that belongs to its last block.
3. The lanes of a warp add their totals in a tree, and one of them adds the result to the message's *record*.

So no thread waits for another warp, and the chunks of a message can pass through the GPU in any order.
`tags.py` writes a record before the first chunk, and makes the tag from it after the last.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.cuda.spans import Span, load_numbers
from cipherbench.crypto.kernels.words import Array, Block, u32

SUMS, SIZES, MASK, ONE_TIME_KEY, RECORD_SIZE = 0, 48, 64, 80, 96
"""Where a record has the following, in bytes:

- the sum so far, with 64 bits for each word of a total
- the sizes of the associated data and of the message
- the block that hides the hash, which is E(J0) in GCM and s in Poly1305
- Poly1305's r
"""

Total = Any
"""A tuple of 32-bit words."""


class Authenticator(NamedTuple):
    """A polynomial hash. Each of its functions that takes a `key` is given what `key_of` returned."""

    name: str
    zero: Total
    key_of: Callable[[Span, Array], Any]
    """`key_of(record, key_table)`."""
    factor: Callable[[Any, int], Any]
    """`factor(key, n)` is the key to the power of n, which is a power of two."""
    absorb: Callable[[Total, Any, Block, Any], Total]
    """`absorb(total, factor, words, thread)` is a step of Horner's rule, which adds the block last.

    Only a hash with a table needs the thread.
    """
    times_power: Callable[[Total, Any, int], Total]
    """`times_power(total, key, exponent)`."""
    add: Callable[[Total, Total], Total]
    add_to_record: Callable[[Span, Total], None]
    tag: Callable[[Span, Any], Block]
    """`tag(record, key)` adds the block of lengths to the sum, and hides the result."""
    fill_table: Callable[[Array, Array, int, int], None] | None = None
    """As `banks.filling`, for `shared_bytes` that follow the cipher's table."""
    shared_bytes: int = 0


@inline
def record_of(records: Array, row: int) -> Span:
    return Span(records, RECORD_SIZE * row, RECORD_SIZE)


@inline
def recorded_sizes(record: Span) -> tuple[int, int]:
    """Those of the associated data and of the message."""
    return load_numbers(record.memory, record.start + SIZES)


@inline
def blocks_in(size: int) -> int:
    return (size + VECTOR_SIZE - 1) >> 4


@inline
def first_exponent(record: Span, of_aad: bool) -> int:
    """The power of the key for the first block of the ciphertext, or of the associated data."""
    aad_size, size = recorded_sizes(record)
    return (blocks_in(aad_size) if of_aad else 0) + blocks_in(size) + 1


@inline
def no_hash(total: Total, factor: Any, words: Block, thread: Any) -> Total:
    """The `absorb` of a cipher that has no tag."""
    return total


NO_TOTAL = (u32(0),)
