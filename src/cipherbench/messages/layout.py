"""Where a message's body ends, and how long its result will be."""

import functools
import math
from typing import NamedTuple

from cipherbench.catalog import GCM, STREAM, Spec, parse
from cipherbench.errors import DecryptionError
from cipherbench.messages.padding import padded_size

_LONGEST_GCM = (2**39 - 256) // 8
"""Bytes (SP 800-38D, section 5.2.1.1). Beyond this the counter would wrap."""


class Split(NamedTuple):
    body: int
    tail: bytearray
    least: int
    most: int
    """The size of the result lies from `least` to `most`. They differ only while padding is still unread."""


class Layout:
    """What follows from a cipher's name and padding alone."""

    def __init__(self, name: str, padded: bool) -> None:
        self.specs = parse(name)
        self.padded = padded
        self.seekable = all(spec.mode.seekable for spec in self.specs)
        self.authenticates = any(spec.mode.tag_size for spec in self.specs)
        self.alignment = math.lcm(*(spec.algorithm.block_size for spec in self.specs))
        self.most_growth = sum(
            spec.algorithm.block_size if self.pads(spec) else spec.mode.tag_size for spec in self.specs
        )

    def pads(self, spec: Spec) -> bool:
        return self.padded and spec.mode.whole_blocks

    def body(self, size: int, decrypt: bool) -> int:
        """The part of a message that every stage takes as it is."""
        return max(0, size - self.most_growth if decrypt else size) // self.alignment * self.alignment

    def encrypted_size(self, size: int, ivs: list[bytes] | None = None) -> int:
        """Raises `ValueError` if a stage cannot take what it would be given."""
        for stage, spec in enumerate(self.specs):
            if self.pads(spec):
                size = padded_size(size, spec.algorithm.block_size)
            self.check_length(spec, size, ivs[stage] if ivs else b"")
            size += spec.mode.tag_size
        return size

    def check_length(self, spec: Spec, size: int, iv: bytes) -> None:
        block_size = spec.algorithm.block_size
        if spec.mode.whole_blocks and size % block_size:
            raise ValueError(
                f"{spec.name} with padding=None needs a multiple of {block_size} bytes; got {size:,}."
            )
        if size > _LONGEST_GCM and spec.mode == GCM:
            raise ValueError(f"A message of {spec.name} has at most {_LONGEST_GCM:,} bytes; got {size:,}.")
        if iv and spec.mode.name == STREAM:
            counter = int.from_bytes(iv[:4], "little")
            if size > (room := (2**32 - counter) * block_size):
                raise ValueError(
                    f"The 32-bit counter of {spec.name} would wrap: from {counter:,} it has room for "
                    f"{room:,} bytes; got {size:,}."
                )

    def check_ciphertext(self, spec: Spec, size: int, iv: bytes) -> None:
        block_size = spec.algorithm.block_size
        if self.pads(spec) and (not size or size % block_size):
            raise DecryptionError(
                f"A padded {spec.name} ciphertext is one or more blocks, a multiple of {block_size} bytes; "
                f"got {size:,} bytes."
            )
        if size < spec.mode.tag_size:
            raise DecryptionError(
                f"A ciphertext of {spec.name} ends in a tag of {spec.mode.tag_size} bytes; got {size} bytes."
            )
        self.check_length(spec, size - spec.mode.tag_size, iv)


def wrong_tag(spec: Spec) -> DecryptionError:
    return DecryptionError(
        f"The tag of the {spec.name} ciphertext is wrong: the key, IV or aad is not the one "
        "it was made with, or the data was changed."
    )


layout_of = functools.lru_cache(maxsize=256)(Layout)
