"""Where a message's body ends, how long its result will be, and what padding and tags do to its tail."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.backends.protocol import Stream
from cipherbench.crypto.catalog import Spec, parse
from cipherbench.crypto.messages.padding import PADDINGS, padding_length
from cipherbench.errors import DecryptionError


class Tail(bytearray):
    """The end of a message. `cuda.arrays.Tail` is the same on a card."""

    def last(self, count: int) -> bytes:
        return bytes(self[len(self) - count :])

    def drop(self, count: int) -> None:
        del self[len(self) - count :]

    def through(self, stream: Stream) -> None:
        """On a copy, since a debugger that keeps the back end's view would stop this from being resized."""
        copy = memoryview(bytearray(self))
        stream.update(copy, copy)
        self[:] = copy


class Lengths:
    """The lengths that one stage takes, and what its padding or tag does to them."""

    def __init__(self, stage: int, spec: Spec, padded: bool) -> None:
        mode, block_size = spec.mode, spec.algorithm.block_size
        self.stage, self.spec = stage, spec
        self.padded_block = block_size if padded and mode.whole_blocks else 0
        """The multiple to which a message is padded, or 0 if it is not."""
        self._unit = block_size if mode.whole_blocks else 1
        self._tag_size, self._shortest, self._longest = mode.tag_size, mode.shortest, mode.longest
        self._counter_size = mode.counter_size
        self._half_counter = block_size * (1 << 8 * mode.counter_size) // 2

    def result_sizes(self, size: int, ivs: Sequence[bytes], decrypt: bool) -> tuple[int, int]:
        """As `Layout.result_sizes`, for this stage alone. `ivs` are those of all stages, or empty."""
        block = self.padded_block
        if decrypt:
            if block and (not size or size % block):
                raise DecryptionError(
                    f"A padded {self.spec.name} ciphertext is one or more blocks, "
                    f"a multiple of {block} bytes; got {size:,} bytes."
                )
            if size < self._tag_size:
                raise DecryptionError(
                    f"A ciphertext of {self.spec.name} ends in a tag of {self._tag_size} bytes; "
                    f"got {size} bytes."
                )
            size -= self._tag_size
        elif block:
            size += block - size % block

        if size % self._unit:
            raise ValueError(
                f"{self.spec.name} with padding=None needs a multiple of {self._unit} bytes; got {size:,}."
            )
        if not self._shortest <= size <= self._longest:
            limit = f"at least {self._shortest}" if size < self._shortest else f"at most {self._longest:,}"
            raise ValueError(f"A message of {self.spec.name} has {limit} bytes; got {size:,}.")
        if self._counter_size and ivs:
            # A counter whose top bit is clear has half of its range left, which saves working out the room.
            iv = ivs[self.stage]
            if iv[self._counter_size - 1] > 0x7F or size > self._half_counter:
                self.check_counter(size, iv)

        if decrypt:
            return size - block, size
        size += self._tag_size
        return size, size

    def check_counter(self, size: int, iv: bytes) -> None:
        if size > (room := self.spec.room_after(iv)):
            raise ValueError(
                f"The {8 * self._counter_size}-bit counter of {self.spec.name} would wrap: "
                f"this IV leaves room for {room:,} bytes; got {size:,}."
            )


class Layout:
    """What follows from a cipher's stages and padding alone."""

    def __init__(self, specs: tuple[Spec, ...], padded: bool) -> None:
        self.specs, self.padded = specs, padded
        self.stages = tuple(range(len(specs)))
        self.lengths = [Lengths(stage, spec, padded) for stage, spec in enumerate(specs)]
        self.with_counters = [each for each in self.lengths if each.spec.mode.counter_size]
        self.seekable = all(spec.mode.seekable for spec in specs)
        self._tag_sizes = sum(spec.mode.tag_size for spec in specs)
        self.authenticates = self._tag_sizes > 0
        self.alignment = math.lcm(*(spec.algorithm.block_size for spec in specs))
        self.most_growth = self._tag_sizes + sum(each.padded_block for each in self.lengths)

    def pads(self, spec: Spec) -> bool:
        return self.padded and spec.mode.whole_blocks

    def body(self, size: int, decrypt: bool) -> int:
        """The part of a message that every stage takes as it is."""
        if self.seekable and not self.most_growth:
            return size
        return max(0, size - self.most_growth if decrypt else size) // self.alignment * self.alignment

    def result_sizes(self, size: int, ivs: Sequence[bytes], decrypt: bool) -> tuple[int, int]:
        """The least and the most, which differ only while padding is unread. Refuses an impossible size.

        Without `ivs`, no counter is checked.
        """
        if not decrypt:
            return (size := self.encrypted_size(size, ivs)), size
        self.lengths[-1].result_sizes(size, ivs, decrypt)
        least = max(0, size - self.most_growth)
        # What an inner stage is given shows only later, but its counter must not wrap before then.
        for lengths in self.with_counters if ivs else ():
            lengths.check_counter(least, ivs[lengths.stage])
        return least, max(0, size - self._tag_sizes)

    def encrypted_size(self, size: int, ivs: Sequence[bytes] = ()) -> int:
        """Raises `ValueError` if a stage cannot take what it would be given."""
        for lengths in self.lengths:
            size, _ = lengths.result_sizes(size, ivs, False)
        return size

    def finish(
        self, tail: Any, body: int, streams: Sequence[Stream], ivs: Sequence[bytes], decrypt: bool
    ) -> None:
        """Take a `Tail` through the stages, whose streams stand at the end of `body` bytes."""
        for stage in self.stages[:: -1 if decrypt else 1]:
            spec, stream = self.specs[stage], streams[stage]
            block_size, tag = spec.algorithm.block_size, b""
            if decrypt:
                self.lengths[stage].result_sizes(body + len(tail), ivs, decrypt)  # It may be impossible.
                tag = tail.last(spec.mode.tag_size)
                tail.drop(len(tag))
            elif self.pads(spec):
                tail.extend(PADDINGS[block_size - len(tail) % block_size])
            if len(tail):
                tail.through(stream)
            if (ending := stream.finish(tag)) is None:
                raise wrong_tag(spec)
            tail.extend(ending)
            if decrypt and self.pads(spec):
                tail.drop(padding_length(tail.last(block_size), block_size, spec.name))


layout_for = functools.lru_cache(maxsize=256)(Layout)


def layout_of(name: str, padded: bool) -> Layout:
    return layout_for(parse(name), padded)


def wrong_tag(spec: Spec) -> DecryptionError:
    return DecryptionError(
        f"The tag of the {spec.name} ciphertext is wrong: the key, IV or aad is not the one "
        "it was made with, or the data was changed."
    )


def room_in(out: Any, least: int, most: int) -> Any:
    """The part of `out` that a result may fill."""
    if len(out) < least:
        size = f"{least:,}" if least == most else f"{least:,} or more"
        raise ValueError(f"out must hold the {size} bytes of the result; got room for {len(out):,}.")
    return out[:most]
