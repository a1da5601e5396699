"""The usual call to one stage, in as few steps as Python allows, and the fewest calls to the back end.

The `Runner` costs as much as AES does on 100 KiB. This takes only calls that are plainly in order, and leaves
the rest to it untouched, so mistakes in the arguments are still explained in one place.
"""

from pickle import PickleBuffer
from typing import Any

from cipherbench.adapters.protocol import Sealer, Transform, Whole
from cipherbench.buffers import Buffer, byte_view, fill_bytes, overlap
from cipherbench.messages.layout import wrong_tag
from cipherbench.messages.padding import PADDINGS, padding_length
from cipherbench.messages.runner import Runner, room_in

SHORT = 4096
"""Bytes. Copying this much is quicker than setting a tail apart."""
_TINY = 1024
"""And this much, than asking where a buffer lies."""


class Direct:
    """Each method returns the result, or None with nothing changed. A source is bytes or a flat view."""

    def __init__(self, runner: Runner) -> None:
        [spec], traits = runner.layout.specs, runner.backend.TRAITS
        mode, block_size = spec.mode, spec.algorithm.block_size
        self._runner, self._spec, self._traits = runner, spec, traits
        self._iv_size, self._tag_size, self._counter_size = spec.iv_size, mode.tag_size, mode.counter_size
        self._unit = block_size if mode.whole_blocks else 1
        self._block = block_size if mode.whole_blocks and runner.layout.padded else 0
        alone = 2 * runner.least_share - 1 if mode.seekable else mode.longest
        self._shortest, self._longest = mode.shortest, min(alone, traits.longest_call)
        self._short = traits.worth_copying
        self._functions: list[Any] = [None, None]
        self.shortcuts: list[Any] = [None, None]
        """Made for the first call that one would have served, and False if the back end has none."""
        self._kernels: list[Any] = [None, None]
        self._has_kernels = traits.kernels and mode.seekable and not self._block

    def function(self, decrypt: bool) -> Any:
        """A `Sealer` or a `Whole`."""
        if self._functions[decrypt] is None:
            if self._spec.mode.seekable:  # The runner shares it, so the key is scheduled only once.
                transform = self._kernels[decrypt] = self._runner.transform((0,), decrypt)
                self._functions[decrypt] = transform if self._traits.library else _as_whole(transform)
            else:
                kind = "sealer" if self._tag_size else "whole"
                self._functions[decrypt] = self._runner.function(kind, 0, decrypt)
        return self._functions[decrypt]

    def run(self, data: Buffer, iv: Any, aad: Any, out: Any, decrypt: bool) -> Any:
        try:
            if type(iv) is list and len(iv) == 1:
                iv = iv[0]
            if not self._iv_size:
                if iv is not None:
                    return None
                iv = b""
            elif len(iv if type(iv) is bytes else (iv := memoryview(iv).tobytes())) != self._iv_size:
                return None
            if aad is not None and not (
                self._tag_size and len(aad := byte_view(aad, "aad")) <= self._traits.longest_call
            ):
                return None
            if type(data) is bytes:
                source: Any = data
            else:
                source = data.cast("B") if type(data) is memoryview else PickleBuffer(data).raw()
            target = None
            if out is not None:
                target = out.cast("B") if type(out) is memoryview else PickleBuffer(out).raw()
                if target.readonly:
                    return None
        except (TypeError, ValueError, BufferError):
            return None
        size, block = len(source), self._block
        if not self._shortest <= size <= self._longest or (size % self._unit and (decrypt or not block)):
            return None
        # A short message can exhaust only a counter whose top bit is set.
        if (
            self._counter_size
            and (iv[self._counter_size - 1] > 0x7F or size > SHORT)
            and size > self._spec.room_after(iv)
        ):
            return None

        function = self._functions[decrypt] or self.function(decrypt)
        if block:
            if decrypt:
                return self._unpadded(function, source, target, iv)
            padding = PADDINGS[block - size % block]
            if target is None and size <= self._short:
                return function(b"", None, iv, b"".join((source, padding)))
            return self._padded(function, source, target, iv, padding)
        if self._tag_size and (size := size - self._tag_size if decrypt else size + self._tag_size) < 0:
            return None
        if target is not None and len(target) != size:
            if len(target) < size:
                return None
            target = target[:size]
        elif target is not None and self.shortcuts[decrypt] is None:
            self.shortcuts[decrypt] = self._runner.shortcut(decrypt, self._longest)
        if self._tag_size:
            return self._sealed(function, source, target, iv, aad, size)
        if target is None:
            if size <= self._short:
                return function(b"", None, iv, source)
            return fill_bytes(size, _fill, function, source, iv)
        if self._has_kernels:  # They see to overlapping buffers themselves.
            self._kernels[decrypt](memoryview(source) if source is data else source, target, iv)
        elif size <= _TINY:
            function(bytes(source), target, iv, b"")
        elif source is not data and overlap(source, target):
            return None
        else:
            function(source, target, iv, b"")
        return target

    def _sealed(self, sealer: Sealer, source: Buffer, target: Any, iv: bytes, aad: Any, size: int) -> Any:
        """`size` is that of the result."""
        kernels = self._traits.kernels
        if target is None and kernels:
            if size > SHORT:
                return fill_bytes(size, _length_of, self._sealed, sealer, source, iv, aad, size)
            result = sealer(source, memoryview(bytearray(size)), iv, aad)
            result = None if result is None else result.tobytes()
        elif target is not None and size <= _TINY and not kernels:
            if (result := sealer(source, None, iv, aad)) is not None:
                target[:], result = result, target
        elif target is None or type(source) is bytes or (ahead := overlap(source, target)) is None:
            if (result := sealer(source, target, iv, aad)) is None and target is not None:
                target[:] = bytes(size)
        elif kernels and not ahead:
            result = sealer(source, target, iv, aad)
        else:
            return None
        if result is None:
            raise wrong_tag(self._spec)
        return result

    def _padded(self, whole: Whole, source: Buffer, target: Any, iv: bytes, padding: bytes) -> Buffer | None:
        size = len(source)
        end = size + len(padding)
        if target is None:
            return fill_bytes(end, _length_of, self._padded, whole, source, iv, padding)
        if len(target) != end:
            if len(target) < end:
                return None
            target = target[:end]
        if size <= self._short:
            whole(b"".join((source, padding)), target, iv, b"")
        elif type(source) is not bytes and overlap(source, target):
            return None
        else:
            source, body = memoryview(source), end - self._block
            target[body:] = whole(source[:body], target, iv, b"".join((source[body:], padding)))
        return target

    def _unpadded(self, whole: Whole, source: Buffer, target: memoryview | None, iv: bytes) -> Buffer | None:
        """Nothing is left changed beyond the plaintext, whose end shows only in the last block."""
        size = len(source)
        body = size - self._block
        if not size or (target is not None and len(target) < body):
            return None
        if size <= (self._short if target is None else SHORT):
            result = whole(b"", None, iv, source)
            result = result[: -padding_length(result, self._block, self._spec.name)]
            if target is None:
                return result
            if len(target) < len(result):
                return None
            target = target[: len(result)]
            target[:] = result
            return target
        if target is None:
            return fill_bytes(size, _length_of, self._unpadded, whole, source, iv)

        if type(source) is not bytes and overlap(source, target):
            return None
        if len(target) >= size:  # One call is enough, if what the last block covers is put back.
            ending = target[body:size]
            before = ending.tobytes()
            whole(source, target, iv, b"")
            last, ending[:] = ending.tobytes(), before
        else:
            source = memoryview(source)
            last = whole(source[:body], target, iv, source[body:])
        try:
            end = size - padding_length(last, self._block, self._spec.name)
            target = room_in(target, end, end)
        except ValueError:  # Encrypted again, no plaintext is left, and a message in place is not lost.
            self.function(False)(target[:body], target[:body], iv, b"")
            raise
        target[body:] = last[: end - body]
        return target


def _fill(blank: memoryview, whole: Whole, source: Buffer, iv: bytes) -> int:
    whole(source, blank, iv, b"")
    return len(blank)


def _length_of(blank: memoryview, method: Any, function: Any, source: Buffer, *rest: Any) -> int:
    """For `fill_bytes`, of a method whose third argument is its target."""
    return len(method(function, source, blank, *rest))


def _as_whole(transform: Transform) -> Whole:
    """A body and a tail come together only in ECB, which has no IV to carry on."""

    def whole(body: Buffer, target: Any, iv: bytes, tail: Buffer) -> bytes:
        if size := len(body):
            transform(memoryview(body), target if len(target) == size else target[:size], iv)
        if not tail:
            return b""
        view = memoryview(bytearray(tail))
        transform(view, view, iv)
        return view.tobytes()

    return whole
