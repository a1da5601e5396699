"""Taking a message through its stages in two parts: a body of whole blocks, and then a short tail.

The body goes straight from the caller's buffer to the result, so memory does not grow with the message.
"""

import functools
from collections.abc import Sequence
from typing import Any

from cipherbench.crypto.backends.contract import Cascade, Stream
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.messages.arguments import Aads, room_in
from cipherbench.crypto.messages.keyed import KeyedCipher
from cipherbench.crypto.messages.rollback import Rollback
from cipherbench.crypto.messages.tail import HostTail, finish
from cipherbench.crypto.messages.threads import run_in_threads

_CACHED_CHUNK = 1 << 20
"""All stages of a cascade run over this much before going on, so that the later ones read from the cache."""


class InParts:
    """One direction of a cipher whose stages all take a message in parts."""

    def __init__(self, cipher: KeyedCipher, decrypt: bool) -> None:
        self._cipher = cipher
        self.layout = cipher.layout
        self.decrypt = decrypt
        self._order = cipher.layout.order(decrypt)
        self.fused: Cascade | None = None
        """The back end's own way through a whole cascade, if it has one."""
        if self.layout.seekable and len(self._order) > 1:
            self.fused = cipher.backend.prepare_cascade(
                [cipher.step(stage, decrypt) for stage in self._order]
            )

    def run(
        self, source: Buffer, target: memoryview, ivs: Sequence[bytes], aads: Aads, in_place: Rollback | None
    ) -> int:
        """Run the body and then the tail. The arguments and the result are those of `MessagePath.run`."""
        source = memoryview(source)
        body = self.layout.body(len(source), self.decrypt)
        tail = HostTail(source[body:])
        written = target[:body]
        streams = self.run_body(source[:body], written, ivs, aads)
        if in_place is not None:  # Bad padding or a wrong tag shows only in the tail.
            in_place.add_inverse(functools.partial(self._undo_body, written, ivs, aads))
        if len(tail) or self.layout.most_growth:
            finish(tail, body, self.layout, streams, ivs, self.decrypt)
        size = body + len(tail)
        room_in(target, size, size)[body:] = tail
        return size

    def run_body(self, source: Any, target: Any, ivs: Sequence[bytes], aads: Aads) -> list[Stream]:
        """Take the body through every stage. Returns each stage's stream, ready for the tail."""
        if self.layout.seekable:
            if len(source):
                self._run_seekable(self._order, source, target, ivs)
            return self.streams_at(len(source), ivs)
        streams = [self.open(stage, ivs, aads[stage]) for stage in range(len(ivs))]
        if len(source):
            for stage in self._order:
                streams[stage].update(source, target)
                source = target
        return streams

    def streams_at(self, offset: int, ivs: Sequence[bytes]) -> list[Stream]:
        """Each seekable stage's stream, starting `offset` bytes into the message."""
        ivs = self._ivs_at(offset, ivs)
        return [self.open(stage, ivs, None) for stage in range(len(ivs))]

    def open(self, stage: int, ivs: Sequence[bytes], aad: Buffer | None) -> Stream:
        """Start a message in one stage. The stream of a seekable stage still uses threads."""
        if not self.layout.specs[stage].mode.seekable:
            return self._cipher.prepared(stage, self.decrypt).stream(ivs[stage], aad)
        offset = 0

        def update(source: memoryview, target: memoryview) -> None:
            nonlocal offset
            self._run_seekable([stage], source, target, self._ivs_at(offset, ivs))
            offset += len(source)

        return Stream(update)

    def _undo_body(self, written: memoryview, ivs: Sequence[bytes], aads: Aads) -> None:
        InParts(self._cipher, not self.decrypt).run_body(written, written, ivs, aads)

    def _run_seekable(self, stages: Sequence[int], source: Any, target: Any, ivs: Sequence[bytes]) -> None:
        """Run seekable stages. A long message is divided among threads, each with its own IV."""
        cipher = self._cipher
        if len(source) < 2 * cipher.bytes_per_thread:
            self._run_span(stages, source, target, ivs)
            return

        def run_span(start: int, stop: int) -> None:
            self._run_span(stages, source[start:stop], target[start:stop], self._ivs_at(start, ivs))

        for stage in stages:  # Otherwise each thread might run the key schedule.
            cipher.prepared(stage, self.decrypt)
        run_in_threads(run_span, len(source), self.layout.alignment, cipher.threads, cipher.bytes_per_thread)

    def _run_span(self, stages: Sequence[int], source: Any, target: Any, ivs: Sequence[bytes]) -> None:
        """Run seekable stages in this thread. Those after the first work in place."""
        if self.fused and len(stages) > 1:
            self.fused(source, target, [ivs[stage] for stage in stages])
            return
        chunk_size = _CACHED_CHUNK if len(stages) > 1 else self._cipher.backend.TRAITS.longest_call
        if len(source) > chunk_size:
            chunk_size -= chunk_size % self.layout.alignment
            for start in range(0, len(source), chunk_size):
                chunk = slice(start, start + chunk_size)
                self._run_span(stages, source[chunk], target[chunk], self._ivs_at(start, ivs))
            return
        for stage in stages:
            self._cipher.prepared(stage, self.decrypt).run(source, target, ivs[stage], None)
            source = target

    def _ivs_at(self, offset: int, ivs: Sequence[bytes]) -> Sequence[bytes]:
        """The IVs with which the seekable stages continue from `offset`. The others' are not used."""
        if not offset or not any(ivs):
            return ivs
        return [spec.iv_at(iv, offset) for spec, iv in zip(self.layout.specs, ivs, strict=True)]
