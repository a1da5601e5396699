"""The two short kernels around the hashing of a batch, each with a thread for every message.

The first writes each message's record, which `authenticators.py` describes. The second makes the tag from it.
"""

from typing import Any

import numpy as np
from numba import cuda, types

from cipherbench.crypto.kernels.cuda import grid
from cipherbench.crypto.kernels.cuda.authenticators import MASK, ONE_TIME_KEY, SIZES, SUMS, record_of
from cipherbench.crypto.kernels.cuda.banks import own_copy
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE, store_words, swap_vector, unpack
from cipherbench.crypto.kernels.cuda.rows import ROWS
from cipherbench.crypto.kernels.cuda.spans import RowsArgument, Span, first_vector, part_of, span_of, store_at
from cipherbench.crypto.kernels.words import Array, i64, split_word, u32, u64, xor_blocks

_WORD = np.dtype(np.uint32)

# Each kernel is a copy of its function with its own values for these, as in `grid`.
_process: Any = None
_fill_table: Any = None
_key_of: Any = None
_HAS_TABLE = False
_KEY_WORDS = _COPIES = 0


def _begin(
    messages: RowsArgument,
    aads: RowsArgument,
    ivs: RowsArgument,
    records: Array,
    rows: int,
    key_pairs: tuple[int, ...],
) -> None:
    """Only the sizes of `messages` and `aads` are read."""
    shared, number = cuda.shared.array(0, _WORD), cuda.threadIdx.x
    if _HAS_TABLE:
        _fill_table(shared, records, number, cuda.blockDim.x)  # The table of AES does not depend on a key.
        cuda.syncthreads()
    round_keys = cuda.local.array(_KEY_WORDS, np.uint32)
    unpack(round_keys, key_pairs)

    row = i64(cuda.grid(1))
    while row < rows:
        nonce = swap_vector(first_vector(span_of(ivs, row)))
        mask, one_time_key = _process(nonce, round_keys, own_copy(shared, number, _COPIES))
        aad_high, aad_low = split_word(u64(span_of(aads, row).size))
        high, low = split_word(u64(span_of(messages, row).size))

        start = record_of(records, row).start
        for offset in range(SUMS, SIZES, VECTOR_SIZE):
            store_words(records, start + offset, (u32(0), u32(0), u32(0), u32(0)))
        store_words(records, start + SIZES, (aad_low, aad_high, low, high))
        store_words(records, start + MASK, mask)
        store_words(records, start + ONE_TIME_KEY, one_time_key)
        row += cuda.gridsize(1)


def _end(
    ciphertexts: RowsArgument, records: Array, key_table: Array, rows: int, checks: int, wrong: Array
) -> None:
    """A tag follows its row of `ciphertexts`. It is written there or, with `checks`, compared.

    `wrong` then gets a byte for each row, which is 1 if the tags differ.
    """
    row = i64(cuda.grid(1))
    while row < rows:
        record, ciphertext = record_of(records, row), span_of(ciphertexts, row)
        tag = _process(record, _key_of(record, key_table))
        place = Span(ciphertext.memory, ciphertext.start + ciphertext.size, VECTOR_SIZE)
        if checks:
            a, b, c, d = xor_blocks(tag, first_vector(place))
            wrong[row] = (a | b | c | d) != 0
        else:
            store_at(part_of(place, 0, VECTOR_SIZE), 0, tag)
        row += cuda.gridsize(1)


def beginning(parts: Parts, key_words: int, iv_words: int) -> grid.Source:
    """`parts.process` is the cipher's `secrets`."""
    names = grid.names_for(parts, key_words) | {"_COPIES": parts.copies}
    signature = ROWS, ROWS, ROWS, grid.BYTES, types.int64, grid.integers(key_words // 2)
    return grid.named(_begin, parts.name_for(key_words), names, __name__, parts.module), signature


def ending(parts: Parts, key_words: int, iv_words: int) -> grid.Source:
    """`parts.process` is the authenticator's `tag`."""
    assert parts.authenticator
    names = grid.names_for(parts, key_words) | {"_key_of": parts.authenticator.key_of}
    signature = ROWS, grid.BYTES, grid.WORDS, types.int64, types.int64, grid.BYTES
    return grid.named(_end, parts.name, names, __name__, parts.module), signature
