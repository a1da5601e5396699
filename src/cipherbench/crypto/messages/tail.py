"""The last few bytes of a message that goes in parts. Only they gain or lose padding and tags."""

from collections.abc import Sequence
from typing import Protocol

from cipherbench.crypto.backends.contract import Stream
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.limits import Limits
from cipherbench.crypto.messages.layout import Layout
from cipherbench.crypto.padding import padding_for, padding_length
from cipherbench.errors import DecryptionError


class Tail(Protocol):
    """A copy of the end of a message, which can grow and shrink. It lies on the host or on a GPU."""

    def __len__(self) -> int: ...

    def last(self, count: int) -> bytes:
        """Read so many bytes from the end."""

    def drop(self, count: int) -> None:
        """Remove so many bytes from the end."""

    def extend(self, more: bytes, /) -> None:
        """Append these bytes."""

    def pass_through(self, stream: Stream) -> None:
        """Replace the content by what the stream makes of it."""


class HostTail(bytearray):
    """A `Tail` in ordinary memory."""

    def last(self, count: int) -> bytes:
        return bytes(self[len(self) - count :])

    def drop(self, count: int) -> None:
        del self[len(self) - count :]

    def pass_through(self, stream: Stream) -> None:
        # The stream gets a copy, since a debugger that kept its view would stop this from being resized.
        copy = memoryview(bytearray(self))
        stream.update(copy, copy)
        self[:] = copy


def finish(
    tail: Tail, body: int, layout: Layout, streams: Sequence[Stream], ivs: Sequence[bytes], decrypt: bool
) -> None:
    """Turn the tail of a message into the tail of its result. Each stage's stream has taken `body` bytes."""
    for stage in layout.order(decrypt):
        limits = layout.limits[stage]
        if decrypt:
            # Only now is the length of an inner stage's input known, and it may be an impossible one.
            limits.result_sizes(body + len(tail), ivs[stage], decrypt)
            _decrypt(tail, limits, streams[stage])
        else:
            _encrypt(tail, limits, streams[stage])


def _encrypt(tail: Tail, limits: Limits, stream: Stream) -> None:
    if limits.padded_block:
        tail.extend(padding_for(len(tail), limits.padded_block))
    if len(tail):
        tail.pass_through(stream)
    if limits.tag_size:
        tail.extend(stream.finish(b"") or b"")


def _decrypt(tail: Tail, limits: Limits, stream: Stream) -> None:
    tag = tail.last(limits.tag_size)
    tail.drop(len(tag))
    if len(tail):
        tail.pass_through(stream)
    if limits.tag_size and stream.finish(tag) is None:
        raise wrong_tag(limits.spec)
    if block := limits.padded_block:
        tail.drop(padding_length(tail.last(block), block, limits.spec.name))


def wrong_tag(spec: Spec) -> DecryptionError:
    return DecryptionError(
        f"The tag of the {spec.name} ciphertext is wrong: the key, IV or aad is not the one "
        "it was made with, or the data was changed."
    )
