"""Any message through any stages, in one of three orders.

- Where every stage can seek, the tail goes first, so nothing is written until all is known to be in order.
  The body then takes one call to the back end, or is shared among threads.
- Where one cannot, the body goes first, and bad padding or a bad tag shows only after it has been decrypted.
  It is then encrypted again: no plaintext is left, and a message in place is not lost.
- Where one takes only whole messages, each stage makes a result of its own, and the last is handed over.
"""

import functools
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.protocol import Step, Stream, Transform
from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.messages.layout import Layout, Tail, layout_for, room_in, wrong_tag
from cipherbench.crypto.messages.threads import least_share, share_out
from cipherbench.errors import DecryptionError

Aads = Sequence[Buffer | None]
"""For each stage: bytes, a flat view or None."""


class Runner:
    """Keys are scheduled on first use, so that encrypting does not pay for decryption's schedule."""

    def __init__(self, layout: Layout, keys: list[bytes], backend: str, threads: int) -> None:
        self.layout, self.backend, self._specs, self._keys = (
            layout,
            registry.load(backend),
            layout.specs,
            keys,
        )
        self.backend_name, self.threads = backend, 1 if self.backend.TRAITS.on_gpu else threads
        self.least_share = least_share(self._specs, backend) if self.threads > 1 else sys.maxsize
        self._stages = layout.stages
        self._prepared: dict[tuple[str, Any, bool], Any] = {}

    def prepare(self, decrypt: bool) -> None:
        """Run each key schedule, even where the back end cannot keep it."""
        ivs, nothing = [bytes(spec.iv_size) for spec in self._specs], memoryview(bytearray())
        if self.layout.seekable:
            return self._seek(self._stages, nothing, nothing, ivs, decrypt)
        for stage, spec in enumerate(self._specs):
            if self.backend.in_parts(spec):
                self.open(stage, decrypt, ivs[stage], None).update(nothing, nothing)
            else:
                sizes = [spec.mode.shortest, spec.mode.shortest + spec.mode.tag_size]
                source, target = (memoryview(bytearray(size)) for size in sizes[:: -1 if decrypt else 1])
                with suppress(DecryptionError):
                    self._one_call(stage, source, target, ivs[stage], None, decrypt)

    def function(self, kind: str, stage: int, decrypt: bool) -> Any:
        """What the back end's `prepare_<kind>` makes of a stage."""
        if (function := self._prepared.get(name := (kind, stage, decrypt))) is None:
            prepare = getattr(self.backend, f"prepare_{kind}")
            function = self._prepared[name] = prepare(Step.of(self._specs[stage], self._keys[stage], decrypt))
        return function

    def transform(self, stages: tuple[int, ...], decrypt: bool) -> Transform:
        """Of seekable stages, in the order in which they run."""
        if (transform := self._prepared.get(name := ("transform", stages, decrypt))) is None:
            steps = [Step.of(self._specs[stage], self._keys[stage], decrypt) for stage in stages]
            transform = self._prepared[name] = self.backend.prepare(steps)
        return transform

    def shortcut(self, decrypt: bool, longest: int) -> Any:
        """Of a lone stage that is not padded. False if the back end has none."""
        if not hasattr(self.backend, "shortcut_to"):
            return False
        [spec], kind = self._specs, "sealer" if self.layout.authenticates else "whole"
        prepared = self.transform((0,), decrypt) if spec.mode.seekable else self.function(kind, 0, decrypt)
        return self.backend.shortcut_to(prepared, Step.of(spec, self._keys[0], decrypt), longest)

    def open(self, stage: int, decrypt: bool, iv: bytes, aad: memoryview | None) -> Stream:
        """One stage at the start of a message. One that can seek still uses threads."""
        spec = self._specs[stage]
        if not spec.mode.seekable:
            return self.function("stream", stage, decrypt)(iv, aad)

        def update(source: memoryview, target: memoryview) -> None:
            nonlocal iv
            self._seek((stage,), source, target, [iv], decrypt)
            iv = spec.iv_at(iv, len(source))

        return Stream(update)

    @functools.cached_property
    def alone(self) -> list["Runner"]:
        """One for each stage."""
        return [
            Runner(layout_for((spec,), self.layout.padded), [key], self.backend_name, self.threads)
            for spec, key in zip(self._specs, self._keys, strict=True)
        ]

    def run(
        self,
        source: memoryview,
        target: memoryview | None,
        most: int,
        ivs: list[bytes],
        aads: Aads,
        decrypt: bool,
    ) -> bytes | memoryview:
        """A call that has passed the door, in place or apart. The result has at most `most` bytes."""
        if not all(map(self.backend.in_parts, self._specs)):
            result = self._whole(source, most, ivs, aads, decrypt)
            if target is None:
                return result
            written: memoryview = room_in(target, len(result), len(result))
            written[:] = result
            return written

        body = self.layout.body(len(source), decrypt)
        tail = Tail(source[body:])
        if self.layout.seekable:
            most = self._tail_first(tail, body, ivs, decrypt)
            target = None if target is None else room_in(target, most, most)
        if target is None:
            return fill_bytes(most, self._write, source[:body], tail, ivs, aads, decrypt)
        return target[: self._write(target, source[:body], tail, ivs, aads, decrypt)]

    def run_on_card(self, source: Any, target: Any, ivs: list[bytes], decrypt: bool) -> Any:
        """From one `device.Memory` to another, or to a new one. Returns the part that was written.

        This belongs inside `with device.current():`.
        """
        from cipherbench.crypto.backends.cuda import arrays, device

        body = self.layout.body(len(source), decrypt)
        tail = arrays.Tail(source[body:], self.layout.alignment + self.layout.most_growth)
        size = self._tail_first(tail, body, ivs, decrypt)
        target = device.allocate(size, 1)[0] if target is None else room_in(target, size, size)
        self._seek(self._stages, source[:body], target[:body], ivs, decrypt)
        arrays.copy(target[body:], tail.memory())
        return target

    def _tail_first(self, tail: Any, body: int, ivs: list[bytes], decrypt: bool) -> int:
        """Returns the size of the whole result."""
        if self.layout.most_growth:
            at_tail = [spec.iv_at(iv, body) for spec, iv in zip(self._specs, ivs, strict=True)]
            streams = [self.open(stage, decrypt, iv, None) for stage, iv in enumerate(at_tail)]
            self.layout.finish(tail, body, streams, ivs, decrypt)
        return body + len(tail)

    def _write(
        self, target: memoryview, body: memoryview, tail: Tail, ivs: list[bytes], aads: Aads, decrypt: bool
    ) -> int:
        written = target[: len(body)]
        if not self.layout.seekable:
            streams = self._streamed(body, written, ivs, aads, decrypt)
            try:
                self.layout.finish(tail, len(body), streams, ivs, decrypt)
                room_in(target, len(body) + len(tail), len(body) + len(tail))
            except ValueError:
                if decrypt:
                    self._streamed(written, written, ivs, aads, False)
                raise
        elif body:
            self._seek(self._stages, body, written, ivs, decrypt)
        target[len(body) : len(body) + len(tail)] = tail
        return len(body) + len(tail)

    def _streamed(
        self, body: memoryview, target: memoryview, ivs: list[bytes], aads: Aads, decrypt: bool
    ) -> list[Stream]:
        streams = [self.open(stage, decrypt, ivs[stage], aads[stage]) for stage in self._stages]
        for stream in streams[:: -1 if decrypt else 1] if body else ():
            stream.update(body, target)
            body = target
        return streams

    def _seek(
        self, stages: tuple[int, ...], source: Any, target: Any, ivs: list[bytes], decrypt: bool
    ) -> None:
        if decrypt:
            stages, ivs = stages[::-1], ivs[::-1]
        transform = self.transform(stages, decrypt)
        if len(source) < 2 * self.least_share:
            transform(source, target, *ivs)
            return

        def run_span(start: int, stop: int) -> None:
            span_ivs = [self._specs[stage].iv_at(iv, start) for stage, iv in zip(stages, ivs, strict=True)]
            transform(source[start:stop], target[start:stop], *span_ivs)

        share_out(run_span, len(source), self.layout.alignment, self.threads, self.least_share)

    def _whole(self, source: memoryview, size: int, ivs: list[bytes], aads: Aads, decrypt: bool) -> bytes:
        """`size` is that of a lone stage's result."""
        if len(self._specs) > 1:
            result: Buffer = source
            for stage in self._stages[:: -1 if decrypt else 1]:
                _, most = self.layout.lengths[stage].result_sizes(len(result), ivs, decrypt)
                alone = self.alone[stage]
                result = alone.run(memoryview(result), None, most, [ivs[stage]], [aads[stage]], decrypt)
            return result
        if (given := max(len(source), len(aads[0] or b""))) > (limit := self.backend.TRAITS.longest_call):
            raise ValueError(
                f"{self.backend_name} takes at most {limit:,} bytes of {self._specs[0].name}; got {given:,}."
            )

        def write(target: memoryview) -> int:
            self._one_call(0, source, target, ivs[0], aads[0], decrypt)
            return size

        return fill_bytes(size, write)

    def _one_call(
        self, stage: int, source: memoryview, target: memoryview, iv: bytes, aad: Any, decrypt: bool
    ) -> None:
        if not self._specs[stage].mode.tag_size:
            self.function("whole", stage, decrypt)(source, target, iv, b"")
        elif self.function("sealer", stage, decrypt)(source, target, iv, aad) is None:
            raise wrong_tag(self._specs[stage])
