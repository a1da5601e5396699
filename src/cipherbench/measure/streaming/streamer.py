"""Passing a long message through a cipher in chunks: timed from file to file, or untimed for a check."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.buffers import byte_view
from cipherbench.crypto.messages.chunked import Chunked, open_stream
from cipherbench.crypto.messages.layout import layout_of
from cipherbench.measure.case import CHUNK, Case
from cipherbench.measure.inputs import Read
from cipherbench.measure.streaming.scratch_files import FilePair, read_exactly, release_from_cache, write_all
from cipherbench.measure.timing import Reading, wall_clock
from cipherbench.sizes import KiB, MiB

_MOST_CHUNKS = 32
"""The timed loop reads a chunk for each thread at a time, but at most this many, which bounds its memory."""
_IN_FLIGHT = 16 * MiB
"""Each release of written pages reaches back this far, to free those that have since reached the disk."""
_UNTIMED_CHUNK = 448 * KiB
"""Checks use other chunks than the timed loop, so that a fault between chunks is not the same in both."""


class Split(NamedTuple):
    """Where the time of one pass over a file went. Writing includes the flush."""

    read_seconds: float
    cipher_seconds: float
    write_seconds: float


class Streamer:
    """The loop that is timed: read, encrypt or decrypt, write, and flush. Without a case, it only copies.

    With `write_behind`, each chunk starts for the disk as soon as it is written. The disk then works while
    the next is encrypted, little is left to flush, and the output does not fill the system's cache.
    """

    def __init__(self, case: Case | None, write_behind: bool = True) -> None:
        self._case = case
        self._write_behind = write_behind
        self._chunk_size = CHUNK * min(case.threads if case else 1, _MOST_CHUNKS)

    def time(self, files: FilePair, loops: int = 1) -> Reading:
        """Time `loops` passes, each into an empty output. The reading returns the last pass's `Split`."""
        size = min(self._chunk_size, files.input_size)
        chunk = memoryview(bytearray(size))
        result = memoryview(bytearray(size))
        passes = []
        for _ in range(loops):
            files.rewind()
            passes.append(wall_clock(lambda: self._one_pass(files, chunk, result), 1))
        return Reading(
            seconds=sum(each.seconds for each in passes) / loops,
            cpu_seconds=sum(each.cpu_seconds for each in passes) / loops,
            returned=passes[-1].returned,
        )

    def _one_pass(self, files: FilePair, chunk: memoryview, result: memoryview) -> Split:
        clock = time.perf_counter
        size = files.input_size
        message = start_message(self._case, size, self._case.operation) if self._case else None
        body = message.body if message else size
        read_seconds = cipher_seconds = write_seconds = 0.0
        for start in range(0, body, self._chunk_size):
            count = min(self._chunk_size, body - start)
            began = clock()
            read_exactly(files.source, chunk[:count])
            after_reading = clock()
            if message:
                message.update(chunk[:count], result[:count])
            after_cipher = clock()
            write_all(files.target, result[:count] if message else chunk[:count])
            if self._write_behind:
                release_from_cache(files.target, max(0, start - _IN_FLIGHT), start + count)
            read_seconds += after_reading - began
            cipher_seconds += after_cipher - after_reading
            write_seconds += clock() - after_cipher

        tail = message.finish(bytearray(files.source.read())) if message else b""
        began = clock()
        write_all(files.target, memoryview(tail))
        os.fsync(files.target.fileno())
        write_seconds += clock() - began
        return Split(read_seconds, cipher_seconds, write_seconds)


def start_message(case: Case, size: int, operation: str) -> Chunked:
    """Start to encrypt or decrypt a message of `size` bytes on the case's own back end."""
    decrypt = operation == "decrypt"
    ivs = [iv or b"" for iv in case.ivs]
    streams = [
        open_stream(Step.of(spec, key, decrypt), iv, case.backend, case.threads)
        for spec, key, iv in zip(case.specs, case.keys, ivs, strict=True)
    ]
    return Chunked(layout_of(case.cipher, case.padding is not None), streams, ivs, size, decrypt)


def chunks_of(read: Read, size: int) -> Iterator[memoryview]:
    """Yield the first `size` bytes that `read` gives."""
    for start in range(0, size, _UNTIMED_CHUNK):
        yield byte_view(read(start, min(_UNTIMED_CHUNK, size - start)), "data")


def passed_through(message: Chunked, read: Read) -> Iterator[memoryview]:
    """Feed a message that has been started, and yield its result. A chunk is valid only until the next."""
    result = memoryview(bytearray(min(_UNTIMED_CHUNK, message.body)))
    for chunk in chunks_of(read, message.body):
        message.update(chunk, result[: len(chunk)])
        yield result[: len(chunk)]
    tail = byte_view(read(message.body, message.size - message.body), "data")
    yield memoryview(message.finish(bytearray(tail)))
