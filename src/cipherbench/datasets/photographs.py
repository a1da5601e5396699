"""Photographs that come with scikit-image, and so need no download."""

from typing import Any

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee")
"""The colour photographs in the scikit-image wheel that are in the public domain or under CC0."""


def photograph(name: str) -> Any:
    """The pixels of one of `PHOTOGRAPHS`: an array of bytes, indexed by row, column and colour."""
    from skimage import data  # It is slow to import, and a user's own images do not need it.

    return getattr(data, name)()
