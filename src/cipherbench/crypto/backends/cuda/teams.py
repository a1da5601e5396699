"""Dividing the rows of a launch among teams of threads. `kernels/cuda/rows.py` explains the terms."""

import functools

from cipherbench.crypto.kernels.cuda.memory import LANES, VECTOR_SIZE
from cipherbench.crypto.kernels.cuda.row_modes import LONG_STRIDE

LONGEST_SEGMENT = 1 << 30
"""Places within a segment have 32 bits, and so has the number of a segment."""

TEAMS = {1: {32 << 10: LONG_STRIDE, 256: 8}, 4: {8 << 10: 32, 512: 8}}
"""For kernels whose threads take one vector of a tile, and four: from what length a row has which team.

A large team moves whole lines of memory, but each of its threads ends with multiplications of its own, so a
thread should have several tiles. A shorter row has one thread. A stream cipher's team trades within a warp.
"""
_COST_OF_A_SEGMENT = 2
"""In tiles: what it takes to find a segment, and to add its hash to the message's."""
_MOST_TURNS = 8


def team_for(longest: int, vectors: int) -> int:
    """The threads of a team, for rows of up to `longest` bytes. The simulator has no warps, and no teams."""
    return next((team for least, team in TEAMS[vectors].items() if longest >= least and LANES > 1), 1)


@functools.lru_cache(maxsize=256)
def segments_for(rows: int, longest: int, total: int, tile_vectors: int, teams: int) -> tuple[int, int]:
    """Into how many segments each row is cut, and their size, on a GPU that runs so many teams at once.

    The teams take the segments in turns, and a turn in which few have work lasts as long as any other. So
    this tries the most segments that fit into one turn, into two, and so on.

    Rows of different lengths count as so many of the longest as they would fill. A short one then costs up to
    a turn of empty segments, which is less than Python spends on it.
    """
    tile_size = VECTOR_SIZE * tile_vectors
    tiles, full_rows = _rounded_up(longest, tile_size), _rounded_up(total, longest)
    fewest, most = _rounded_up(longest, LONGEST_SEGMENT), min(tiles, LONGEST_SEGMENT // rows)

    def time_in_tiles(segments: int) -> int:
        turns = _rounded_up(full_rows * segments, teams)
        return turns * (_rounded_up(tiles, segments) + _COST_OF_A_SEGMENT)

    fitting = (turns * teams // full_rows for turns in range(1, _MOST_TURNS + 1))
    best = min([fewest, *(max(fewest, min(count, most)) for count in fitting)], key=time_in_tiles)
    segment_tiles = _rounded_up(tiles, best)
    return _rounded_up(tiles, segment_tiles), segment_tiles * tile_size


def _rounded_up(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)
