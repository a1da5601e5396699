"""Where a message's body ends, how long its result will be, and what padding and tags do to its tail."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from cipherbench.adapters.protocol import Stream
from cipherbench.catalog import Spec, parse
from cipherbench.errors import DecryptionError
from cipherbench.messages.padding import PADDINGS, padding_length


class Tail(bytearray):
    """The end of a message. `cuda.arrays.Tail` is the same on a card."""

    def last(self, count: int) -> bytes:
        return bytes(self[len(self) - count :])

    def drop(self, count: int) -> None:
        del self[len(self) - count :]

    def through(self, stream: Stream) -> None:
        with memoryview(self) as view:
            stream.update(view, view)


class Layout:
    """What follows from a cipher's stages and padding alone."""

    def __init__(self, specs: tuple[Spec, ...], padded: bool) -> None:
        self.specs, self.padded = specs, padded
        self.stages = tuple(range(len(specs)))
        self.seekable = all(spec.mode.seekable for spec in specs)
        self.authenticates = any(spec.mode.tag_size for spec in specs)
        self.alignment = math.lcm(*(spec.algorithm.block_size for spec in specs))
        self.most_growth = sum(
            spec.algorithm.block_size if self.pads(spec) else spec.mode.tag_size for spec in specs
        )

    def pads(self, spec: Spec) -> bool:
        return self.padded and spec.mode.whole_blocks

    def body(self, size: int, decrypt: bool) -> int:
        """The part of a message that every stage takes as it is."""
        if self.seekable and not self.most_growth:
            return size
        return max(0, size - self.most_growth if decrypt else size) // self.alignment * self.alignment

    def result_sizes(self, size: int, ivs: Sequence[bytes], decrypt: bool) -> tuple[int, int]:
        """The least and the most, which differ only while padding is unread. Refuses an impossible size."""
        if not decrypt:
            return (size := self.encrypted_size(size, ivs)), size
        self.check_ciphertext(self.specs[-1], size, ivs[-1])
        tags = sum(spec.mode.tag_size for spec in self.specs)
        return max(0, size - self.most_growth), max(0, size - tags)

    def encrypted_size(self, size: int, ivs: Sequence[bytes] = ()) -> int:
        """Raises `ValueError` if a stage cannot take what it would be given."""
        for stage, spec in enumerate(self.specs):
            if self.pads(spec):
                size += spec.algorithm.block_size - size % spec.algorithm.block_size
            _check_length(spec, size, ivs[stage] if ivs else b"")
            size += spec.mode.tag_size
        return size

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
        _check_length(spec, size - spec.mode.tag_size, iv)

    def finish(
        self, tail: Any, body: int, streams: Sequence[Stream], ivs: Sequence[bytes], decrypt: bool
    ) -> None:
        """Take a `Tail` through the stages, whose streams stand at the end of `body` bytes."""
        for spec, stream, iv in list(zip(self.specs, streams, ivs, strict=True))[:: -1 if decrypt else 1]:
            block_size, tag = spec.algorithm.block_size, b""
            if decrypt:
                self.check_ciphertext(spec, body + len(tail), iv)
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


def _check_length(spec: Spec, size: int, iv: bytes) -> None:
    mode, block_size = spec.mode, spec.algorithm.block_size
    if mode.whole_blocks and size % block_size:
        raise ValueError(
            f"{spec.name} with padding=None needs a multiple of {block_size} bytes; got {size:,}."
        )
    if not mode.shortest <= size <= mode.longest:
        limit = f"at least {mode.shortest}" if size < mode.shortest else f"at most {mode.longest:,}"
        raise ValueError(f"A message of {spec.name} has {limit} bytes; got {size:,}.")
    if iv and mode.counter_size and size > (room := spec.room_after(iv)):
        raise ValueError(
            f"The {8 * mode.counter_size}-bit counter of {spec.name} would wrap: "
            f"this IV leaves room for {room:,} bytes; got {size:,}."
        )
