"""Ciphers with a stage that cannot seek: CBC, CFB, OFB, GCM and RC4, and cascades that hold one.

Each stage takes the body and then the tail. So bad padding or a bad tag shows only after the body has been
decrypted. The body is then encrypted again: no plaintext is left, and a message in place is not lost.
"""

from collections.abc import Sequence

from cipherbench import adapters
from cipherbench.adapters.protocol import Opener, Step, Stream
from cipherbench.messages.layout import Layout, Split, layout_of, wrong_tag
from cipherbench.messages.padding import pad, unpad
from cipherbench.messages.seekable import Seekable

Aads = Sequence[memoryview | None]


class Sequential:
    def __init__(self, layout: Layout, keys: list[bytes], backend: str, threads: int) -> None:
        self._layout, self._specs, self._keys = layout, layout.specs, keys
        self._backend, self._threads = backend, threads
        self._openers: dict[tuple[int, bool], Opener] = {}

    def prepare(self, decrypt: bool) -> None:
        nothing = memoryview(bytearray())
        for stage, spec in enumerate(self._specs):
            self._opener(stage, decrypt)(bytes(spec.iv_size), None).update(nothing, nothing)

    def split(self, source: memoryview, ivs: list[bytes], decrypt: bool) -> Split:
        layout, size = self._layout, len(source)
        body = layout.body(size, decrypt)
        if decrypt:
            layout.check_ciphertext(self._specs[-1], size, ivs[-1])
            least, most = max(0, size - layout.most_growth), size
        else:
            least = most = layout.encrypted_size(size, ivs)
        return Split(body, bytearray(source[body:]), least, most)

    def write(
        self,
        target: memoryview,
        source: memoryview,
        split: Split,
        ivs: list[bytes],
        aads: Aads,
        decrypt: bool,
    ) -> int:
        source, body, tail = source[: split.body], target[: split.body], split.tail
        if decrypt:
            self._decrypt(source, body, tail, ivs, aads, room=len(target))
        else:
            for stage, spec in enumerate(self._specs):
                if self._layout.pads(spec):
                    pad(tail, spec.algorithm.block_size)
                tail += (
                    self._run(stage, False, body if stage else source, body, tail, ivs, aads).finish(b"")
                    or b""
                )
        target[len(body) : len(body) + len(tail)] = tail
        return len(body) + len(tail)

    def _decrypt(
        self, source: memoryview, body: memoryview, tail: bytearray, ivs: list[bytes], aads: Aads, room: int
    ) -> None:
        undone: list[int] = []
        try:
            for stage, spec in reversed(list(enumerate(self._specs))):
                self._layout.check_ciphertext(spec, len(body) + len(tail), ivs[stage])
                tag_start = len(tail) - spec.mode.tag_size
                tag, tail[tag_start:] = bytes(tail[tag_start:]), b""
                stream = self._run(stage, True, body if undone else source, body, tail, ivs, aads)
                undone.append(stage)
                if stream.finish(tag) is None:
                    raise wrong_tag(spec)
                if self._layout.pads(spec):
                    unpad(tail, spec.algorithm.block_size, spec.name)
            if (size := len(body) + len(tail)) > room:
                raise ValueError(f"out must hold the {size:,} bytes of the result; got room for {room:,}.")
        except ValueError:
            for stage in reversed(undone):
                self._run(stage, False, body, body, bytearray(), ivs, aads)
            raise

    def _run(
        self,
        stage: int,
        decrypt: bool,
        source: memoryview,
        body: memoryview,
        tail: bytearray,
        ivs: list[bytes],
        aads: Aads,
    ) -> Stream:
        stream = self._opener(stage, decrypt)(ivs[stage], aads[stage])
        if source:
            stream.update(source, body)
        if tail:
            with memoryview(tail) as view:
                stream.update(view, view)
        return stream

    def _opener(self, stage: int, decrypt: bool) -> Opener:
        if (stage, decrypt) not in self._openers:
            step = Step.of(self._specs[stage], self._keys[stage], decrypt)
            prepare = (
                self._seeking if step.spec.mode.seekable else adapters.load(self._backend).prepare_stream
            )
            self._openers[stage, decrypt] = prepare(step)
        return self._openers[stage, decrypt]

    def _seeking(self, step: Step) -> Opener:
        """A seekable stage as a stream, which can still use threads."""
        stage = Seekable(layout_of(step.spec.name, False), [step.key], self._backend, self._threads)

        def start(iv: bytes, aad: memoryview | None) -> Stream:
            def update(source: memoryview, target: memoryview) -> None:
                nonlocal iv
                stage.run_body(source, target, [iv], step.decrypt)
                iv = step.spec.iv_at(iv, len(source))

            return Stream(update)

        return start
