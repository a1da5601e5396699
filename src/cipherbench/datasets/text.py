"""Text to encrypt: generated from a fixed seed, or read from a user's file."""

import functools
import random
from pathlib import Path
from typing import Any

from cipherbench.datasets.paths import existing_file
from cipherbench.measure.inputs import SEED, Input, from_file

_WORDS = (
    "the of and to in a is that for it as was with be by on not he this are or his from at which but have an "
    "had they you were their one all we can her has there been if more when will would who so no message key"
)
_WORDS_IN_A_LINE = 14


def load_text(source: Any, size: int, base: Path = Path()) -> Input:
    """`size` bytes of text. `source` is `generated`, or the path of a file, which is cut or repeated."""
    if source == "generated":
        return Input("generated text", size, str(SEED), functools.partial(_generate, size))
    path = existing_file(source, base, rule="text must be 'generated' or the path of a file")
    return from_file(path, f"text from {path.name}", size)


def _generate(size: int) -> bytes:
    """Lines of common English words. As in real text, the n-th word has a frequency of 1/n (Zipf's law)."""
    words = _WORDS.split()
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    generator = random.Random(SEED)
    text = bytearray()
    while len(text) < size:
        sentence = " ".join(generator.choices(words, weights, k=_WORDS_IN_A_LINE))
        text += f"{sentence.capitalize()}.\n".encode()
    return bytes(text[:size])
