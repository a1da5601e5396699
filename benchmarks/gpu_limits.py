"""The most that each raced kernel could do on a card, given the one unit that it leans on hardest.

The counts are those of the machine code for an H100. A test holds them to `gpu_code.py`'s disassembly.
"""

from typing import NamedTuple

LOOKUPS, LOGIC = "shared words", "logic"
TURING = (7, 5)


class Work(NamedTuple):
    """What one block of the cipher asks of that unit."""

    unit: str
    count: int
    block_size: int


WORK = {
    "aes-128-ctr": Work(LOOKUPS, 128, 16),
    "aes-128-gcm, by tables": Work(LOOKUPS, 192, 16),
    "aes-128-gcm, by clmad": Work(LOOKUPS, 128, 16),
    "des-ecb, bitsliced": Work(LOGIC, 136, 8),
    "des-ctr, bitsliced": Work(LOGIC, 140, 8),
    "des-ecb, by tables": Work(LOOKUPS, 128, 8),
    "des-ctr, by tables": Work(LOOKUPS, 128, 8),
}


def gigabytes_per_megahertz(work: Work, capability: tuple[int, int], multiprocessors: int) -> float:
    """The limit in GB/s, for each MHz of the clock."""
    # Shared memory has 32 banks, but Turing's multiprocessor has only 16 load units to ask them.
    lookups = 16 if capability == TURING else 32
    per_clock = lookups if work.unit == LOOKUPS else 64
    return multiprocessors * per_clock / work.count * work.block_size / 1000
