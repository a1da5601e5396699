"""What follows from a cipher's stages and padding alone: the length of a result, and where a body ends."""

import functools
import math
from collections.abc import Sequence

from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.cipher_names import join, parse
from cipherbench.crypto.limits import Limits


class Layout:
    """The stages of a cipher, in the order in which they encrypt. Most ciphers have just one."""

    def __init__(self, specs: tuple[Spec, ...], padded: bool) -> None:
        self.specs = specs
        self.name = join(specs)
        self.padded = padded
        self.limits = [Limits(spec, padded) for spec in specs]
        self.seekable = all(spec.mode.seekable for spec in specs)
        self._all_tags_size = sum(spec.mode.tag_size for spec in specs)
        self.authenticates = self._all_tags_size > 0
        self.alignment = math.lcm(*(spec.algorithm.block_size for spec in specs))
        """Every stage has a block boundary at each multiple of this."""
        self.most_growth = self._all_tags_size + sum(limits.padded_block for limits in self.limits)
        """The most bytes that padding and tags add to a message."""

    def order(self, decrypt: bool) -> range:
        """The numbers of the stages, in the order in which they run."""
        stages = range(len(self.specs))
        return stages[::-1] if decrypt else stages

    def body(self, size: int, decrypt: bool) -> int:
        """The length of the start of a message that every stage takes as it is, with no padding or tag."""
        if self.seekable and not self.most_growth:
            return size
        if decrypt:
            size = max(0, size - self.most_growth)
        return size - size % self.alignment

    def result_sizes(self, size: int, ivs: Sequence[bytes], decrypt: bool) -> tuple[int, int]:
        """The least and the most bytes that the result can have. Raises `ValueError` for an impossible size.

        If `ivs` is empty, no counter is checked.
        """
        if len(self.specs) == 1:
            return self.limits[0].result_sizes(size, ivs[0] if ivs else b"", decrypt)
        return self._cascade_result_sizes(size, ivs or [b""] * len(self.specs), decrypt)

    def _cascade_result_sizes(self, size: int, ivs: Sequence[bytes], decrypt: bool) -> tuple[int, int]:
        if not decrypt:
            for limits, iv in zip(self.limits, ivs, strict=True):
                size, _ = limits.result_sizes(size, iv, decrypt)
            return size, size

        self.limits[-1].result_sizes(size, ivs[-1], decrypt)
        least = max(0, size - self.most_growth)
        # An inner stage's exact input shows only in the tail, but its counter must not wrap in the body.
        for limits, iv in zip(self.limits, ivs, strict=True):
            if limits.has_counter and iv:
                limits.check_counter(least, iv)
        return least, max(0, size - self._all_tags_size)

    def encrypted_size(self, size: int) -> int:
        """The length of the ciphertext. Raises `LengthError` if a stage does not accept its input."""
        return self.result_sizes(size, (), decrypt=False)[0]


layout_for = functools.lru_cache(maxsize=256)(Layout)


def layout_of(name: str, padded: bool) -> Layout:
    """The layout of a cipher that is given by name."""
    return layout_for(parse(name), padded)
