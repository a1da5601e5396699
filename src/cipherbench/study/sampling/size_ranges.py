"""Picks the sizes that an experiment or a claim is about from those that a run has."""

from collections.abc import Sequence


def from_size(sizes: Sequence[int], least: int, at_least: int = 1) -> list[int]:
    """Return the sizes from `least` up. If there are fewer than `at_least`, return that many of the largest.

    With this, a claim about large files can still be judged in a run at reduced sizes.
    """
    large_enough = [size for size in sizes if size >= least]
    largest = sorted(sizes)[-at_least:]
    return large_enough if len(large_enough) >= len(largest) else largest
