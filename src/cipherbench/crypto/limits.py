"""The lengths that one stage of a cipher accepts, and the length of its result.

The numbers come from the catalog. Every Python caller applies them through `Limits`, and compiled code is
given them as `Limits.input_lengths`.
"""

import sys
from typing import NamedTuple

from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.padding import padded_size
from cipherbench.errors import DecryptionError, LengthError


class InputLengths(NamedTuple):
    """The limits on the input of one direction, as plain numbers of bytes."""

    shortest: int
    longest: int
    unit: int
    """The length must be a multiple of this."""
    growth: int
    """The most that padding or a tag adds to the length. It is negative when decrypting."""


class Limits:
    """The rules for the length of a message in one stage, with or without padding."""

    def __init__(self, spec: Spec, padded: bool) -> None:
        self.spec = spec
        self.tag_size = spec.mode.tag_size
        self.has_counter = spec.mode.counter_size > 0
        self._unit = spec.algorithm.block_size if spec.mode.whole_blocks else 1
        self.padded_block = self._unit if padded and spec.mode.whole_blocks else 0
        """The multiple to which a message is padded, or 0 if it is not padded."""
        self._shortest = spec.mode.shortest
        self._longest = spec.mode.longest

    def result_sizes(self, size: int, iv: bytes, decrypt: bool) -> tuple[int, int]:
        """The least and the most bytes that the result can have. Raises `ValueError` for an impossible size.

        The two differ only when decrypting a padded message. With an empty `iv` the counter is not checked.
        """
        if decrypt:
            self._check_ciphertext(size)
            size -= self.tag_size
        elif self.padded_block:
            size = padded_size(size, self.padded_block)

        if size % self._unit or not self._shortest <= size <= self._longest:
            raise self._length_error(size)
        if self.has_counter and iv:
            self.check_counter(size, iv)

        if decrypt:
            return size - self.padded_block, size
        return size + self.tag_size, size + self.tag_size

    def accepts(self, size: int, iv: bytes, decrypt: bool) -> bool:
        """Whether `result_sizes` would raise nothing."""
        try:
            self.result_sizes(size, iv, decrypt)
        except ValueError:
            return False
        return True

    def check_counter(self, size: int, iv: bytes) -> None:
        """Refuse a message that would wrap the block counter in its IV, and so reuse the keystream."""
        counter_size = self.spec.mode.counter_size
        blocks_left = (1 << 8 * counter_size) - int.from_bytes(iv[:counter_size], "little")
        room = blocks_left * self.spec.algorithm.block_size
        if size > room:
            raise ValueError(
                f"The {8 * counter_size}-bit counter of {self.spec.name} would wrap: "
                f"this IV leaves room for {room:,} bytes; got {size:,}."
            )

    def input_lengths(self, decrypt: bool) -> InputLengths:
        """The rules of `result_sizes` as plain numbers, except the one for the counter."""
        growth = self.padded_block + self.tag_size
        if decrypt:
            longest = min(self._longest + self.tag_size, sys.maxsize)
            return InputLengths(self._shortest + growth, longest, self._unit, -growth)
        return InputLengths(self._shortest, self._longest, 1 if self.padded_block else self._unit, growth)

    def _check_ciphertext(self, size: int) -> None:
        name, block = self.spec.name, self.padded_block
        if block and (not size or size % block):
            raise DecryptionError(
                f"A padded {name} ciphertext is one or more blocks, "
                f"a multiple of {block} bytes; got {size:,} bytes."
            )
        if size < self.tag_size:
            raise DecryptionError(
                f"A ciphertext of {name} ends in a tag of {self.tag_size} bytes; got {size} bytes."
            )

    def _length_error(self, size: int) -> LengthError:
        if size % self._unit:
            rule = f"{self.spec.name} with padding=None needs a multiple of {self._unit} bytes"
            return LengthError(f"{rule}; got {size:,}.", rule)
        bound = f"at least {self._shortest}" if size < self._shortest else f"at most {self._longest:,}"
        rule = f"message of {self.spec.name} has {bound} bytes"
        return LengthError(f"A {rule}; got {size:,}.", f"a {rule}")
