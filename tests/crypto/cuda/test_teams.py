"""How the rows of a launch are divided among the GPU's threads."""

import random

import pytest

from cipherbench.crypto.backends.cuda import teams

MULTIPROCESSORS = 132


def test_segments_cover_every_row_and_can_be_counted_in_32_bits():
    generator = random.Random(0)
    for _ in range(2000):
        rows, longest = (int(2 ** generator.uniform(0, bits)) for bits in (16, 38))
        total = generator.choice([rows * longest, generator.randint(longest, rows * longest)])
        tile_vectors, at_once = generator.choice([1, 8, 32, 128, 256]), int(2 ** generator.uniform(0, 18))
        segments, size = teams.segments_for(rows, longest, total, tile_vectors, at_once)
        assert (segments - 1) * size < longest <= segments * size
        assert size % (16 * tile_vectors) == 0 and size <= 2**30 and rows * segments <= 2**30


@pytest.mark.parametrize(("vectors", "threads"), [(1, 1024), (1, 512), (4, 640)])
@pytest.mark.parametrize(
    ("rows", "size"), [(1, 256 << 20), (128, 2 << 20), (4096, 64 << 10), (5000, 50_000), (50_000, 3072)]
)
def test_an_h100_is_kept_busy(rows, size, vectors, threads):
    """The share of all threads' tiles that hold a part of a message."""
    team = next(team for least, team in teams.TEAMS[vectors].items() if size >= least)
    at_once = MULTIPROCESSORS * threads // team
    segments, segment_size = teams.segments_for(rows, size, rows * size, team * vectors, at_once)
    turns = -(-rows * segments // at_once)
    assert rows * size / (turns * at_once * segment_size) > 0.85
