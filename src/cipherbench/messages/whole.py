"""A whole message through one stage of a library, in the fewest calls to it.

`direct` has checked the arguments, all but the length of `target` and where it lies. As there, `run` returns
None for what the general way must do or explain. A source is bytes or a flat view.
"""

from typing import Any, cast

from cipherbench import adapters
from cipherbench.adapters.protocol import Library, Sealer, Step, Whole
from cipherbench.buffers import Buffer, fill_bytes, overlap
from cipherbench.errors import DecryptionError
from cipherbench.messages.layout import Layout, wrong_tag
from cipherbench.messages.padding import PADDINGS, padding_length


class _Stage:
    def __init__(self, runner: Any, layout: Layout, key: bytes, backend: str) -> None:
        [self._spec], self._runner, self._key = layout.specs, runner, key
        self._library = cast(Library, adapters.load(backend))
        self._short = self._library.WORTH_COPYING
        self._growth = layout.most_growth
        self._functions: list[Any] = [None, None]

    def prepare(self, decrypt: bool) -> None:
        if self._library.keeps_key(self._spec):
            self._function(decrypt)
        else:  # Nothing can be kept, but this is what a key costs.
            self._runner.prepare(decrypt)

    def _function(self, decrypt: bool) -> Any:
        if self._functions[decrypt] is None:
            step = Step.of(self._spec, self._key, decrypt)
            if self._spec.mode.tag_size:
                function = self._library.prepare_sealer(step)
            elif self._spec.mode.seekable:  # The general way shares it, so the key is scheduled only once.
                function = self._runner.transform((0,), decrypt)
            else:
                function = self._library.prepare_whole(step)
            self._functions[decrypt] = function
        return self._functions[decrypt]


class Tagged(_Stage):
    def run(self, source: Buffer, target: memoryview | None, iv: bytes, aad: Any, decrypt: bool) -> Any:
        size = len(source) - self._growth if decrypt else len(source) + self._growth
        if size < 0:
            return None
        sealer: Sealer = self._functions[decrypt] or self._function(decrypt)
        if target is not None:
            if len(target) != size:
                if len(target) < size:
                    return None
                target = target[:size]
            if type(source) is not bytes and overlap(source, target) is not None:
                if size > self._short:
                    return None
                target[:] = self.run(source, None, iv, aad, decrypt)
                return target
        if (result := sealer(source, target, iv, aad)) is None:
            if target is not None:
                target[:] = bytes(size)
            raise wrong_tag(self._spec)
        return result


class Untagged(_Stage):
    def run(self, source: Buffer, target: memoryview | None, iv: bytes, aad: None, decrypt: bool) -> Any:
        whole: Whole = self._functions[decrypt] or self._function(decrypt)
        size, block = len(source), self._growth  # Without padding, no block matters.
        if block and decrypt and not size:
            return None

        if target is None:
            if size > self._short:
                room = size + block - size % block if block and not decrypt else size
                return fill_bytes(room, self._fill, source, iv, decrypt)
            if not block:
                return whole(b"", None, iv, source)
            if not decrypt:
                return whole(b"", None, iv, b"".join((source, PADDINGS[block - size % block])))
            result = whole(b"", None, iv, source)
            return result[: -padding_length(result, block, self._spec.name)]

        if type(source) is not bytes and overlap(source, target):
            return None
        if block and decrypt:
            return self._unpadded(whole, source, target, iv)
        padding = PADDINGS[block and block - size % block]
        if len(target) < (end := size + len(padding)):
            return None
        if not block:
            whole(source, target, iv, b"")
        elif size <= self._short:
            whole(b"".join((source, padding)), target, iv, b"")
        else:
            source, body = memoryview(source), end - block
            target[body:end] = whole(source[:body], target, iv, b"".join((source[body:], padding)))
        return target if len(target) == end else target[:end]

    def _fill(self, blank: memoryview, source: Buffer, iv: bytes, decrypt: bool) -> int:
        return len(self.run(source, blank, iv, None, decrypt))

    def _unpadded(self, whole: Whole, source: Buffer, target: memoryview, iv: bytes) -> memoryview | None:
        """Nothing is left changed beyond the plaintext, whose end shows only in the last block."""
        size, block = len(source), self._growth
        body = size - block
        if len(target) >= size:  # One call is enough, if what the last block covers is put back.
            ending = target[body:size]
            before = ending.tobytes()
            whole(source, target, iv, b"")
            last, ending[:] = ending.tobytes(), before
        elif len(target) >= body:
            source = memoryview(source)
            last = whole(source[:body], target, iv, source[body:])
        else:
            return None
        try:
            end = size - padding_length(last, block, self._spec.name)
        except DecryptionError:
            self._undo(target[:body], iv)
            raise
        if len(target) < end:
            self._undo(target[:body], iv)
            return None
        if end > body:
            target[body:end] = last[: end - body]
        return target[:end]

    def _undo(self, plaintext: memoryview, iv: bytes) -> None:
        """Encrypted again, no plaintext is left, and a message in place is not lost."""
        self._function(False)(plaintext, plaintext, iv, b"")
