"""A message that is too long to hold, taken a chunk at a time. Its length is known from the start."""

from collections.abc import Sequence

from cipherbench.crypto.backends.protocol import Step, Stream
from cipherbench.crypto.messages.layout import Layout, Tail, layout_for
from cipherbench.crypto.messages.runner import Runner


def open_stream(step: Step, iv: bytes, backend: str, threads: int = 1) -> Stream:
    """One stage at the start of a message. The back end must take it `in_parts`."""
    return Runner(layout_for((step.spec,), False), [step.key], backend, threads).open(
        0, step.decrypt, iv, None
    )


class Chunked:
    """Give `update` the first `body` bytes, in multiples of the layout's alignment, and `finish` the rest.

    A bad tag or bad padding shows only in `finish`, when the body has been handed out. That suits a
    measurement, and is why `Cipher` does not offer this.
    """

    def __init__(
        self, layout: Layout, streams: Sequence[Stream], ivs: list[bytes], size: int, decrypt: bool
    ) -> None:
        layout.result_sizes(size, ivs, decrypt)
        self.size, self.body, self.alignment = size, layout.body(size, decrypt), layout.alignment
        self._layout, self._streams, self._ivs, self._decrypt = layout, streams, ivs, decrypt

    def update(self, source: memoryview, target: memoryview) -> None:
        for stream in self._streams[:: -1 if self._decrypt else 1]:
            stream.update(source, target)
            source = target

    def finish(self, rest: bytearray) -> bytearray:
        self._layout.finish(tail := Tail(rest), self.body, self._streams, self._ivs, self._decrypt)
        return tail
