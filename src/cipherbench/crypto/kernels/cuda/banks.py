"""Tables in shared memory, without bank conflicts where there is room.

Shared memory has 32 banks, and word i lies in bank i % 32. The 32 lanes of a warp are served at once only if
no two want different words of one bank. So a table is stored 32 times, interleaved: entry x of copy c is word
32 x + c. A lane reads only its own copy, which lies wholly in its own bank. If a card has room for only 16
copies, two lanes share a copy and its two banks, and a lookup takes two turns at most.

The layout is from Tezcan, "Optimization of Advanced Encryption Standard on Graphics Processing Units", 2021.
"""

from collections.abc import Callable
from typing import NamedTuple

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda.instructions import dot_bytes
from cipherbench.crypto.kernels.cuda.memory import shared_address, shared_word, word_at
from cipherbench.crypto.kernels.words import Array, Block, Word, u32

BANKS = 32

Copy = tuple[Array, Word, Word]
"""One lane's copy of a table: the shared memory, its first entry's address, and the step between entries."""
BlockFunction = Callable[[Block, Array, Copy], Block]
CounterFunction = Callable[[Block, Array, Copy, Array, bool], Block]
"""`encrypt_counter(counter, round_keys, copy, kept, strides)` encrypts a block that is a counter.

If the thread `strides` by a multiple of 256 blocks, this saves work by what it has `kept` from the last one.
"""


class Table(NamedTuple):
    """What a cipher keeps in shared memory."""

    entries: int
    entry: Callable[[Array, int], Word]
    """`entry(key_table, index)` is what belongs at that index."""
    key_words: int = 0
    """The length of `key_table`: the last words of the key schedule, which come by global memory."""

    def copies(self, shared_bytes: int) -> int:
        """One for each bank, or as many as fit."""
        count = BANKS
        while count > 1 and 4 * self.entries * count > shared_bytes:
            count //= 2
        return count


def filling(table: Table, copies: int) -> Callable[[Array, Array, int, int], None]:
    """A function with which each thread of a block writes its share of the table. A barrier must follow."""
    words, entry_at = table.entries * copies, table.entry

    @inline
    def fill(shared: Array, key_table: Array, thread: int, threads: int) -> None:
        index = thread
        while index < words:
            shared[u32(index)] = entry_at(key_table, u32(index) // u32(copies))
            index += threads

    return fill


def fixed(entries: Array) -> Table:
    @inline
    def entry(key_table: Array, index: int) -> Word:
        return entries[u32(index)]

    return Table(len(entries), entry)


def from_key(entries: int) -> Table:
    """A table that the key schedule makes."""
    return Table(entries, _key_entry, entries)


@inline
def _key_entry(key_table: Array, index: int) -> Word:
    return word_at(key_table, u32(4 * index))


class GpuCipher(NamedTuple):
    """One direction of a cipher, as the GPU runs it."""

    transform: Callable[..., Block]
    """`transform(block, round_keys, copy)` or, for a stream cipher, a `modes.Keystream`."""
    table: Table = from_key(0)
    many_keys: bool = False
    """Two blocks side by side would keep more round keys in registers than there is room for."""
    encrypt_counter: CounterFunction | None = None
    """A quicker `transform` for the counters of one message. See `modes.remembering_ctr`."""
    roomier: "GpuCipher | None" = None
    """The same with a larger table, whose `encrypt_counter` is quicker still."""

    def for_counters(self, shared_bytes: int) -> "GpuCipher":
        """The quickest for CTR whose table has a copy in every bank."""
        return self.roomier if self.roomier and self.roomier.table.copies(shared_bytes) == BANKS else self


@inline
def own_copy(shared: Array, thread: int, copies: int) -> Copy:
    first = u32(shared_address(shared) + u32(thread) % u32(copies) * u32(4))
    return shared, first, u32(4 * copies)


@inline
def entry_address(copy: Copy, word: Word, index: int) -> Word:
    """One dot product picks a byte, multiplies it by the step and adds the address of the lane's copy."""
    _, first, step = copy
    return dot_bytes(word, u32(step << u32(24 - 8 * index)), first)


@inline
def entry(copy: Copy, word: Word, index: int) -> Word:
    """The entry that byte `index` of `word` names, counting from the most significant."""
    return shared_word(copy[0], entry_address(copy, word, index))
