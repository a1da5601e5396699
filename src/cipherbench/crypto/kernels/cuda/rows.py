"""The kernel for messages that each have their own IV: the rows of a batch, and any message with a tag.

A message is cut into *segments*, and a *team* of neighbouring threads takes one segment at a time, tile by
tile. The host chooses both sizes. A short message is one segment for a small team, and a long one has a
segment for every team on the GPU.

`row_modes.py` has what is done to a tile, and `authenticators.py` says how the teams' hashes are joined.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import cuda, types

from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.cuda import grid, row_library
from cipherbench.crypto.kernels.cuda.authenticators import (
    NO_TOTAL,
    Authenticator,
    Total,
    first_exponent,
    record_of,
)
from cipherbench.crypto.kernels.cuda.library import Parts
from cipherbench.crypto.kernels.cuda.memory import LANES, VECTOR_SIZE, swap_vector, unpack
from cipherbench.crypto.kernels.cuda.row_modes import Segment
from cipherbench.crypto.kernels.cuda.spans import RowsArgument, Span, first_vector, part_of, span_of
from cipherbench.crypto.kernels.cuda.warps import any_in_warp, from_other_lane
from cipherbench.crypto.kernels.words import Array, i32, i64, u32

ROWS = types.Tuple([grid.BYTES, types.int64, types.int64, grid.BYTES])

_WORD = np.dtype(np.uint32)


class Plan(NamedTuple):
    """The numbers of one launch."""

    rows: int
    team: int
    """The threads of a team, which is a power of two."""
    segments: int
    """In each row."""
    segment_size: int
    """It is a whole number of tiles."""
    offset: int = 0
    """Where the rows start in their messages, if they are chunks of longer ones."""


# Each kernel is a copy of `_entry` with its own values for these, as in `grid`.
_process: Any = None
_fill_table: Any = None
_fill_hash_table: Any = None
_factor: Any = None
_add_share: Any = None
_ZERO: Any = None
_HAS_TABLE = _HAS_HASH = _HAS_HASH_TABLE = _PADS = False
_KEY_WORDS = _OWN_WORDS = _ROWS = 0


def _entry(
    sources: RowsArgument,
    targets: RowsArgument,
    ivs: RowsArgument,
    records: Array,
    key_table: Array,
    plan: tuple[int, ...],
    key_pairs: tuple[int, ...],
) -> None:
    rows, team, segments, segment_size, offset = plan
    shared, number = cuda.shared.array(0, _WORD), cuda.threadIdx.x
    if _HAS_HASH_TABLE:
        _fill_hash_table(shared, key_table, number, cuda.blockDim.x)
    if _HAS_TABLE:
        _fill_table(shared, key_table, number, cuda.blockDim.x)
        cuda.syncthreads()
    own, round_keys = cuda.local.array(_OWN_WORDS, np.uint32), cuda.local.array(_KEY_WORDS, np.uint32)
    unpack(round_keys, key_pairs)
    thread = number, shared, own

    # The teams of a warp stay together. One that has no work left goes along, with a segment of no bytes.
    task = u32(u32(cuda.grid(1)) // u32(team))
    while any_in_warp(task < u32(rows * segments)):
        row = i64(min(u32(task // u32(segments)), u32(rows - 1)))
        start = segment_size * (i64(task) - row * segments)
        source, target = span_of(sources, row), span_of(targets, row)
        record = record_of(records, row)
        segment = Segment(
            part_of(source, start, segment_size),
            part_of(target, start, segment_size),
            offset + start,
            i32(team),
            u32(max(target.size - source.size, 0) if _PADS else 0),
            swap_vector(first_vector(span_of(ivs, row))),
            _factor(record, key_table, team) if _HAS_HASH else 0,
        )

        own[0], total = 0, _ZERO
        first = at = i32(VECTOR_SIZE * (number & team - 1))
        while any_in_warp(at < segment.target.size):
            total = _process(total, segment, at, round_keys, thread)
            at = i32(at + _ROWS * VECTOR_SIZE * team)
        if _HAS_HASH:
            _add_share(total, segment, first, record, key_table)
        task = u32(task + u32(u32(cuda.gridsize(1)) // u32(team)))


def _hashing_names(authenticator: Authenticator, of_aad: bool) -> dict[str, Any]:
    key_of, factor, times_power = authenticator.key_of, authenticator.factor, authenticator.times_power
    add, add_to_record = authenticator.add, authenticator.add_to_record

    @inline
    def factor_for(record: Span, key_table: Array, team: int) -> Any:
        return factor(key_of(record, key_table), team)

    @inline
    def add_share(total: Total, segment: Segment, first: int, record: Span, key_table: Array) -> None:
        """Steps 2 and 3 of `authenticators.py`, for the thread whose first vector was at `first`."""
        size, width = segment.target.size, VECTOR_SIZE * segment.team
        if first < size:
            last = segment.offset + first + ((size - 1 - first) & -width)
            exponent = first_exponent(record, of_aad) - (last >> 4)
            total = times_power(total, key_of(record, key_table), exponent)
        distance = 1
        while distance < min(segment.team, LANES):
            total = add(total, from_other_lane(total, distance))
            distance *= 2
        if first < size and first % (VECTOR_SIZE * LANES) == 0:
            add_to_record(record, total)

    return {
        "_HAS_HASH": True,
        "_ZERO": authenticator.zero,
        "_factor": grid.wrapping(factor_for),
        "_add_share": grid.wrapping(add_share),
        "_HAS_HASH_TABLE": authenticator.fill_table is not None,
        "_fill_hash_table": authenticator.fill_table,
    }


def source_and_signature(parts: Parts, key_words: int, iv_words: int) -> grid.Source:
    names = grid.names_for(parts, key_words) | {"_ZERO": NO_TOTAL, "_PADS": parts.pads}
    if parts.authenticator:
        names |= _hashing_names(parts.authenticator, parts.hashes_aad)
    plan, key_pairs = grid.integers(len(Plan._fields)), grid.integers(key_words // 2)
    signature = ROWS, ROWS, ROWS, grid.BYTES, grid.WORDS, plan, key_pairs
    return grid.named(
        _entry, parts.name_for(key_words), names, __name__, row_library.__name__, parts.module
    ), signature
