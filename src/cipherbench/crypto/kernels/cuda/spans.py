"""Messages that have any length and lie at any address, as the rows of a batch do.

Nothing here touches a byte outside a message. An unaligned vector is moved in words or in single bytes.
"""

from typing import NamedTuple

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.memory import (
    VECTOR_SIZE,
    is_aligned,
    load_words,
    put_word,
    store_words,
    word_at,
)
from cipherbench.crypto.kernels.words import Array, Block, Word, i32, i64, join_words, u32

RAGGED = -1
RowsArgument = tuple[Array, int, int, Array]
"""Messages as a kernel's argument: their memory, the stride between their starts, their size, and a table.

If the stride is `RAGGED`, the table has the start and the size of each, as two 64-bit numbers.
"""


class Span(NamedTuple):
    """One message."""

    memory: Array
    start: int
    size: int


@inline
def load_numbers(memory: Array, offset: int) -> tuple[int, int]:
    """A vector as two 64-bit numbers."""
    a, b, c, d = load_words(memory, offset)
    return i64(join_words(b, a)), i64(join_words(d, c))


@inline
def span_of(rows: RowsArgument, row: int) -> Span:
    memory, stride, size, table = rows
    start = stride * i64(row)
    if stride == RAGGED:
        start, size = load_numbers(table, VECTOR_SIZE * i64(row))
    return Span(memory, start, size)


class Part(NamedTuple):
    """Up to 1 GiB of a message. Places in it have 32 bits, which makes each comparison cheaper."""

    memory: Array
    start: int
    size: int
    whole: int
    """A vector that starts before this place is whole and aligned."""


@inline
def part_of(span: Span, offset: int, most: int) -> Part:
    """At most `most` bytes from `offset` on."""
    start, size = span.start + offset, i32(max(0, min(span.size - offset, most)))
    whole = i32(size & -VECTOR_SIZE if is_aligned(span.memory, start, VECTOR_SIZE) else 0)
    return Part(span.memory, start, size, whole)


@inline
def first_vector(span: Span) -> Block:
    """An IV or a tag, followed by zeros if it is shorter than a vector."""
    return load_at(part_of(span, 0, VECTOR_SIZE), 0, 0)


@inline
def load_whole(part: Part, offset: int, padding: int) -> Block:
    """`load_at` for an `offset` below `part.whole`."""
    return load_words(part.memory, part.start + offset)


@inline
def load_at(part: Part, offset: int, padding: int) -> Block:
    """The vector at `offset`, in little-endian words. The part is taken to go on in bytes of `padding`."""
    if offset < part.whole:
        return load_whole(part, offset, padding)
    memory, start, count = part.memory, part.start + offset, i32(part.size - offset)
    return (
        _load_word(memory, start, count, padding),
        _load_word(memory, start + 4, i32(count - 4), padding),
        _load_word(memory, start + 8, i32(count - 8), padding),
        _load_word(memory, start + 12, i32(count - 12), padding),
    )


@inline
def _load_word(memory: Array, start: int, count: int, padding: int) -> Word:
    if count >= 4 and is_aligned(memory, start, 4):
        return word_at(memory, start)
    word = u32(0)
    for at in range(4):
        word = u32(word | (u32(memory[start + at]) if at < count else u32(padding)) << u32(8 * at))
    return word


@inline
def store_whole(part: Part, offset: int, words: Block) -> Block:
    """`store_at` for an `offset` below `part.whole`."""
    store_words(part.memory, part.start + offset, words)
    return words


@inline
def store_at(part: Part, offset: int, words: Block) -> Block:
    """Store as much of a vector as the part has room for. Returns that much, followed by zeros."""
    if offset < part.whole:
        return store_whole(part, offset, words)
    memory, start, count = part.memory, part.start + offset, i32(part.size - offset)
    return (
        _store_word(memory, start, count, words[0]),
        _store_word(memory, start + 4, i32(count - 4), words[1]),
        _store_word(memory, start + 8, i32(count - 8), words[2]),
        _store_word(memory, start + 12, i32(count - 12), words[3]),
    )


@inline
def _store_word(memory: Array, start: int, count: int, word: Word) -> Word:
    if count >= 4 and is_aligned(memory, start, 4):
        put_word(memory, start, word)
        return word
    stored = u32(0)
    for at in range(4):
        if at < count:
            memory[start + at] = u32(word >> u32(8 * at)) & u32(0xFF)
            stored = u32(stored | word & u32(0xFF) << u32(8 * at))
    return stored
