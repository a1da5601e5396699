"""Verifying a file of any size, a chunk at a time."""

import zlib
from collections.abc import Iterable, Iterator

from cipherbench.adapters.protocol import Step, Stream
from cipherbench.buffers import byte_view
from cipherbench.errors import VerificationError
from cipherbench.measure import rc6_reference
from cipherbench.measure.case import Case
from cipherbench.measure.inputs import Read
from cipherbench.measure.verification import PLAIN_PYTHON, referees, require_equal
from cipherbench.messages.chunked import Chunked, open_stream
from cipherbench.messages.layout import layout_of
from cipherbench.sizes import KiB

_CHUNK = 448 * KiB
"""Not the timed loop's, so that a fault at the seam between two chunks cannot be the same in both."""
_RC6_SPAN = 128


def chunks_of(read: Read, size: int) -> Iterator[memoryview]:
    for start in range(0, size, _CHUNK):
        yield byte_view(read(start, min(_CHUNK, size - start)), "data")


def passed_through(message: Chunked, read: Read) -> Iterator[memoryview]:
    """The result, in chunks that are each good until the next is asked for."""
    result = memoryview(bytearray(min(_CHUNK, message.body)))
    for chunk in chunks_of(read, message.body):
        message.update(chunk, result[: len(chunk)])
        yield result[: len(chunk)]
    tail = byte_view(read(message.body, message.size - message.body), "data")
    yield memoryview(message.finish(bytearray(tail)))


def independent_ciphertext(case: Case, read: Read, size: int) -> Iterator[memoryview]:
    """By the case's referees."""
    ivs, streams = [iv or b"" for iv in case.ivs], []
    for spec, key, iv, referee in zip(case.specs, case.keys, ivs, referees(case), strict=True):
        step = Step.of(spec, key, False)
        streams.append(_checked_rc6(step, iv) if referee == PLAIN_PYTHON else open_stream(step, iv, referee))
    layout = layout_of(case.cipher, case.padding is not None)
    return passed_through(Chunked(layout, streams, ivs, size, False), read)


def _checked_rc6(step: Step, iv: bytes) -> Stream:
    """What `numba-scalar` makes, once plain Python agrees on the start of every chunk and on the tail."""
    stream, round_keys = open_stream(step, iv, "numba-scalar"), rc6_reference.key_schedule(step.key)
    start, before = 0, (b"", b"")

    def update(source: memoryview, target: memoryview) -> None:
        nonlocal start, before
        head, last = bytes(source[:_RC6_SPAN]), bytes(source[-rc6_reference.BLOCK :])
        stream.update(source, target)
        expected = rc6_reference.encrypt_span(round_keys, step.spec.mode.name, iv, start, head, before)
        problem = f"{step.spec.name} on numba-scalar disagrees with {PLAIN_PYTHON} from byte {start:,}"
        require_equal(target[: len(head)], expected, problem)
        start, before = start + len(source), (last, bytes(target[-rc6_reference.BLOCK :]))

    return Stream(update)


def require_content(read: Read, size: int, expected: Iterable[memoryview], problem: str) -> int:
    """The `size` bytes that `read` gives must be those of the chunks. Returns their `checksum`."""
    start = value = 0
    for chunk in expected:
        if start + len(chunk) <= size:
            require_equal(read(start, len(chunk)), chunk, f"{problem}, counting from byte {start:,}")
        start, value = start + len(chunk), zlib.crc32(chunk, value)
    if start != size:
        raise VerificationError(f"{problem}: it gave {size:,} bytes, not {start:,}.")
    return value


def checksum(read: Read, size: int) -> int:
    value = 0
    for chunk in chunks_of(read, size):
        value = zlib.crc32(chunk, value)
    return value
