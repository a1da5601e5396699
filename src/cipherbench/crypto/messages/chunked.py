"""A message that is too long to hold in memory, taken a chunk at a time. Its length is known beforehand."""

from collections.abc import Sequence

from cipherbench.crypto.backends.contract import Step, Stream
from cipherbench.crypto.messages.in_parts import InParts
from cipherbench.crypto.messages.keyed import KeyedCipher
from cipherbench.crypto.messages.layout import Layout, layout_for
from cipherbench.crypto.messages.tail import HostTail, finish


def open_stream(step: Step, iv: bytes, backend: str, threads: int = 1) -> Stream:
    """Start a message in one stage. The back end must take that cipher in parts."""
    cipher = KeyedCipher(layout_for((step.spec,), False), [step.key], backend, threads)
    return InParts(cipher, step.decrypt).open(0, [iv], None)


class Chunked:
    """Give `update` the first `body` bytes, in multiples of `alignment`, and give `finish` the rest.

    A wrong tag or bad padding shows only in `finish`, after the body's plaintext has been handed out. That
    is unsafe for real data, which is why `Cipher` does not offer this.
    """

    def __init__(
        self, layout: Layout, streams: Sequence[Stream], ivs: list[bytes], size: int, decrypt: bool
    ) -> None:
        layout.result_sizes(size, ivs, decrypt)  # This refuses an impossible size.
        self.size = size
        self.body = layout.body(size, decrypt)
        self.alignment = layout.alignment
        self._layout = layout
        self._streams = streams
        self._ivs = ivs
        self._decrypt = decrypt

    def update(self, source: memoryview, target: memoryview) -> None:
        """Take the next chunk of the body through every stage."""
        for stage in self._layout.order(self._decrypt):
            self._streams[stage].update(source, target)
            source = target

    def finish(self, rest: bytearray) -> bytearray:
        """Take what follows the body, and return the end of the result."""
        tail = HostTail(rest)
        finish(tail, self.body, self._layout, self._streams, self._ivs, self._decrypt)
        return tail
