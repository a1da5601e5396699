"""Tables in shared memory, without bank conflicts.

Shared memory has 32 banks, and word i lies in bank i % 32. The 32 lanes of a warp are served at once only if
no two want different words of one bank. So a table is stored 32 times, interleaved: entry x of copy c is word
32 x + c. A lane reads only its own copy, which lies wholly in its own bank.

The layout is from Tezcan, "Optimization of Advanced Encryption Standard on Graphics Processing Units", 2021.
"""

from collections.abc import Callable
from typing import NamedTuple

from cipherbench.kernels.compiler import inline
from cipherbench.kernels.cuda.instructions import dot_bytes
from cipherbench.kernels.cuda.memory import word_at
from cipherbench.kernels.words import Array, Block, Word, u32

BANKS = 32
ENTRY_SIZE = 4 * BANKS

Copy = tuple[Array, Word]
"""One lane's copy of a table: the shared memory, and the offset of the lane's bank in bytes."""
BlockFunction = Callable[[Block, Array, Copy], Block]


class BankedCipher(NamedTuple):
    """One direction of a block cipher, as the GPU runs it."""

    table: Array
    """The 32-bit words to copy into every bank."""
    transform: BlockFunction
    """`transform(block, round_keys, copy)`"""


@inline
def fill(shared: Array, table: Array, thread: int, threads: int) -> None:
    """One thread's share of the copying."""
    while thread < len(shared):
        shared[thread] = table[u32(thread) // u32(BANKS)]
        thread += threads


@inline
def bank_offset(thread: int) -> Word:
    return u32(u32(thread) % u32(BANKS) * u32(4))


@inline
def entry(copy: Copy, word: Word, index: int) -> Word:
    """The entry that byte `index` of `word` names, counting from the most significant.

    One dot product picks the byte, multiplies it by the size of an entry and adds the bank.
    """
    shared, bank = copy
    return word_at(shared, dot_bytes(word, u32(ENTRY_SIZE << 24 - 8 * index), bank))
