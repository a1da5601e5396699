"""The reference ciphertext for RC6, which no library has.

Plain Python is too slow to encrypt a long message. So `numba-scalar` encrypts it, and plain Python checks
spans of the result: all of a message of up to 128 KiB, and as much of a longer one.
"""

import random
from collections.abc import Iterator

from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.catalog import Spec
from cipherbench.crypto.messages.chunked import open_stream
from cipherbench.measure.verify import rc6_reference
from cipherbench.measure.verify.rc6_reference import BLOCK
from cipherbench.measure.verify.references import PLAIN_PYTHON
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import KiB

BACKEND = "numba-scalar"
_SPAN = KiB
_SAMPLED_SPANS = 128
_HEAD = 8 * BLOCK
"""This much is also checked at the start of every piece, where a stream's state is carried over."""


class CheckedRC6:
    """Encrypts one message of about `size` bytes, which `update` may be given in several pieces."""

    def __init__(self, spec: Spec, key: bytes, iv: bytes, size: int) -> None:
        self._spec = spec
        self._iv = iv
        self._stream = open_stream(Step.of(spec, key, False), iv, BACKEND)
        self._round_keys = rc6_reference.key_schedule(key)
        every_span = range(0, size, _SPAN)
        sampled = random.Random(size).sample(every_span, min(_SAMPLED_SPANS, len(every_span)))
        self._span_starts = sorted({0, *sampled, *every_span[-2:]})
        self._done = 0
        self._last_plaintext_block = b""
        self._last_ciphertext_block = b""

    def update(self, source: memoryview, target: memoryview) -> None:
        """Encrypt and check the next piece. Every piece but the last must be a whole number of blocks."""
        if not source:
            return
        # The plaintext is copied first, since a later stage of a cascade is encrypted in place.
        spans = [
            (start, _block_before(start, source, self._last_plaintext_block), bytes(source[start:stop]))
            for start, stop in self._spans_in_piece(len(source))
        ]
        self._last_plaintext_block = bytes(source[-BLOCK:])
        self._stream.update(source, target)

        for start, plaintext_before, plaintext in spans:
            before = (plaintext_before, _block_before(start, target, self._last_ciphertext_block))
            position = self._done + start
            expected = rc6_reference.encrypt_span(
                self._round_keys, self._spec.mode.name, self._iv, position, plaintext, before
            )
            problem = f"{self._spec.name} on {BACKEND} disagrees with {PLAIN_PYTHON} from byte {position:,}"
            require_equal(target[start : start + len(expected)], expected, problem)
        self._last_ciphertext_block = bytes(target[-BLOCK:])
        self._done += len(source)

    def _spans_in_piece(self, size: int) -> Iterator[tuple[int, int]]:
        """Yield the start and the stop of each span to check, counted from the start of the next piece."""
        yield 0, min(_HEAD, size)
        for span_start in self._span_starts:
            start = span_start - self._done
            if -_SPAN < start < size:
                yield max(start, 0), min(start + _SPAN, size)


def _block_before(start: int, piece: memoryview, end_of_last_piece: bytes) -> bytes:
    return bytes(piece[start - BLOCK : start]) if start else end_of_last_piece


def encrypt(
    spec: Spec, key: bytes, iv: bytes, padded: bool, message: memoryview, out: memoryview
) -> memoryview:
    """Encrypt a whole message into `out`, which may be the message's own buffer, and return that part."""
    body = len(message) - len(message) % BLOCK
    tail = bytes(message[body:])
    if padded and spec.mode.whole_blocks:
        # The padding is written out here, so that the reference does not share it with what it checks.
        missing = BLOCK - len(tail)
        tail += bytes([missing]) * missing
    checked = CheckedRC6(spec, key, iv, len(message))
    checked.update(message[:body], out[:body])
    checked.update(memoryview(tail), out[body : body + len(tail)])
    return out[: body + len(tail)]
